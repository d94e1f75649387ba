"""How the costs of a model from photos grow with its objects."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scenes import procedural
from benchmarks.speed import scale
from benchmarks.speed.rows import Limit, Race, Timing
from benchmarks.speed.timing import (
    EPISODES,
    PASS,
    in_fresh_process,
    one_pass,
)


def growth(args: Namespace) -> Iterator[Race | Limit | Timing | scale.Recognition]:
    most = min(args.objects, 1000)
    few, found = most // 10, {}
    with TemporaryDirectory() as folder:
        for count in dict.fromkeys((10, few, most + 1)):
            path = Path(folder, f"{count}.nextview")
            found[count] = in_fresh_process(scale.enrollment, count, path)
            yield Timing(f"Enrolling {count:,} objects × 36 views", found[count].enroll)
            if count != few:
                yield _recognition(path, args)
    small, large = found[few], found[most + 1]
    yield Race(f"Adding one object to {most:,}", large.add, "Enrolling all", large.enroll, 50)
    yield Limit(
        f"Enrollment time, {most + 1:,} objects over {few}", large.enroll / small.enroll, 12
    )
    yield Limit(f"Peak MB, enrolling {few} objects", small.peak, None)
    yield Limit(f"Peak MB, enrolling {most + 1:,} objects", large.peak, None)
    pixels = (most + 1) * 36 * 3 * procedural.SIZE**2 / 1e6
    yield Limit(f"MB of pixels read for those {most + 1:,}", pixels, None)


def many_objects(args: Namespace) -> Iterator[Race | Limit | scale.Recognition]:
    found = _recognition(in_fresh_process(scale.kept_model, args.objects), args)
    yield found
    yield Race(f"One view with {args.objects:,} objects", found.view.total, PASS, one_pass(), 10)
    yield Limit(f"Peak MB, recognizing among {args.objects:,} objects", found.peak, 2000)


def _recognition(path: Path, args: Namespace) -> scale.Recognition:
    count, copy = max(args.episodes or EPISODES, 2), path.with_suffix(".copy")
    return in_fresh_process(scale.recognition, path, count, args.seed, copy)
