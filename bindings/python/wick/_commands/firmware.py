"""Writes models and all that runs them as plain sources, for CMake, Zephyr, Arduino or PlatformIO."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
from pathlib import Path

from .._c_api import library
from .._errors import Error

_PROGRAM = "wick_firmware_sources"


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="a .pte file, whose name its C array gets")
    parser.add_argument("folder", metavar="FOLDER", help="a new or empty folder")


def run(arguments: argparse.Namespace) -> None:
    # It lies beside the library in a wheel, and in its own package where Bazel builds.
    home = Path(library._name).absolute().parent
    program = shutil.which(_PROGRAM, path=os.pathsep.join(map(str, (home, home.parent / "tools/firmware"))))
    if program is None:
        raise Error(
            f"{_PROGRAM} is not in {home}. Run `pip install .` in a checkout, or build //tools/firmware:{_PROGRAM}."
        )
    paths = [f"./{path}" if path.startswith("-") else path for path in (*arguments.models, arguments.folder)]
    outcome = subprocess.run([program, *paths], stderr=subprocess.PIPE, text=True, errors="replace")
    if outcome.returncode != 0:
        raise Error(outcome.stderr.strip() or f"{_PROGRAM} ended with status {outcome.returncode}")
