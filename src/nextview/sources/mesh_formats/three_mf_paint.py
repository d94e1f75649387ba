"""The colors and textures of 3MF's core and its materials extension."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from lxml import etree

from nextview.render.mesh import Mesh
from nextview.sources.mesh_formats.paint import Wrap, body, groups, texture_from, textured
from nextview.sources.mesh_formats.polygons import looked_up
from nextview.sources.mesh_formats.source import Source

_WRAPS: dict[str | None, Wrap] = {"mirror": "mirror", "clamp": "clamp", "none": "clamp"}


class Painter:
    def __init__(self, source: Source, read_part: Callable[[str], bytes]) -> None:
        self._source = source
        self._texture = cache(lambda name: texture_from(source, read_part(name), name))

    def bodies(
        self, resources: dict[str, Any], owner: Any, triangles: list[Any], corners: np.ndarray
    ) -> Iterator[Mesh]:
        """The `triangles` of the object `owner`, by the group of properties that they use."""
        usual = int(owner.get("pid") or -1), int(owner.get("pindex") or 0)
        properties = np.array([_properties(each, *usual) for each in triangles])
        for number, chosen in groups(properties[:, 0]):
            group: Any = resources.get(str(number))
            kind = None if group is None else etree.QName(group).localname
            indices = properties[chosen, 1:]
            if kind in ("basematerials", "colorgroup"):
                colors = np.array([_color(each) for each in group.iterfind("{*}*")])
                yield body(corners[chosen], looked_up(colors, indices, "color"))
            elif kind == "texture2dgroup":
                texture = resources[group.get("texid")]
                table = np.array([[e.get("u"), e.get("v")] for e in group.iterfind("{*}*")], float)
                across, up = (_WRAPS.get(texture.get(f"tilestyle{k}"), "repeat") for k in "uv")
                image = self._texture(texture.get("path"))
                uv = looked_up(table, indices, "UV point")
                yield textured(self._source, body(corners[chosen]), image, uv, (across, up))
            elif kind in ("multiproperties", "compositematerials"):
                raise self._source.unread(f"colors mixed by <{kind}>")
            else:
                yield body(corners[chosen])


def _properties(triangle: Any, group: int, index: int) -> tuple[int, int, int, int]:
    if not (first := triangle.get("p1")):
        return group, index, index, index
    second, third = triangle.get("p2") or first, triangle.get("p3") or first
    return int(triangle.get("pid") or group), int(first), int(second), int(third)


def _color(entry: Any) -> np.ndarray:
    text = entry.get("displaycolor") or entry.get("color") or "#FFFFFF"
    return np.frombuffer(bytes.fromhex(text.strip().lstrip("#")[:6]), np.uint8) / 255
