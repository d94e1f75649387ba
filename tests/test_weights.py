import errno
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import httpx
import huggingface_hub
import numpy as np
import pytest

from nextview import NextviewError
from nextview.features import backbone, weights
from nextview.features.byte_graph import in_bytes
from nextview.features.network import tokens_of


def test_a_folder_of_the_users_needs_no_hub(tmp_path, monkeypatch):
    whole = weights.read_weights()
    (tmp_path / weights.FILE).write_bytes(whole)
    monkeypatch.setenv(weights.FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    assert weights.read_weights() == whole
    (tmp_path / weights.FILE).write_bytes(whole[:1000])
    with pytest.raises(NextviewError, match="checksum is wrong"):
        weights.read_weights()


def test_without_the_hub_one_message_says_how_to_get_them(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.delenv(weights.FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(NextviewError, match=r"Download https://.*set NEXTVIEW_WEIGHTS"):
        weights.read_weights()


@pytest.fixture
def hub():
    """One that refuses everything."""

    class Refusing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("settings", "words"),
    [({}, "status 403. Check HF_ENDPOINT"), ({"HF_HUB_OFFLINE": "1"}, "offline mode is on")],
)
def test_a_refusal_is_not_blamed_on_the_network(settings, words, hub, tmp_path):
    own = {"HF_ENDPOINT": hub, "HF_HUB_CACHE": str(tmp_path), "HF_HOME": str(tmp_path)}
    own |= {"HF_HUB_OFFLINE": "0", "no_proxy": "*", weights.FOLDER_VARIABLE: ""} | settings
    command = [sys.executable, "-c", "from nextview.features.weights import *; read_weights()"]
    done = subprocess.run(command, env=os.environ | own, capture_output=True, text=True)
    message = done.stderr.splitlines()[-1]
    assert words in message and "internet" not in message


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        (OSError(errno.ENOSPC, "No space left"), "No space left. Check its rights and free space"),
        (OSError(errno.EROFS, "Read-only", "/cache"), "/cache: Read-only. Check its rights"),
        (httpx.ConnectError("no such host"), "(no such host). Connect to the internet"),
        (ValueError("Unknown scheme for proxy"), "Unknown scheme for proxy. Check HF_ENDPOINT"),
    ],
)
def test_each_failure_of_the_hubs_client_has_its_own_fix(cause, words, monkeypatch):
    def failing(*_, **__):
        raise huggingface_hub.errors.LocalEntryNotFoundError("Check your connection.") from cause

    monkeypatch.delenv(weights.FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", failing)
    with pytest.raises(NextviewError, match=re.escape(words)):
        weights.read_weights()


def test_the_graph_gives_the_publishers_tokens():
    """The numbers are from transformers' own model, for the same picture."""
    rows, columns = np.indices((56, 84))
    picture = np.dstack([3 * columns, 4 * rows, 255 * ((rows // 9 + columns // 7) % 2)])
    tokens = tokens_of(picture.astype(np.uint8))
    assert tokens.shape == (4, 6, len(backbone.BLOCKS) * backbone.WIDTH)
    assert tokens[1, 4, ::144] == pytest.approx(
        [0.086, -0.199, 0.393, 0.218, -0.842, 0.693, -1.126, -0.161], abs=0.02
    )


def test_rough_tokens_are_nearly_the_same():
    coarse = np.random.default_rng(0).integers(256, size=(9, 9, 3), dtype=np.uint8)
    picture = cv2.resize(coarse, (112, 112))
    cosines = (tokens_of(picture) * tokens_of(picture, rough=True)).mean(axis=2)
    assert cosines.mean() > 0.99 and cosines.min() > 0.97


def test_no_pair_of_rounded_weights_can_overflow_16_bits():
    weight = np.random.default_rng(0).standard_t(3, (64, 500)).astype(np.float32)
    whole, steps = in_bytes(weight)
    assert np.abs(whole * steps - weight).max(axis=0) == pytest.approx(steps / 2, rel=0.2)
    pairs = whole.reshape(32, 2, 500).astype(int)
    for extreme in pairs.clip(0, None), pairs.clip(None, 0):
        assert np.abs(255 * extreme.sum(axis=1)).max() < 2**15
