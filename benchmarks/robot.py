"""Scenes for a wrist camera: metric pose, size, faulty parts, and parts that hide each other."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation
from scipy.stats import chi2

import nextview
from benchmarks.accuracy import Check
from benchmarks.bench import CAMERA, Bench, Placed, at_rest, put_down, ring
from benchmarks.rates import Marks, Rate, rates
from benchmarks.scenes import hardware
from benchmarks.scenes.rendered import printer_parts
from benchmarks.scenes.scene import held_out_third
from nextview.geometry.rigid import vector_of

_HOLDS = chi2.ppf(0.95, 6)


def enrolled(meshes: Mapping[str, trimesh.Trimesh]) -> nextview.Model:
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{label}.stl") for label in meshes]
        for path, mesh in zip(paths, meshes.values(), strict=True):
            mesh.export(path)
        return nextview.enroll(paths, units="m", progress=False)


def episodes(args: Namespace, usual: int) -> Iterator[tuple[int, bool, np.random.Generator]]:
    """Each one's number, whether it is held out, and its generator."""
    for number in range(args.episodes or usual):
        held_out = number % 3 == 2
        if args.split in (None, "held-out" if held_out else "tune"):
            yield number, held_out, np.random.default_rng([args.seed, number])


def recognized(
    model: nextview.Model,
    part: Placed,
    rng: np.random.Generator,
    distance: float,
    is_off: bool = False,
    **options: Any,
) -> nextview.Result:
    bench, poses = Bench([part], rng, is_off=is_off), ring(distance)
    recognizer = nextview.Recognizer(model, intrinsics=CAMERA, reachable=poses, **options)
    pose = poses[rng.integers(len(poses))]
    while not (result := recognizer.observe(bench.photograph(pose), at=pose)).done:
        pose = recognizer.next_view()
    return result


def marks_of(
    part: Placed, result: nextview.Result, model: nextview.Model, args: Namespace
) -> dict[str, bool]:
    label = part.label
    if args.failures and result.label != (label if label in model.labels else None):
        print(label, result.best_guess, result.probability, result.views, result.reason)
    if label not in model.labels:
        return {"named": result.label is not None}
    is_right = result.label == label and result.size_checked
    marks = {"right": is_right, "wrong": result.label not in (None, label)}
    return marks | ({"covariance holds": covariance_holds(part, result)} if is_right else {})


def printed() -> dict[str, trimesh.Trimesh]:
    return {
        name: trimesh.load_mesh(path).apply_scale(0.001) for name, path in printer_parts().items()
    }


def gripper(args: Namespace) -> Iterator[Rate | Check]:
    trials, errors = [], dict[str, list[float]]()
    for held_out, marks, error in _gripped(args, is_off=False):
        trials.append((held_out, marks))
        if marks["right"]:
            errors.setdefault("held-out" if held_out else "tune", []).append(error)
    yield from rates("gripper", trials, {"right": None, "wrong": 1, "covariance holds": 90})
    for split, found in errors.items():
        for name, rank, most in ("median", 50, 1), ("P90", 90, 2.5):
            value = float(np.percentile(found, rank))
            yield Check(
                "gripper", split, f"worst vertex, % ({name})", f"≤ {most}", value, value <= most
            )


def hand_eye(args: Namespace) -> Iterator[Rate]:
    """`gripper` and `sizes`, from cameras that are not quite where they are said to be."""
    trials = [each[:2] for each in _gripped(args, is_off=True)]
    trials += _screws(args, is_off=True)
    targets = {"right": 95, "wrong": 1, "named": 5, "covariance holds": 90}
    return rates("hand-eye", trials, targets)


def _gripped(args: Namespace, is_off: bool) -> Iterator[tuple[bool, Marks, float]]:
    """With the worst vertex's error, in percent of the diagonal."""
    meshes = printed()
    model, labels, aside = enrolled(meshes), list(meshes), held_out_third(list(meshes))
    for number in range(args.episodes or 3 * len(labels)):
        rng, label = np.random.default_rng([args.seed, number]), labels[number % len(labels)]
        mesh, split = meshes[label], "held-out" if label in aside else "tune"
        if args.split in (None, split):
            off = rng.uniform(-0.4, 0.4, 2) * mesh.scale
            part = put_down(label, mesh, Rotation.random(rng=rng).as_matrix(), off)
            result = recognized(model, part, rng, 3.5 * mesh.scale, is_off)
            marks = marks_of(part, result, model, args)
            errors = (_worst_vertex(part, pose) for pose in result.equivalent_poses or ())
            yield label in aside, marks, 100 * min(errors, default=np.inf) / mesh.scale


def covariance_holds(part: Placed, result: nextview.Result) -> bool:
    pose = min(result.equivalent_poses, key=lambda each: _worst_vertex(part, each))
    # The covariance is that of the first of the equivalent poses.
    truth = part.pose @ np.linalg.inv(pose) @ result.world_from_object
    miss = np.r_[
        vector_of(truth[:3, :3] @ result.world_from_object[:3, :3].T),
        (truth - result.world_from_object)[:3, 3],
    ]
    return bool(miss @ np.linalg.solve(result.pose_covariance, miss) < _HOLDS)


def _worst_vertex(part: Placed, pose: np.ndarray) -> float:
    return float(np.linalg.norm(part._replace(pose=pose).vertices - part.vertices, axis=1).max())


def _one_part(
    meshes: Mapping[str, trimesh.Trimesh],
    known: Sequence[str],
    shown: Sequence[str],
    distance: float,
    args: Namespace,
    is_off: bool = False,
) -> Iterator[tuple[bool, Marks]]:
    model = enrolled({label: meshes[label] for label in known})
    for number, held_out, rng in episodes(args, 60):
        label = shown[number // 3 % len(shown)]
        part = put_down(
            label,
            meshes[label],
            at_rest(meshes[label], rng),
            rng.uniform(-0.06, 0.06, 2) * distance,
        )
        yield held_out, marks_of(part, recognized(model, part, rng, distance, is_off), model, args)


def sizes(args: Namespace) -> Iterator[Rate]:
    return rates("sizes", _screws(args, is_off=False), {"right": 95, "wrong": 1, "named": 5})


def _screws(args: Namespace, is_off: bool) -> Iterator[tuple[bool, Marks]]:
    meshes = {f"M{size:g}x{4 * size:g}": hardware.screw(size / 1000) for size in (4, 5, 3, 6)}
    known = ["M4x16", "M5x20"]
    return _one_part(meshes, known, [*known, *known, "M3x12", "M6x24"], 0.11, args, is_off)


def faulty_parts(args: Namespace) -> Iterator[Rate]:
    meshes = hardware.brackets()
    trials = _one_part(meshes, ["good"], ["good", "good", *meshes], 0.25, args)
    return rates("faulty-parts", trials, {"right": 95, "named": 5})


def _marked(name: str, meshes: Mapping[str, trimesh.Trimesh], args: Namespace) -> Iterator[Rate]:
    """Where a mark may face the table, neither twin can be named."""
    trials = _one_part(meshes, list(meshes), list(meshes), 0.2, args)
    return rates(name, trials, {"right": None, "wrong": 1})


def crowded(args: Namespace) -> Iterator[Rate | Check]:
    meshes = hardware.look_alikes()
    model, poses = enrolled(meshes), ring(0.42)
    trials: list[tuple[bool, Marks]] = []
    views = {"entropy": 0, "random": 0}
    for number, held_out, rng in episodes(args, 6):
        parts = _huddle(meshes, rng)
        for planner in views:
            bench, pose = Bench(parts, np.random.default_rng(number)), poses[number % 12]
            scene = nextview.Scene(
                model, intrinsics=CAMERA, reachable=poses, planner=planner, seed=number
            )
            found = _until_done(scene, bench, pose)
            views[planner] += found[0].views if found else scene.max_views
            if planner == "entropy":
                trials += [(held_out, marks) for marks in _crowd_marks(parts, found)]
    yield from rates("crowded", trials, {"right": 95, "wrong": 1})
    ratio = views["entropy"] / views["random"]
    yield Check("crowded", args.split or "all", "planned ratio", "≤ 0.7", ratio, ratio <= 0.7)


def littered(args: Namespace) -> Iterator[Rate]:
    """The parts of `crowded` on a printed cloth. The bushings are not enrolled."""
    meshes = hardware.look_alikes()
    known = {label: mesh for label, mesh in meshes.items() if not label.startswith("bushing")}
    model, poses = enrolled(known), ring(0.42)
    trials: list[tuple[bool, Marks]] = []
    for number, held_out, rng in episodes(args, 6):
        bench = Bench(parts := _huddle(meshes, rng), rng, littered=True)
        scene = nextview.Scene(model, intrinsics=CAMERA, reachable=poses, max_views=4)
        found = _until_done(scene, bench, poses[12 + number % 12])
        own = [part for part in parts if part.label in known]
        trials += [(held_out, marks) for marks in _crowd_marks(own, found)]
    return rates("littered", trials, {"right": None, "wrong": 1})


def _until_done(scene: nextview.Scene, bench: Bench, pose: np.ndarray) -> list[nextview.Result]:
    found = scene.observe(bench.photograph(pose), pose)
    while not all(each.done for each in found):
        pose = scene.next_view()
        found = scene.observe(bench.photograph(pose), pose)
    return found


def _huddle(meshes: Mapping[str, trimesh.Trimesh], rng: np.random.Generator) -> list[Placed]:
    """Each part goes as near to the middle as the others let it."""
    parts: list[Placed] = []
    for label in rng.choice(list(meshes), rng.integers(6, 11)).tolist():
        rotation, places = at_rest(meshes[label], rng), rng.uniform(-0.13, 0.13, (400, 2))
        for place in places[np.argsort(np.linalg.norm(places, axis=1))]:
            own = (part := put_down(label, meshes[label], rotation, place)).vertices[:, :2]
            others = (each.vertices[:, :2] for each in parts)
            if all(
                ((own.min(0) > o.max(0) + 0.003) | (own.max(0) < o.min(0) - 0.003)).any()
                for o in others
            ):
                parts.append(part)
                break
    return parts


def _crowd_marks(parts: Sequence[Placed], found: Sequence[nextview.Result]) -> Iterator[Marks]:
    def is_it(part: Placed, result: nextview.Result) -> bool:
        errors = (_worst_vertex(part, pose) for pose in result.equivalent_poses)
        return result.label == part.label and min(errors) < part.mesh.scale / 2

    named = [each for each in found if each.label]
    yield from ({"right": any(is_it(part, each) for each in named)} for part in parts)
    yield from ({"wrong": not any(is_it(part, each) for part in parts)} for each in named)


PARTS = {
    "faulty-parts": faulty_parts,
    "marked-parts": lambda args: _marked("marked-parts", hardware.marked(), args),
    "drilled-bushings": lambda args: _marked("drilled-bushings", hardware.drilled_bushings(), args),
    "sizes": sizes,
    "gripper": gripper,
    "hand-eye": hand_eye,
    "crowded": crowded,
    "littered": littered,
}
