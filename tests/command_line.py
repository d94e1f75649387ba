"""Small photo sets, and a way to run commands on them."""

import json

from PIL import Image
from typer.testing import CliRunner

from nextview.cli import app
from nextview.geometry.view import View
from nextview.render.parts import random_part
from nextview.rigs.virtual import VirtualRig


def run(*arguments, status=0, typed=None):
    outcome = CliRunner().invoke(app, list(map(str, arguments)), typed, catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


def facts(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def frames_of(seed, azimuths):
    rig = VirtualRig(random_part(seed), size=128, field=150)
    for azimuth in azimuths:
        rig.move(View(azimuth))
        yield rig.grab()


def photograph(folder, seed, azimuths=range(0, 360, 20)):
    folder.mkdir(parents=True)
    for azimuth, frame in zip(azimuths, frames_of(seed, azimuths), strict=True):
        Image.fromarray(frame).save(folder / f"{azimuth:03}.png")
    return folder
