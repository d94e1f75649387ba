"""Sort a folder's entries into photos, videos, meshes, sub-folders and strays."""

from __future__ import annotations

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
    {".3gp", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv"}
)
_UNREAD_PHOTO_SUFFIXES = frozenset(
    {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".raw", ".rw2", ".srw"}
    | {".exr", ".jp2", ".jxl", ".psd", ".tga"}
)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})
_CONTACT_SHEET = re.compile(r".+\.sheet(-\d+)?\.png")
"""What `nextview enroll` draws beside a model, which may lie among the photos."""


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
    from nextview.sources.mesh import MESH_SUFFIXES  # photo sets need no renderer

    return "meshes" if suffix in MESH_SUFFIXES else "others"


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
    if not listing.table and (listing.videos or listing.others):
        _settle_companions(listing)
    return listing


def _settle_companions(listing: Listing) -> None:
    """A raw file or a phone's live clip beside its photo is the same shot; alone, it is lost."""
    shots = {stem_of(name) for name in listing.photos}
    listing.videos = [name for name in listing.videos if stem_of(name) not in shots]
    for name in [] if listing.meshes else listing.others:
        if suffix_of(name) in _UNREAD_PHOTO_SUFFIXES and stem_of(name) not in shots:
            raise SourceError(
                f"{listing.path / name}: this photo format cannot be read. Export it as JPEG or "
                "PNG, or move it out of the folder."
            )
