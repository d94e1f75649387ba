"""The pretrained network's weights: from the user's folder, the hub's cache, or the hub."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from nextview.errors import NextviewError

REPOSITORY = "facebook/dinov2-with-registers-small"
FILE = "model.safetensors"
FOLDER_VARIABLE = "NEXTVIEW_WEIGHTS"
_REVISION = "0d9846e56b43a21fa46d7f3f5070f0506a5795a9"
SHA256 = "78e7f952c5af83cf6da38f08ff52b062bbe00c1adf39c4c7e0361969f27abae7"
_HOW = (
    f"Download https://huggingface.co/{REPOSITORY}/resolve/{_REVISION}/{FILE} (88 MB) on any "
    f"machine, put it in a folder, and set {FOLDER_VARIABLE} to that folder."
)


class WeightsError(NextviewError):
    """The pretrained network cannot be had."""


def read_weights() -> bytes:
    folder = os.environ.get(FOLDER_VARIABLE)
    path = Path(folder).expanduser() / FILE if folder else _from_hub()
    try:
        data = path.read_bytes()
    except OSError as error:
        raise WeightsError(f"{path}: {error.strerror}. {_HOW}") from None
    if hashlib.sha256(data).hexdigest() != SHA256:
        raise WeightsError(
            f"{path.resolve()}: the checksum is wrong, so this is damaged or another network. "
            f"Delete it. {_HOW}"
        )
    return data


def _from_hub() -> Path:
    """A fixed revision that is in the cache is found there without any request."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, FILE, revision=_REVISION))
    except Exception as error:  # The hub's client raises those of whichever HTTP library it has.
        raise WeightsError(
            "Meshes and photos without angles need a pretrained network, which could not be "
            f"fetched ({type(error).__name__}). Connect to the internet once. Or: {_HOW}"
        ) from error
