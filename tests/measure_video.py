"""Print how well turns are found in videos: python -m tests.measure_video"""

import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from nextview.errors import SourceError
from nextview.imaging.read import read_image
from nextview.render.parts import random_part
from tests.conftest import DATA
from tests.turning import held, photograph, worst_error, write_video


def coil_clip(number, rng, degrees):
    azimuths = held(5 * (rng.integers(72) + rng.choice([-1, 1]) * np.arange(degrees // 5)) % 360)
    photos = {a: read_image(DATA / f"coil-100/obj{number + 1}__{a}.png").rgb for a in set(azimuths)}
    return azimuths, (photos[azimuth] for azimuth in azimuths)


def rendered_clip(number, rng, degrees):
    turned = np.arange(0, degrees, rng.uniform(1.5, 4))
    azimuths = held(rng.uniform(0, 360) + rng.choice([-1, 1]) * turned)
    shoot = partial(photograph, random_part(100 + number), elevation=rng.uniform(5, 60), rng=rng)
    return azimuths, map(shoot, azimuths)


def main():
    print("|Frames|Filmed|Accepted|Of those, over 2° off|Median error|Worst|\n" + "|---" * 6 + "|")
    for name, clip, count in [("Rendered", rendered_clip, 20), ("COIL-100", coil_clip, 100)]:
        for degrees in (450, 360, 300):
            errors = []
            for number in range(count):
                azimuths, frames = clip(number, np.random.default_rng(number), degrees)
                with tempfile.TemporaryDirectory() as folder, suppress(SourceError):
                    path = write_video(Path(folder) / "clip.mp4", frames)
                    errors.append(worst_error(path, azimuths))
            spread = f"{np.median(errors):.1f}°|{max(errors):.1f}°" if errors else "|"
            wrong = sum(error > 2 for error in errors)
            print(f"|{name}|{degrees}°|{len(errors)} of {count}|{wrong}|{spread}|", flush=True)


if __name__ == "__main__":
    main()
