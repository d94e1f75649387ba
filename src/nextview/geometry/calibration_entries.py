"""A calibration file's named values, whatever its syntax and however they are nested."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from lxml import etree

from nextview.errors import OptionError

# OpenCV's header and its comments in JSON are not YAML.
_NOT_YAML = re.compile(r"^%YAML.*|^[ \t]*//.*", re.MULTILINE)
_COLMAP_ROW = re.compile(r"^(\d+) +([A-Z][A-Z_]+) +(\d+) +(\d+) +(.*)", re.MULTILINE)
# A comma without a space may be a decimal one.
_BETWEEN_NUMBERS = re.compile(r",\s|[\s;\[\]()x×]")


class Entry(NamedTuple):
    keys: tuple[str, ...]
    """From the outermost inward, as they are spelled."""
    text: str
    """A matrix's numbers follow one another."""

    def __str__(self) -> str:
        return ".".join(self.keys)

    @property
    def name(self) -> str:
        return folded(self.keys[-1])

    def numbers(self) -> list[float]:
        try:
            return [float(word) for word in _BETWEEN_NUMBERS.split(self.text) if word]
        except ValueError:
            raise OptionError(
                f"{self} is {self.text!r:.60}. Give plain numbers, with decimal points."
            ) from None


def folded(name: str) -> str:
    """Tools differ in case and in what they put between words."""
    return re.sub(r"[\W_]", "", name).lower()


def read_entries(path: Path) -> list[Entry]:
    try:
        entries = list(_entries(_tree(path.read_text("utf-8-sig")), ()))
    except OSError as error:
        raise OptionError(f"{error.strerror}. Name a calibration file.") from None
    except (yaml.YAMLError, etree.XMLSyntaxError, ValueError):
        entries = []
    if not entries:
        raise OptionError(
            "this is not YAML, JSON or XML in UTF-8. Give a calibration file as OpenCV or ROS "
            "writes it."
        )
    return entries


def _tree(text: str) -> Any:
    if text.lstrip().startswith("<"):
        parser = etree.XMLParser(resolve_entities=False)
        return _xml_tree(etree.fromstring(text.lstrip().encode(), parser))
    if rows := _COLMAP_ROW.findall(text):
        columns = "model", "width", "height", "params"
        return {f"camera {n}": dict(zip(columns, row, strict=True)) for n, *row in rows}
    # JSON is YAML but for its tabs. This loader ignores tags, and leaves all values as text.
    return list(yaml.load_all(_NOT_YAML.sub("", text).expandtabs(), yaml.BaseLoader))


def _xml_tree(node: Any) -> Any:
    children = list(node.iterchildren(etree.Element))
    if not children:
        return "".join(node.xpath("text()")).strip() or dict(node.attrib)
    if all(child.tag == "_" for child in children):  # OpenCV's sequence
        return list(map(_xml_tree, children))
    return [dict(node.attrib), *({child.tag: _xml_tree(child)} for child in children)]


def _entries(node: Any, keys: tuple[str, ...]) -> Iterator[Entry]:
    if (text := _text(node)) is not None:
        if keys and text.strip() not in ("", "null", "~"):
            yield Entry(keys, text.strip())
    elif isinstance(node, list):
        for each in node:
            yield from _entries(each, keys)
    else:
        for key, each in node.items():
            # OpenCV and ROS put a matrix's numbers under `data`. ORB-SLAM nests with dots.
            inner = () if keys and key == "data" else key.split(".")
            yield from _entries(each, (*keys, *inner))


def _text(node: Any) -> str | None:
    """`None` if there are names within."""
    if not isinstance(node, list):
        return None if isinstance(node, dict) else node
    texts = [text for text in map(_text, node) if text is not None]
    return " ".join(texts) if len(texts) == len(node) else None
