"""One fusion step with 43,400 particles, 7 objects and 3 dimensions, beside `particles` 0.4.

A step starts from a frame's point in the eigenspace. It resamples, moves and weighs the particles,
and gives each object's probability. The peer needs NumPy 1, so uv makes it an environment.
"""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import nextview
from benchmarks.peers.environment import python_with
from benchmarks.scenes import families
from nextview.imaging.cutout import cut_out
from nextview.inference.fusion import Measurement
from nextview.inference.motion import Noise, heights_for
from nextview.inference.particles import ParticleFilter
from nextview.inference.prior import Prior
from nextview.papers.gaussians import ViewGaussians
from nextview.papers.pixel_space import gray_vector
from nextview.rigs.virtual import VirtualRig, photographed

PARTICLES, VIEWS, RUNS, ROUNDS = 43_400, 10, 8, 3
NOISE = Noise(1.8, 1.5)
_ELEVATIONS = (0, 15, 30, 45, 60, 75)
_CAMERA = {"size": 96, "field": 112}
_PEER = Path(__file__).with_name("peers") / "particles_step.py"


def measure() -> tuple[float, float]:
    """Ours and the peer's, in ms of processor time: the best of some rounds, taken in turn."""
    python, meshes = python_with("particles==0.4"), families.figures()
    photos = [photographed(m, label, 15, _ELEVATIONS, **_CAMERA) for label, m in meshes.items()]
    appearance = nextview.enroll(photos, preset="deinzer2001", progress=False).appearance
    rig = VirtualRig(meshes["o4"], azimuth=33, **_CAMERA)
    places, points = np.random.default_rng(0).uniform(0, (360, 75), (VIEWS, 2)), []
    for place in places:
        rig.move(nextview.View(*place))
        points.append(appearance.space.project(gray_vector(cut_out(rig.grab()).rgba)))

    ours, peers = [], []
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        problem = Path(folder, "problem.npz")
        np.savez(
            problem,
            **appearance.gaussians._asdict(),
            nearest=appearance.nearest.reshape(len(meshes), *appearance.lattice.shape),
            points=points,
            places=places,
            highest=_ELEVATIONS[-1],
            noise=(NOISE.azimuth, NOISE.elevation),
            sizes=(PARTICLES, RUNS),
        )
        threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
        for _ in range(ROUNDS):
            ours.append(_ours(appearance, points, places))
            command = [python, "-P", _PEER, problem]
            peers.append(float(subprocess.check_output(command, env=os.environ | threads)))
    return min(ours), min(peers)


def _ours(appearance: ViewGaussians, points: list[np.ndarray], places: np.ndarray) -> float:
    lattice, faces = appearance.lattice, range(len(appearance.faces))
    heights = heights_for(lattice, True, NOISE)
    prior = Prior(appearance.faces).belief(faces, heights, True, lattice.columns)
    times = []
    for seed in range(RUNS):
        fused = ParticleFilter(prior, PARTICLES, seed)
        for step, (point, place) in enumerate(zip(points, places, strict=True)):
            start = time.process_time()
            evidence = appearance.evidence_at(point)
            logs, view = evidence.log_likelihood(faces), nextview.View(*place)
            fused = fused.updated(Measurement(logs, evidence.rest, lattice, view, NOISE))
            fused.belief.probabilities()
            if seed and step:  # The first step of a run does not resample.
                times.append(time.process_time() - start)
        assert len(fused.cloud.column) == PARTICLES
    return 1000 * float(np.median(times))


if __name__ == "__main__":
    ours_ms, peer_ms = measure()
    print(f"nextview {ours_ms:.2f} ms, particles {peer_ms:.2f} ms: {peer_ms / ours_ms:.1f}× faster")
