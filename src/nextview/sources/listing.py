"""Sort a folder's entries into photos, videos, meshes, sub-folders and strays."""

from __future__ import annotations

import logging
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from nextview.errors import SourceError
from nextview.imaging.read import IMAGE_SUFFIXES
from nextview.sources.names import natural_key
from nextview.sources.table import TABLE_NAME

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".ogv", ".webm", ".wmv"}
)
MESH_SUFFIXES = frozenset({".stl", ".obj", ".ply", ".glb", ".gltf", ".3mf", ".step", ".stp"})
MOST_PREVIEWS = 2
"""So few photos cannot be an object, so beside a video or mesh they only depict it."""

_UNREAD_MESH_SUFFIXES = frozenset(
    {".3ds", ".amf", ".blend", ".dae", ".fbx", ".off", ".usdz", ".wrl"}
    | {".3dm", ".catpart", ".f3d", ".fcstd", ".iges", ".igs", ".ipt", ".sldprt", ".x_t"}
)
_UNREAD_PHOTO_SUFFIXES = frozenset(
    {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".raw", ".rw2", ".srw"}
    | {".exr", ".jp2", ".jxl", ".psd", ".tga"}
)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})
_CONTACT_SHEET = re.compile(r".+\.sheet(-\d+)?\.png")
"""What `nextview enroll` draws beside a model, which may lie among the photos."""

_log = logging.getLogger("nextview")


@dataclass
class Listing:
    """Names within `path`."""

    path: Path
    table: str | None = None
    photos: list[str] = field(default_factory=list)
    videos: list[str] = field(default_factory=list)
    meshes: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)


def kind_of(name: str) -> Literal["photos", "videos", "meshes", "others"]:
    suffix = suffix_of(name)
    if suffix in IMAGE_SUFFIXES:
        return "photos"
    if suffix in VIDEO_SUFFIXES:
        return "videos"
    return "meshes" if suffix in MESH_SUFFIXES else "others"


def why_unread(name: str) -> str | None:
    """The cause and the fix, if this is a photo or mesh in a format that is not read."""
    if suffix_of(name) in _UNREAD_PHOTO_SUFFIXES:
        return "this photo format cannot be read. Export it as JPEG or PNG"
    if suffix_of(name) in _UNREAD_MESH_SUFFIXES:
        return "this 3D format cannot be read. Export it as STL, OBJ, PLY, glTF, GLB, 3MF or STEP"
    return None


def suffix_of(name: str) -> str:
    return name[len(stem_of(name)) :].lower()


def stem_of(name: str) -> str:
    return name.rpartition(".")[0] or name


def list_folder(path: Path) -> Listing:
    listing = Listing(path)
    try:
        with os.scandir(path) as entries:
            for entry in entries:
                name = entry.name
                if (
                    name.startswith(".")
                    or name in _SYSTEM_FOLDERS
                    or _CONTACT_SHEET.fullmatch(name)
                ):
                    continue
                if entry.is_dir():
                    listing.folders.append(name)
                elif name.lower() == TABLE_NAME:
                    listing.table = name
                else:
                    getattr(listing, kind_of(name)).append(name)
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}. Check the path and its rights.") from None
    listing.photos.sort()
    for names in (listing.videos, listing.meshes, listing.folders):
        names.sort(key=natural_key)
    _drop_second_exports(listing)
    if not listing.table and (listing.videos or listing.others):
        _settle_companions(listing)
    return listing


def _drop_second_exports(listing: Listing) -> None:
    """Downloads often hold a glTF beside the same part in another format."""
    texts = [name for name in listing.meshes if suffix_of(name) == ".gltf"]
    others = {stem_of(name) for name in listing.meshes if name not in texts}
    for name in texts:
        if stem_of(name) in others:
            listing.meshes.remove(name)
            listing.others.append(name)


def _settle_companions(listing: Listing) -> None:
    """A live clip, raw file or CAD original goes with the file of its stem; alone, it is lost."""
    shots, exports = set(map(stem_of, listing.photos)), set(map(stem_of, listing.meshes))
    if len(listing.photos) > MOST_PREVIEWS:
        listing.videos = [name for name in listing.videos if stem_of(name) not in shots]
    for name in listing.others:
        suffix, stem = suffix_of(name), stem_of(name)
        if suffix in _UNREAD_MESH_SUFFIXES and stem not in exports:
            _log.warning("%s: left out, as %s.", listing.path / name, why_unread(name))
        # Beside a mesh, an image of any format may be a texture.
        elif suffix in _UNREAD_PHOTO_SUFFIXES and stem not in shots and not listing.meshes:
            raise SourceError(
                f"{listing.path / name}: {why_unread(name)}, or move it out of the folder."
            )
