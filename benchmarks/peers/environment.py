"""Environments for the peers whose packages cannot be installed beside nextview's."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.scenes.scene import CACHE


def python_with(requirement: str) -> Path:
    """The interpreter of an environment that uv makes the first time."""
    home = CACHE / requirement.replace("==", "-")
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not (home / "ready").exists():
        uv = shutil.which("uv") or sys.exit("The peer is installed with uv: pip install uv")
        subprocess.run([uv, "venv", "-q", "--clear", "--python", "3.11", home], check=True)
        subprocess.run([uv, "pip", "install", "-q", "--python", python, requirement], check=True)
        (home / "ready").touch()
    return python
