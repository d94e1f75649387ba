"""The systems that nextview is compared with."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import TypeAdapter

from benchmarks import accuracy
from benchmarks.accuracy import Row
from benchmarks.peers import dino
from benchmarks.peers.paper import PaperModel, PaperRecognizer
from benchmarks.scenes import Episode, Scene
from benchmarks.scenes import scene as storage
from nextview.sources.discover import find_subjects
from nextview.sources.subject import Photo

SCENES = (
    "ring-30",
    "ring-90",
    "twins",
    "strangers",
    "spoiled",
    "new-conditions",
    "hemisphere",
    "other-rig",
)
"""Those that the peers are run on."""
VERSION = 2
"""Raise it when a peer changes, so that its kept rows are measured again."""
_ROWS = TypeAdapter(list[Row])


def paper_rows(scene: Scene, episodes: Sequence[Episode], part: str) -> list[Row]:
    def measure() -> list[Row]:
        model = PaperModel(_photos(scene), scene.framed)
        run = accuracy.run(lambda e, _: PaperRecognizer(model, e.reachable), episodes)
        return accuracy.rows(scene, "Paper", run, [part])

    return _kept("paper", scene, episodes, part, measure)


def dino_rows(scene: Scene, episodes: Sequence[Episode], part: str) -> list[Row]:
    """Empty if the rows were never measured and DINO is not installed."""

    def measure() -> list[Row]:
        if not dino.is_installed():
            return []
        gallery = dino.Gallery(_photos(scene), scene.framed)
        run = accuracy.run(lambda e, n: dino.DinoRecognizer(gallery, e.reachable, n), episodes)
        return accuracy.rows(scene, f"DINO, {len(episodes)} episodes", run, [part], stops=False)

    return _kept("dino", scene, episodes, part, measure)


def _photos(scene: Scene) -> list[Photo]:
    return [photo for subject in find_subjects(scene.sources()) for photo in subject.photos()]


def _kept(
    peer: str,
    scene: Scene,
    episodes: Sequence[Episode],
    part: str,
    measure: Callable[[], list[Row]],
) -> list[Row]:
    """A peer does not change with nextview, so its rows are kept until the episodes change."""
    digest = hashlib.sha256(
        repr([VERSION, part, [(e.label, e.azimuth) for e in episodes]]).encode()
    )
    for episode in episodes[:10]:
        rig = episode.rig()
        rig.move(episode.first_view)
        digest.update(rig.grab().tobytes())
    name = f"{peer}-{scene.name}-{len(episodes)}-{digest.hexdigest()[:12]}.json"
    path = storage.CACHE / "peers" / name
    if path.exists():
        return _ROWS.validate_json(path.read_bytes())
    # Neither gives an interval or a symmetry.
    rows = [replace(row, coverage=None, pose_up_to_symmetry=None) for row in measure()]
    if rows:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_ROWS.dump_json(rows))
    return rows
