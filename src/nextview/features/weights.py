"""The pretrained network's weights: from the user's folder, the hub's cache, or the hub."""

from __future__ import annotations

import errno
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
_CHECK_SETTINGS = "Check HF_ENDPOINT, HF_TOKEN and any proxy."
_OF_THE_DISK = {
    *(errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.EIO),
    *(errno.ENOENT, errno.ENOTDIR, errno.EEXIST, errno.ENAMETOOLONG, errno.ENOLCK),
}
_NO_CONNECTION = {"ConnectionError", "TimeoutError", "Timeout", "TransportError"}
"""Base classes of Python, requests and httpx. Only one of the last two may be installed."""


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
            f"fetched: {_cause_and_fix(error)} Or: {_HOW}"
        ) from error


def _cause_and_fix(error: BaseException) -> str:
    from huggingface_hub import constants, errors

    # For whatever kept its first request from an answer, the client says "not in the cache".
    if isinstance(error, errors.LocalEntryNotFoundError):
        error = error.__cause__ or error
    words = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "the hub's offline mode is on. Unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE once."
    if status := getattr(getattr(error, "response", None), "status_code", None):
        fix = "Try again later." if status == 429 or status >= 500 else _CHECK_SETTINGS
        return f"{constants.ENDPOINT} answered with status {status}. {fix}"
    if isinstance(error, OSError) and error.errno in _OF_THE_DISK:
        return (
            f"{error.filename or constants.HF_HUB_CACHE}: {error.strerror}. Check its rights and "
            "free space, or set HF_HUB_CACHE to another folder."
        )
    if not _NO_CONNECTION.isdisjoint(kind.__name__ for kind in type(error).__mro__):
        return (
            f"the connection to {constants.ENDPOINT} failed ({words}). Connect to the internet "
            "once, and check any proxy and its certificate."
        )
    return f"{words}. {_CHECK_SETTINGS}"
