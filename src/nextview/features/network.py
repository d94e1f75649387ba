"""Running the networks, on the CPU. Each is loaded once for a process, and shared by threads."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features import backbone
from nextview.features.byte_graph import ByteGraph
from nextview.features.weights import read_weights

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

FITTED = Path(__file__).with_name("fitted")
_loading = threading.Lock()
_sessions: dict[Network, InferenceSession] = {}


class Network:
    """Loaded on its first use in each process, as a session's threads do not survive a fork."""

    def __init__(self, build: Callable[[], tuple[bytes, backbone.Weights]]) -> None:
        self._build = build

    def run(self, outputs: list[str] | None, inputs: dict[str, Any]) -> list[Any]:
        return self.loaded().run(outputs, inputs)

    def loaded(self) -> InferenceSession:
        with _loading:
            if self not in _sessions:
                _sessions[self] = _started(*self._build())
            return _sessions[self]


class _Backbone(Network):
    def __init__(self, built: Callable[[backbone.Weights], tuple[bytes, backbone.Weights]]) -> None:
        super().__init__(self._from_weights)
        self._built, self._positions_for = built, lru_cache(maxsize=16)(self._positions)

    def tokens(self, rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
        positions = self._positions_for(*_grid(rgb))
        return self.run(None, {"patches": backbone.patches_of(rgb), "positions": positions})[0]

    def _from_weights(self) -> tuple[bytes, backbone.Weights]:
        from safetensors.numpy import load

        weights = load(read_weights())
        self._embeddings = weights["embeddings.position_embeddings"]
        return self._built(weights)

    def _positions(self, rows: int, columns: int) -> NDArray[np.float32]:
        self.loaded()
        return backbone.positions(self._embeddings, rows, columns)


_FINE = _Backbone(lambda weights: backbone.build(backbone.Graph(weights)))
_ROUGH = _Backbone(lambda weights: backbone.build(ByteGraph(weights)))
_WHOLE = _Backbone(lambda weights: backbone.build_whole(ByteGraph(weights)))


def tokens_of(rgb: NDArray[np.uint8], *, rough: bool = False) -> NDArray[np.float32]:
    """(rows, columns, channels) for an image whose sides are multiples of a patch.

    `rough` ones take half the time. They serve a search, but cost a close look some accuracy.
    """
    return (_ROUGH if rough else _FINE).tokens(rgb).reshape(*_grid(rgb), -1)


def whole_tokens_of(rgb: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The class token, and rough tokens with those of the network's last block beside them."""
    tokens, (rows, columns) = _WHOLE.tokens(rgb), _grid(rgb)
    return tokens[0, -backbone.WIDTH :], tokens[-rows * columns :].reshape(rows, columns, -1)


def _grid(rgb: NDArray[np.uint8]) -> tuple[int, int]:
    return rgb.shape[0] // backbone.PATCH, rgb.shape[1] // backbone.PATCH


def require_weights() -> None:
    """Fail now, and not after other work, if the weights cannot be had."""
    _FINE.loaded()


@cache
def shipped(name: str) -> Network:
    """One of the small networks that `training` fits."""
    return session_of((FITTED / f"{name}.onnx").read_bytes(), {})


def session_of(model: bytes, constants: backbone.Weights) -> Network:
    return Network(lambda: (model, constants))


def _started(model: bytes, constants: backbone.Weights) -> InferenceSession:
    from onnxruntime import InferenceSession, OrtValue, SessionOptions

    options = SessionOptions()
    # Left to choose, onnxruntime pins a thread to each core, even to those that we were not given.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = (limit.isdecimal() and int(limit)) or cv2.getNumberOfCPUs()
    # Idle threads would spin, and take the cores from the alignment that follows.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    values = [OrtValue.ortvalue_from_numpy(array) for array in constants.values()]
    options.add_external_initializers(list(constants), values)
    return InferenceSession(model, options, ["CPUExecutionProvider"])


def _disown_sessions() -> None:
    """In a forked child. To free a session, even at exit, is to wait for the parent's threads."""
    global _loading
    _loading = threading.Lock()
    while _sessions:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(_sessions.popitem()[1]))


if hasattr(os, "register_at_fork"):  # Windows cannot fork.
    os.register_at_fork(after_in_child=_disown_sessions)
