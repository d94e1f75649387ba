"""The systems that nextview is compared with. They share only its `View` and `Result` types."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from benchmarks import accuracy
from benchmarks.peers import dino
from benchmarks.peers.paper import PaperModel, PaperRecognizer
from benchmarks.scenes import Episode, Scene
from nextview.sources.discover import find_subjects


def measure(
    scene: Scene,
    episodes: Sequence[Episode],
    part: str,
    at_least: int,
    dino_episodes: int,
    say: Callable[[str], None],
) -> list[accuracy.Row]:
    """Paper on all `episodes`, and DINO on the first `dino_episodes` of them."""
    subjects = find_subjects(scene.sources())
    if any(subject.mesh is not None or subject.kind != "photos" for subject in subjects):
        say(f"{scene.name}: the peers are left out, as they cannot enroll meshes")
        return []
    photos = [photo for subject in subjects for photo in subject.photos()]
    model = PaperModel(photos, scene.framed)
    run = accuracy.run(lambda e, _: PaperRecognizer(model, e.reachable), episodes, at_least)
    rows = accuracy.rows(scene, "Paper", run, [part])
    if dino_episodes and not dino.is_installed():
        say("DINO is left out: install the dinov2 extra")
    elif dino_episodes and (known := [e for e in episodes if not e.stranger][:dino_episodes]):
        gallery = dino.Gallery(photos, scene.framed)
        run = accuracy.run(lambda e, n: dino.DinoRecognizer(gallery, e.reachable, n), known)
        rows += accuracy.rows(scene, f"DINO, {len(known)} episodes", run, [part], stops=False)
    # Neither gives an interval or a symmetry.
    return [replace(row, coverage=None, pose_up_to_symmetry=None) for row in rows]
