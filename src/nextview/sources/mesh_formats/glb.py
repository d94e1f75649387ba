"""glTF 2.0, binary or text: the default scene at rest, in its base colors."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from nextview.imaging.color import srgb_from_linear
from nextview.render.mesh import Mesh
from nextview.sources.mesh_formats.glb_buffers import Buffers, Json
from nextview.sources.mesh_formats.paint import Wrap, body, texture_from, textured
from nextview.sources.mesh_formats.polygons import looked_up, strip_triangles
from nextview.sources.mesh_formats.source import Bodies, Source

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_WRAPS: dict[int | None, Wrap] = {33071: "clamp", 33648: "mirror"}
_READ_OR_HARMLESS = (
    *("EXT_mesh_gpu_instancing", "EXT_texture_avif", "EXT_texture_webp", "KHR_lights_"),
    *("KHR_materials_", "KHR_mesh_quantization", "KHR_node_visibility", "KHR_texture_transform"),
)


def read(source: Source, data: bytes | None = None) -> Bodies:
    scene = _Scene(source, Buffers(source, source.read() if data is None else data))
    return Bodies(list(scene.bodies()))


class _Scene:
    def __init__(self, source: Source, buffers: Buffers) -> None:
        self._source, self._buffers, self._tree = source, buffers, buffers.tree
        self._array = buffers.array
        self._textures: dict[int, NDArray[np.uint8]] = {}
        # An extension that is used but not required comes with a plain stand-in.
        for name in self._tree.get("extensionsRequired", ()):
            if not name.startswith(_READ_OR_HARMLESS):
                raise source.unread(name)
        self._nodes: list[Json] = self._tree.get("nodes", [])
        self._parents = {
            c: n for n, node in enumerate(self._nodes) for c in node.get("children", ())
        }

    def bodies(self) -> Iterator[Mesh]:
        placed = [
            (node, primitive, poses)
            for node, poses in self._shown()
            for primitive in self._tree["meshes"][node["mesh"]]["primitives"]
            if primitive.get("mode", _TRIANGLES) >= _TRIANGLES
            and "POSITION" in primitive["attributes"]
        ]
        self._source.check_triangles(sum(self._count(p) * len(poses) for _, p, poses in placed))
        for node, primitive, poses in placed:
            points = self._points(node, primitive)
            triangles = self._triangles(primitive, len(points))
            mesh = self._painted(primitive, looked_up(points, triangles), triangles)
            yield from (mesh.placed(pose) for pose in poses)

    def _shown(self) -> Iterator[tuple[Json, list[np.ndarray]]]:
        """The nodes that have a mesh, with the pose of each instance."""
        roots = [number for number in range(len(self._nodes)) if number not in self._parents]
        if scenes := self._tree.get("scenes"):
            roots = scenes[self._tree.get("scene", 0)].get("nodes", [])
        waiting, seen = [(root, np.eye(4)) for root in reversed(roots)], set()
        while waiting:
            number, above = waiting.pop()
            if number in seen:
                raise ValueError("its nodes form no tree")
            seen.add(number)
            node = self._nodes[number]
            if not _extension(node, "KHR_node_visibility").get("visible", True):
                continue
            pose = above @ _matrix(node)
            waiting += [(child, pose) for child in reversed(node.get("children", ()))]
            if "mesh" in node:  # A skin's joints alone place its mesh.
                yield node, [np.eye(4)] if "skin" in node else self._instances(node, pose)

    def _instances(self, node: Json, pose: np.ndarray) -> list[np.ndarray]:
        named = _extension(node, "EXT_mesh_gpu_instancing").get("attributes", {})
        keys = [key.lower() for key in named]
        rows = zip(*map(self._array, named.values()), strict=True)
        return [pose @ _matrix(dict(zip(keys, row, strict=True))) for row in rows] or [pose]

    def _count(self, primitive: Json) -> int:
        accessor = primitive.get("indices", primitive["attributes"]["POSITION"])
        corners = self._tree["accessors"][accessor]["count"]
        return corners // 3 if primitive.get("mode", _TRIANGLES) == _TRIANGLES else corners - 2

    def _triangles(self, primitive: Json, points: int) -> np.ndarray:
        order = self._array(primitive["indices"]) if "indices" in primitive else np.arange(points)
        order, mode = order.astype(np.int64).ravel(), primitive.get("mode")
        if mode == _FAN:
            return np.column_stack([np.full_like(order[2:], order[0]), order[1:-1], order[2:]])
        return strip_triangles(order) if mode == _STRIP else order.reshape(-1, 3)

    def _points(self, node: Json, primitive: Json) -> np.ndarray:
        attributes = primitive["attributes"]
        points = self._array(attributes["POSITION"]).astype(float)
        weights = node.get("weights", self._tree["meshes"][node["mesh"]].get("weights", ()))
        for weight, target in zip(weights, primitive.get("targets", ()), strict=False):
            if weight and "POSITION" in target:
                points += weight * self._array(target["POSITION"])
        if "skin" not in node:
            return points
        skin = self._tree["skins"][node["skin"]]
        joints = np.array([self._pose(joint) for joint in skin["joints"]])
        if "inverseBindMatrices" in skin:
            joints @= self._array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT[: len(joints)]
        blend = np.zeros((len(points), 4, 4))
        for name in (name for name in attributes if name.startswith("JOINTS_")):
            shares = self._array(attributes[name.replace("JOINTS", "WEIGHTS")])
            pulling = looked_up(joints, self._array(attributes[name]), "joint")
            blend += np.einsum("pj,pjab->pab", shares, pulling)
        return np.einsum("pab,pb->pa", blend[:, :3, :3], points) + blend[:, :3, 3]

    def _pose(self, number: int) -> np.ndarray:
        above = self._pose(self._parents[number]) if number in self._parents else np.eye(4)
        return above @ _matrix(self._nodes[number])

    def _painted(self, primitive: Json, corners: np.ndarray, triangles: np.ndarray) -> Mesh:
        attributes = primitive["attributes"]
        material = self._tree["materials"][primitive["material"]] if "material" in primitive else {}
        base, prefix = material.get("pbrMetallicRoughness", {}), "baseColor"
        if older := _extension(material, "KHR_materials_pbrSpecularGlossiness"):
            base, prefix = older, "diffuse"
        light = np.array(base.get(f"{prefix}Factor", (1, 1, 1))[:3], float)
        use = base.get(f"{prefix}Texture")
        if use is None and not light.any():  # How scans are exported to be shown without lamps.
            light = np.array(material.get("emissiveFactor", light), float)
            use = material.get("emissiveTexture")
        if "COLOR_0" in attributes:
            light = light * self._array(attributes["COLOR_0"])[triangles, :3]
        plain = body(corners, srgb_from_linear(light))
        if use is None:
            return plain
        texture = self._tree["textures"][use["index"]]
        sampler = self._tree["samplers"][texture["sampler"]] if "sampler" in texture else {}
        across, down = (_WRAPS.get(sampler.get(key), "repeat") for key in ("wrapS", "wrapT"))
        uv = self._uv(attributes, use)
        corner_uv = None if uv is None else uv[triangles]
        return textured(self._source, plain, self._image(texture), corner_uv, (across, down))

    def _uv(self, attributes: Json, use: Json) -> np.ndarray | None:
        moved = _extension(use, "KHR_texture_transform")
        name = f"TEXCOORD_{moved.get('texCoord', use.get('texCoord', 0))}"
        if name not in attributes:
            return None
        cos, sin = np.cos(turn := moved.get("rotation", 0)), np.sin(turn)
        uv = self._array(attributes[name]) * np.array(moved.get("scale", 1), float)
        u, v = (uv @ [[cos, -sin], [sin, cos]] + moved.get("offset", 0)).T
        return np.column_stack([u, 1 - v])  # glTF's V runs downward.

    def _image(self, texture: Json) -> NDArray[np.uint8]:
        offers = [texture, *(_extension(texture, f"EXT_texture_{f}") for f in ("webp", "avif"))]
        index = next((offer["source"] for offer in offers if "source" in offer), None)
        if index is None:
            raise self._source.unread(next(iter(texture.get("extensions", ())), "an empty texture"))
        if index not in self._textures:
            data = self._buffers.image(index)
            self._textures[index] = texture_from(self._source, data, f"image {index}", srgb=True)
        return self._textures[index]


def _extension(owner: Json, name: str) -> Json:
    return owner.get("extensions", {}).get(name, {})


def _matrix(node: Json) -> np.ndarray:
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    matrix = np.eye(4)
    turn = Rotation.from_quat(np.array(node.get("rotation", (0, 0, 0, 1)), float)).as_matrix()
    matrix[:3, :3], matrix[:3, 3] = turn * node.get("scale", 1), node.get("translation", 0)
    return matrix
