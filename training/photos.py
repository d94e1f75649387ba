"""Rendered photos of parts as cameras really take them, each with its true surface map."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from nextview.geometry.angles import camera_axes
from nextview.geometry.crop_pose import CropPose
from nextview.render.mesh import Mesh
from nextview.render.primitives import box, cylinder
from nextview.render.surface import depth_at, sample, surface_map
from training import paint

SIDE = 224
_TRACED, _SHADOW_SIDE, _SKY_LAMPS = 336, 160, 10


class Shot(NamedTuple):
    rgb: np.ndarray
    surface: np.ndarray
    """Of all parts, at half the side."""
    central: np.ndarray
    """The coverage of the first part."""
    crop_pose: CropPose
    """Of the first part."""


def photograph(
    parts: list[Mesh], rng: Generator, *, close: bool, crowded: bool = False, flat: bool = False
) -> Shot:
    """The first part in a crop, or anywhere in a whole frame, with the others around it.

    If `crowded`, they stand close enough to hide each other, often on a busy table.
    If `flat`, the first is only its outline, painted on the table.
    """
    elevation = rng.uniform(78 if rng.random() < (0.27 if close else 0.45) else 10, 90)
    elevation = max(elevation, 35) if flat else elevation  # From lower, it nears the horizon.
    roll = rng.uniform(0, 360) if rng.random() < 0.3 else rng.normal(0, 4)
    turn = Rotation.from_euler("z", roll, degrees=True).as_matrix()
    camera = (
        turn @ camera_axes(rng.choice([0, 1], p=[0.12, 0.88]) * rng.uniform(0, 360), elevation).T
    )
    rests = [_rest(rng) for _ in parts]
    laid = [part.transformed(rest) for part, rest in zip(parts, rests, strict=True)]
    floor = laid[0].vertices[:, 2].min() if laid else 0.0
    crop_pose = _framing(laid[0] if laid else cylinder(0.5, 0.3, (0, 0, 0)), camera, rng, close)
    reach = max(0.5 / crop_pose.scale, 0.8)
    middle = -np.array([crop_pose.x, crop_pose.y, 0]) @ camera
    places = [np.zeros(2)]
    if flat:
        laid[0] = _flattened(laid[0], middle - camera[2] / crop_pose.nearness, floor)
    if crowded and laid:
        crop_pose = crop_pose._replace(scale=crop_pose.scale * rng.uniform(0.75, 1))
        laid = _huddled(laid, crop_pose, floor, rng)
    for index in range(1, 0 if crowded else len(laid)):
        size = rng.uniform(0.5, 1.3)
        tries = middle[:2] + rng.uniform(-reach, reach, (20, 2)) * 1.2
        room = np.linalg.norm(tries[:, None] - places, axis=2).min(axis=1)
        places.append(tries[np.argmax(room > rng.uniform(0.55, 0.9))])
        other = laid[index].transformed(np.eye(3) * size)
        laid[index] = other.shifted(*places[-1], floor - other.vertices[:, 2].min())
    fixtures = _fixtures(middle, reach, floor, rng, close)
    table = min([floor, *(each.vertices[:, 2].min() for each in fixtures)])
    table -= rng.uniform(0, 0.4) * (rng.random() < 0.1 and not flat)  # It lies on glass.

    bodies = [*laid, *fixtures] or [box(1e-4, 1e-4, 1e-4, (0, 0, 0)).shifted(z=floor)]
    scene = Mesh.join(bodies)
    owners = np.r_[np.repeat(np.arange(len(bodies)), [len(b.triangles) for b in bodies]), -1]
    light, alpha = _lit(scene, owners, len(laid), crop_pose, table, middle, reach, rng, crowded)

    nearest, planes = sample(scene.vertices, scene.triangles, crop_pose.packed(), SIDE)
    first = ((owners[nearest] == 0) & bool(laid)).astype(np.float32)
    nearest[owners[nearest] >= len(laid)] = -1
    surface, central = surface_map(nearest, planes, crop_pose.packed()), _halved(first)
    rgb = _through_camera(light, alpha, rng, close)
    if not close and rng.random() < 0.4:
        rgb, surface, central = _bulged([rgb, surface, central], rng.uniform(0, 0.2))
    if rng.random() < (0.25 if close else 0.6):  # The frame ends here, and was padded to a square.
        before, after = 2 * rng.integers(2, 30, 2) if close else [2 * rng.integers(8, 25)] * 2
        outside = np.zeros((SIDE, SIDE), bool)
        outside[:before], outside[-after:] = rng.permutation(
            [True, not close or rng.random() < 0.3]
        )
        outside = outside.T if rng.random() < 0.5 else outside
        kept = rgb[~outside.all(axis=1)][:, ~outside.all(axis=0)]
        rgb[outside] = np.median(np.vstack([kept[0], kept[-1], kept[:, 0], kept[:, -1]]), axis=0)
        surface[outside[::2, ::2]] = central[outside[::2, ::2]] = 0
    own = crop_pose._replace(rotation=camera @ rests[0]) if laid else crop_pose
    return Shot(rgb, surface, central, own)


def _flattened(part: Mesh, eye: np.ndarray, floor: float) -> Mesh:
    """Along the rays from the eye, onto a film that is just above the floor."""
    rays = part.vertices - eye
    return Mesh.build(eye + rays * (floor + 1e-3 - eye[2]) / rays[:, 2:], part.triangles)


def _huddled(laid: list[Mesh], crop_pose: CropPose, floor: float, rng: Generator) -> list[Mesh]:
    """Those that leave half of the first part in sight, and the most of the picture's middle."""
    across = np.linspace(-1, 1, 32)
    middle = np.exp(-6 * (across**2 + across[:, None] ** 2))

    def shown(parts: list[Mesh]) -> np.ndarray:
        scene = Mesh.join(parts)
        owners = np.r_[
            np.repeat(np.arange(len(parts)), [len(p.triangles) for p in parts]), len(parts)
        ]
        seen = owners[sample(scene.vertices, scene.triangles, crop_pose.packed(), len(middle))[0]]
        return np.array(
            [np.bincount(seen.ravel(), w, len(parts) + 1)[:-1] for w in (None, middle.ravel())]
        )

    kept, places, whole = laid[:1], [0j], shown(laid[:1])[0, 0]
    for part in laid[1:]:
        size, tries = rng.uniform(0.55, 1.7), rng.uniform(0.5, 1.5, 8) * np.exp(7j * rng.random(8))
        room = np.abs(tries[:, None] - places).min(axis=1)
        place, part = tries[np.argmax(room > 0.3 + 0.25 * size)], part.transformed(np.eye(3) * size)
        part = part.shifted(place.real, place.imag, floor - part.vertices[:, 2].min())
        areas, central = shown([*kept, part])
        if areas[0] > 0.5 * whole and central[0] > 1.2 * central[1:].max():
            kept, places = [*kept, part], [*places, place]
    return kept


def _bulged(images: list[np.ndarray], strength: float) -> list[np.ndarray]:
    """Through a wide lens."""
    bent = []
    for image in images:
        across = np.linspace(-1, 1, 2 * len(image) + 1)[1::2]
        places = across + 1j * across[:, None]
        places *= (1 + strength * np.abs(places) ** 2) / (1 + strength)
        places = ((places + 1 + 1j) * len(image) / 2 - 0.5 - 0.5j).astype(np.complex64)
        bent.append(
            cv2.remap(
                image,
                places.real.copy(),
                places.imag.copy(),
                cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_REPLICATE,
            )
        )
    return bent


def _halved(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _rest(rng: Generator) -> np.ndarray:
    if rng.random() < 0.25:
        return Rotation.random(rng=rng).as_matrix()
    return Rotation.create_group("O")[int(rng.integers(24))].as_matrix()


def _framing(part: Mesh, camera: np.ndarray, rng: Generator, close: bool) -> CropPose:
    nearness = rng.uniform(0.03, 0.36) if close else rng.uniform(0.03, 0.12)
    seen = CropPose(camera, 0, 0, 1, nearness).project(part.vertices) - 0.5
    low, high = seen.min(axis=0), seen.max(axis=0)
    if close:
        fill = rng.uniform(0.62, 0.98) if rng.random() < 0.85 else rng.uniform(0.98, 1.3)
        offset = rng.normal(0, 0.035 if rng.random() < 0.85 else 0.13, 2)
    else:
        fill, offset = math.exp(rng.uniform(-2.6, -0.45)), rng.uniform(-0.45, 0.45, 2)
        offset *= 1 - fill
    scale = fill / (high - low).max()
    return CropPose(
        camera, *(offset / scale - (low + high) / 2), scale, nearness * min(1, 2 * scale)
    )


def _fixtures(
    middle: np.ndarray, reach: float, floor: float, rng: Generator, close: bool
) -> list[Mesh]:
    """What is no part: a turntable's plate or a sheet under it, and rails that leave the frame."""
    found = []
    if rng.random() < (0.06 if close else 0.3):
        radius = max(reach * rng.uniform(0.55, 1.1), np.hypot(*middle[:2]) + 0.55)
        height = radius * rng.uniform(0.01, 0.14)
        round_ = rng.random() < 0.7
        plate = (
            cylinder(radius, height, (0, 0, 0), 64)
            if round_
            else box(2 * radius, 2.6 * radius, height / 4, (0, 0, 0))
        )
        found.append(plate.shifted(*middle[:2], floor - plate.vertices[:, 2].max()))
    bearing = rng.choice([0, 1]) * rng.uniform(0, 360)
    for side in rng.permutation(4)[
        : rng.integers(1, 5) * (rng.random() < (0.18 if close else 0.6))
    ]:
        turn = Rotation.from_euler("z", bearing + 90 * side, degrees=True).as_matrix()
        start = max(middle @ turn[:, 0] + reach * rng.uniform(0.45, 0.95), 0.3)
        for _ in range(rng.integers(1, 4)):
            width, height = reach * rng.uniform(0.05, 0.6), reach * rng.uniform(0.01, 0.35)
            rail = box(width, 5 * reach, height, (0, 0, 0)).shifted(start + width / 2, 0, floor)
            found.append(rail.transformed(turn))
            start += width
    return found


def _lit(
    scene: Mesh, owners: np.ndarray, parts: int, crop_pose: CropPose, table: float,
    middle: np.ndarray, reach: float, rng: Generator, crowded: bool,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """The radiance at each sample, and which samples show a part."""
    packed, camera = crop_pose.packed(), crop_pose.rotation
    nearest, planes = sample(scene.vertices, scene.triangles, packed, _TRACED)
    points, normals = _points(nearest, planes, packed, table)
    owner = owners[nearest]
    alpha = ((owner >= 0) & (owner < parts)).astype(np.float32)

    def laid_over(texture: np.ndarray, axes: np.ndarray) -> np.ndarray:
        mapping = np.column_stack([axes * paint.SIDE, rng.uniform(0, paint.SIDE, 2)])
        places = cv2.transform(points, mapping)
        return cv2.remap(texture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    def any_axes() -> np.ndarray:
        return Rotation.random(rng=rng).as_matrix()[:2]

    textures = [
        paint.part_texture(rng)
        for _ in range(min(max(parts, 1), rng.choice([1, 3, 9, 9, 9]) if crowded else 3))
    ]
    spin = Rotation.from_euler("z", rng.uniform(0, 7)).as_matrix()[:2]
    ground = paint.table_texture(rng, textures[0][0, 0])
    ground = paint.littered(rng, ground) if crowded and rng.random() < 0.55 else ground
    albedo = laid_over(ground, spin * rng.uniform(0.25, 0.9) / reach)
    for index, texture in enumerate(textures):
        own = ((owner % len(textures) == index) * alpha).astype(np.uint8)
        cv2.copyTo(laid_over(texture, any_axes() * rng.uniform(0.6, 1.2)), own, albedo)
    shade = paint.color(rng, 0.8)
    for fixture in range(parts, owners.max() + 1):
        shade = paint.color(rng, 0.8) if rng.random() < 0.3 else shade
        albedo[owner == fixture] = shade * rng.uniform(0.6, 1.2)

    # Real edges are a little round and catch the light. Real faces are embossed, and a bit bent.
    zoom = min(crop_pose.scale, 1)
    soft = cv2.GaussianBlur(
        _unfaceted(normals, 1 + int(9 * zoom)) * alpha[..., None],
        (0, 0),
        0.4 + rng.uniform(0, 2 if rng.random() < 0.75 else 5) * zoom,
    )
    bumps = rng.choice([0, 0.015, 0.05]) * paint.noise(rng, (rng.choice([6, 14, 150]),) * 2)
    if rng.random() < 0.6:
        letters = paint.lettering(rng, rng.integers(6, 60), (0.25, 0.55))
        bumps = bumps + rng.uniform(0.2, 1.8) * cv2.Sobel(letters, -1, 1, 0) / 4
    soft += laid_over(bumps, any_axes())[..., None] * rng.normal(0, 0.7, 3).astype(np.float32)
    cv2.copyTo(soft, alpha.astype(np.uint8), normals)

    lamps, powers = _lamps(camera, rng)
    axes = np.array(
        [
            camera_axes(math.degrees(math.atan2(y, x)), math.degrees(math.asin(z))).T
            for x, y, z in lamps
        ]
    )
    span = 2.6 * reach if crop_pose.scale < 0.6 else 2.0
    depths = np.array([_shadow_map(scene, each, middle, span) for each in axes])
    metal = rng.random() < 0.15
    gloss = rng.choice([0.02, 0.15, 0.5, 1.5]) * rng.uniform(0.5, 1.5)
    material = (
        gloss + 2 * metal,
        math.exp(rng.uniform(2, 5.5)),
        rng.uniform(0.05, 0.6),
        float(metal),
    )
    eye = -camera[2] / crop_pose.nearness + middle
    light = _shaded(
        points, normals, albedo, alpha, eye, axes, powers, depths, middle, span,
        np.array(material), rng.uniform(-1, 1, 4099),
    )  # fmt: skip
    if rng.random() < 0.4:  # A window or a soft box is mirrored in the part.
        toward = _unit(rng.normal(0, 0.5, 3) * (rng.random() < 0.5) - camera[2])
        waver = laid_over(paint.noise(rng, (rng.integers(3, 16),) * 2), any_axes())
        facing = cv2.transform(normals, toward[None]) / (np.linalg.norm(normals, axis=2) + 1e-6)
        glare = (facing + 0.02 * waver - rng.uniform(0.95, 1.01)) / rng.choice([0.01, 0.04, 0.15])
        glare += laid_over(paint.noise(rng, (60, 60)), any_axes()) * rng.uniform(0, 0.7)
        light += (glare.clip(0, 1) * alpha * rng.uniform(0.05, 0.9) * powers[:, 1].sum() / 2)[
            ..., None
        ]
    if rng.random() < 0.15:  # A glossy table mirrors the part, and glass doubles it.
        shift = np.array(
            [[1, 0, rng.normal(0, 8)], [0, 1, rng.uniform(10, 70) * min(crop_pose.scale, 1)]]
        )
        ghost = cv2.warpAffine(np.dstack([light * alpha[..., None], alpha]), shift, alpha.shape)
        ghost = (
            cv2.blur(ghost, (rng.integers(3, 25),) * 2)
            * (rng.uniform(0.05, 0.3) * (1 - alpha))[..., None]
        )
        light = light * (1 - ghost[..., 3:]) + ghost[..., :3]
    return light, alpha


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)


@njit(cache=True, fastmath=True)
def _unfaceted(normals: np.ndarray, reach: int) -> np.ndarray:
    """Averaged along rows and then columns, but never across a crease."""
    side = len(normals)
    for _ in range(2):
        smooth = np.zeros_like(normals)
        for y in range(side):
            for x in range(side):
                nx, ny, nz = normals[y, x, 0], normals[y, x, 1], normals[y, x, 2]
                sx = sy = sz = np.float32(0)
                for i in range(max(x - reach, 0), min(x + reach + 1, side)):
                    a, b, c = normals[y, i, 0], normals[y, i, 1], normals[y, i, 2]
                    if a * nx + b * ny + c * nz > 0.93:
                        sx, sy, sz = sx + a, sy + b, sz + c
                unit = 1 / math.sqrt(sx * sx + sy * sy + sz * sz + 1e-9)
                smooth[x, y, 0], smooth[x, y, 1], smooth[x, y, 2] = sx * unit, sy * unit, sz * unit
        normals = smooth
    return normals


def _lamps(camera: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Directions toward the lamps and their (RGB, softness of the shadow). The last are the sky."""
    keys = rng.normal([(0, 0, 1), -camera[2], -camera[2]], rng.choice([0.25, 0.7, 1.2]))
    index = np.arange(_SKY_LAMPS) + rng.random()
    height, around = index / _SKY_LAMPS, index * 2.4 + rng.uniform(0, 7)
    sky = np.column_stack(
        [np.sqrt(1 - height**2) * np.cos(around), np.sqrt(1 - height**2) * np.sin(around), height]
    )
    lamps = np.vstack([keys, sky])
    lamps[:, 2] = np.maximum(np.abs(lamps[:, 2]), 0.15)
    direct = rng.dirichlet([0.5] * 3) * rng.choice([0.25, 0.8, 2.0])
    diffuse = rng.uniform(0.3, 1.7, _SKY_LAMPS) / _SKY_LAMPS * rng.uniform(0.4, 1.6)
    powers = np.r_[direct, diffuse][:, None] * rng.normal(1, 0.04, (len(lamps), 3))
    softness = np.r_[rng.choice([0.02, 0.1, 0.3], 3), [0.45] * _SKY_LAMPS]
    return lamps / np.linalg.norm(lamps, axis=1, keepdims=True), np.column_stack([powers, softness])


def _shadow_map(scene: Mesh, axes: np.ndarray, middle: np.ndarray, span: float) -> np.ndarray:
    packed = CropPose(axes, 0, 0, 1 / span, 0).packed()
    return _depths(*sample(scene.vertices - middle, scene.triangles, packed, _SHADOW_SIDE), span)


@njit(cache=True, fastmath=True)
def _depths(nearest: np.ndarray, planes: np.ndarray, span: float) -> np.ndarray:
    side = len(nearest)
    depths = np.full((side, side), 1e3, np.float32)
    for y in range(side):
        for x in range(side):
            if nearest[y, x] >= 0:
                u, v = (x - (side - 1) / 2) * span / side, (y - (side - 1) / 2) * span / side
                depths[y, x] = depth_at(planes, nearest[y, x], u, v, 0.0)
    return depths


@njit(cache=True, fastmath=True)
def _points(
    nearest: np.ndarray, planes: np.ndarray, crop_pose: np.ndarray, table: float
) -> tuple[np.ndarray, np.ndarray]:
    """What each sample sees and its normal, in the table's axes."""
    side, nearness = len(nearest), crop_pose[12]
    points, normals = np.empty((side, side, 3), np.float32), np.empty((side, side, 3), np.float32)
    planes = np.vstack((planes, np.zeros((1, 4), np.float32)))
    planes[-1, :3] = crop_pose[2:9:3]
    planes[-1, 3] = table + crop_pose[2] * crop_pose[9] + crop_pose[5] * crop_pose[10]
    for y in range(side):
        for x in range(side):
            t = nearest[y, x]
            u, v = (
                (x - (side - 1) / 2) / side / crop_pose[11],
                (y - (side - 1) / 2) / side / crop_pose[11],
            )
            z = min(depth_at(planes, t, u, v, nearness), 50.0)
            a, b = u * (1 + nearness * z) - crop_pose[9], v * (1 + nearness * z) - crop_pose[10]
            for axis in range(3):
                right, down, ahead = crop_pose[axis], crop_pose[3 + axis], crop_pose[6 + axis]
                points[y, x, axis] = a * right + b * down + z * ahead
                normals[y, x, axis] = (
                    planes[t, 0] * right + planes[t, 1] * down + planes[t, 2] * ahead
                )
    return points, normals


@njit(cache=True, fastmath=True, error_model="numpy")
def _shaded(
    points: np.ndarray, normals: np.ndarray, albedo: np.ndarray, alpha: np.ndarray, eye: np.ndarray,
    axes: np.ndarray, powers: np.ndarray, depths: np.ndarray, middle: np.ndarray, span: float,
    material: np.ndarray, jitter: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Each lamp's shadow is looked up along a jittered ray, which blurs it with distance."""
    gloss, shininess, bounce, metal = material
    side, light = depths.shape[1], np.zeros_like(albedo)
    texel, total, draw = span / side, powers[:, 1].sum(), 0
    for y in range(len(points)):
        for x in range(len(points)):
            nx, ny, nz = normals[y, x, 0], normals[y, x, 1], normals[y, x, 2]
            unit = 1 / math.sqrt(nx * nx + ny * ny + nz * nz + 1e-9)
            nx, ny, nz = nx * unit, ny * unit, nz * unit
            px, py, pz = points[y, x, 0], points[y, x, 1], points[y, x, 2]
            vx, vy, vz = eye[0] - px, eye[1] - py, eye[2] - pz
            unit = 1 / math.sqrt(vx * vx + vy * vy + vz * vz)
            facing = (nx * vx + ny * vy + nz * vz) * unit
            rx, ry, rz = (
                2 * facing * nx - vx * unit,
                2 * facing * ny - vy * unit,
                2 * facing * nz - vz * unit,
            )
            px, py, pz = (
                px - middle[0] + texel * nx,
                py - middle[1] + texel * ny,
                pz - middle[2] + texel * nz,
            )
            red = green = blue = glint = seen = asked = 0.0
            for lamp in range(len(axes)):
                lx, ly, lz = -axes[lamp, 2, 0], -axes[lamp, 2, 1], -axes[lamp, 2, 2]
                cosine = nx * lx + ny * ly + nz * lz
                if cosine <= 0:
                    continue
                u = (
                    axes[lamp, 0, 0] * px + axes[lamp, 0, 1] * py + axes[lamp, 0, 2] * pz
                ) / texel + side / 2
                v = (
                    axes[lamp, 1, 0] * px + axes[lamp, 1, 1] * py + axes[lamp, 1, 2] * pz
                ) / texel + side / 2
                depth, asked = -(lx * px + ly * py + lz * pz), asked + cosine
                draw = draw + 2 if draw < 4090 else (x * 7 + y * 131) % 4001
                spread = powers[lamp, 3] * (0.12 if alpha[y, x] else 0.35)
                u, v = u + jitter[draw] * spread / texel, v + jitter[draw + 1] * spread / texel
                slack = (texel + spread) * math.sqrt(1 - min(cosine * cosine, 1)) / (cosine + 0.05)
                if (
                    0 <= u < side
                    and 0 <= v < side
                    and depths[lamp, int(v), int(u)] < depth - slack - texel
                ):
                    continue
                red, green, blue = (
                    red + cosine * powers[lamp, 0],
                    green + cosine * powers[lamp, 1],
                    blue + cosine * powers[lamp, 2],
                )
                seen += cosine
                miss = (1 - rx * lx - ry * ly - rz * lz) * (
                    shininess if lamp < 3 else min(shininess, 12)
                )
                if alpha[y, x] and miss < 6:
                    glint += powers[lamp, 1] * math.exp(-miss)
            # Light comes back from the table, and from a pale part's own walls.
            open_ = (seen + 0.3) / (asked + 0.3)
            fill = total * (0.02 + 0.2 * bounce * (1 - nz) * open_)
            glint *= gloss * (0.5 + 2 * (1 - abs(facing)) ** 3)
            for channel, direct in enumerate((red, green, blue)):
                own = albedo[y, x, channel]
                diffuse = own * (direct + fill + total * bounce * own * (1 - open_) * 0.6)
                sheen = glint * (0.3 + own) if metal else 0.5 * glint
                light[y, x, channel] = diffuse * (1 - 0.6 * metal * alpha[y, x]) + sheen
    return light


def _through_camera(
    light: np.ndarray, alpha: np.ndarray, rng: Generator, close: bool
) -> np.ndarray:
    size = SIDE, SIDE
    # The table's shadows are sampled sparsely, so they are smoothed unless it has a pattern.
    if rng.random() < 0.6:
        table = 1 - alpha
        smooth = cv2.blur(light * table[..., None], (5, 5)) / (
            cv2.blur(table, (5, 5))[..., None] + 1e-4
        )
        cv2.copyTo(smooth, table.astype(np.uint8), light)
    light, alpha = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (light, alpha))
    across = np.linspace(-1, 1, SIDE, dtype=np.float32) ** 2
    falloff = paint.noise(rng, (3, 3), SIDE) * rng.uniform(0, 0.25)
    falloff -= (across + across[:, None]) * rng.uniform(0, 0.35 if close else 1.6) * rng.random()
    light *= np.exp(falloff)[..., None] * rng.normal(1, 0.06, 3).astype(np.float32)
    light *= math.exp(rng.normal(-0.25, 0.45)) / (
        np.quantile(light[::4, ::4].max(axis=2), 0.95) + 0.08
    )
    if rng.random() < 0.17:
        light += (paint.color(rng, 0.9) * 0.6 + 0.15 - light) * rng.uniform(0.05, 0.6)  # Haze.
    image = np.sqrt(light.clip(0, 1)) ** rng.uniform(0.75, 1.25)
    if rng.random() < 0.1:  # It was cut out before, and perhaps lost its highlights.
        alpha = alpha * (image.min(axis=2) < rng.uniform(0.6, 2))
        image += (rng.choice([0, 1, 1, rng.random()]) - image) * (1 - alpha[..., None])
    if close and rng.random() < 0.35:
        small = cv2.resize(image, (rng.integers(56, 160),) * 2, interpolation=cv2.INTER_AREA)
        small += rng.normal(0, rng.uniform(0, 0.012), small.shape)
        image = cv2.resize(small, size, interpolation=cv2.INTER_CUBIC)
    if (way := rng.random()) < 0.4:
        blurred = cv2.GaussianBlur(
            image, (0, 0), rng.uniform(0.4, 1.3 if way > 0.15 or not close else 3.2)
        )
        image = blurred if way < 0.33 else 2 * image - blurred
    if rng.random() < 0.08:
        image = np.repeat(image.mean(axis=2, keepdims=True), 3, axis=2)
    grain = rng.standard_normal((SIDE, SIDE, 1), dtype=np.float32) * rng.uniform(0, 0.14) ** 2
    rgb = (255 * (image + grain) + 0.5).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))]
        rgb = cv2.imdecode(cv2.imencode(".jpg", rgb, quality)[1], cv2.IMREAD_COLOR)
    return rgb
