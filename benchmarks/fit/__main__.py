"""Record cues and fit them again. Needed whenever a cue changes, or a network that it rests on."""

from __future__ import annotations

import argparse
from importlib import import_module

from benchmarks.speed.timing import one_thread

FITS = "tolerance", "turntable", "photos", "meshes", "clutter"
"""Each rests on those before it."""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fit", description=__doc__)
    parser.add_argument("fits", nargs="+", choices=FITS)
    with one_thread():
        for name in parser.parse_args().fits:
            import_module(f"benchmarks.fit.{name}").main()
