"""Running the networks, on the CPU. Each is loaded once for a process, and shared by threads."""

from __future__ import annotations

import os
import threading
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nextview.features import backbone
from nextview.features.byte_graph import ByteGraph
from nextview.features.weights import read_weights

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

FITTED = Path(__file__).with_name("fitted")
_LOADING = threading.Lock()


def tokens_of(rgb: NDArray[np.uint8], *, rough: bool = False) -> NDArray[np.float32]:
    """(rows, columns, channels) for an image whose sides are multiples of a patch.

    `rough` ones take half the time. They serve a search, but cost a close look some accuracy.
    """
    rows, columns = (side // backbone.PATCH for side in rgb.shape[:2])
    with _LOADING:
        session = _backbone(rough)[0]
    inputs = {"patches": backbone.patches_of(rgb), "positions": _positions(rough, rows, columns)}
    return session.run(None, inputs)[0].reshape(rows, columns, -1)


def require_weights() -> None:
    """Fail now, and not after other work, if the weights cannot be had."""
    with _LOADING:
        _backbone(False)


@cache
def shipped(name: str) -> InferenceSession:
    """One of the small networks that `training` fits."""
    return session_of((FITTED / f"{name}.onnx").read_bytes(), {})


def session_of(model: bytes, constants: backbone.Weights) -> InferenceSession:
    from onnxruntime import InferenceSession, OrtValue, SessionOptions

    options = SessionOptions()
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    # Idle threads would spin, and take the cores from the alignment that follows.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    values = [OrtValue.ortvalue_from_numpy(array) for array in constants.values()]
    options.add_external_initializers(list(constants), values)
    return InferenceSession(model, options, ["CPUExecutionProvider"])


@cache
def _backbone(rough: bool) -> tuple[InferenceSession, NDArray[np.float32]]:
    from safetensors.numpy import load

    weights = load(read_weights())
    graph = (ByteGraph if rough else backbone.Graph)(weights)
    return session_of(*backbone.build(graph)), weights["embeddings.position_embeddings"]


@lru_cache(maxsize=16)
def _positions(rough: bool, rows: int, columns: int) -> NDArray[np.float32]:
    return backbone.positions(_backbone(rough)[1], rows, columns)
