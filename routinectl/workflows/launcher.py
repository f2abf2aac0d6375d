"""What a workflow step starts: unpack routinectl, install this job's pinned libraries, and run it.

It is the archive's __main__.py, and needs only the standard library and pip. Everything goes outside the
checkout, with a `launch` script for later steps, since `setup` may replace both the checkout and python3.
"""

import os
import runpy
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

_OLDEST_PYTHON = (3, 11)
_REQUIREMENTS = {"lint": "lint", "job prepare": "agent"}


def main() -> None:
    if sys.version_info < _OLDEST_PYTHON:
        sys.exit(
            f"::error::routinectl needs python3 3.11 or later, and this runner has {sys.version.split()[0]}."
        )
    if "RUNNER_TEMP" not in os.environ:
        sys.exit("This runs in a workflow. On your own machine, install routinectl instead.")
    home = Path(os.environ["RUNNER_TEMP"]) / "routinectl"
    if not (home / "launch").exists():
        _unpack(home)
        _install(home, _REQUIREMENTS.get(" ".join(sys.argv[1:3]), "control"))
        _write_launch(home)
    sys.path.insert(0, str(home))
    runpy.run_module("routinectl", run_name="__main__")


def _unpack(home: Path) -> None:
    here = Path(__file__).parent
    if here.is_dir():
        shutil.copytree(here.parent, home / "routinectl", dirs_exist_ok=True)
    else:
        with zipfile.ZipFile(here) as archive:
            archive.extractall(home)


def _install(home: Path, job: str) -> None:
    requirements = home / "routinectl" / "workflows" / "requirements" / f"{job}.txt"
    flags = ["--quiet", "--no-deps", "--require-hashes", "--only-binary=:all:", "--no-compile"]
    flags += ["--no-cache-dir", "--disable-pip-version-check", "--no-warn-conflicts"]
    command = [sys.executable, "-I", "-m", "pip", "install", *flags, f"--target={home}", f"-r{requirements}"]
    if subprocess.run(command, env={**os.environ, "PIP_ROOT_USER_ACTION": "ignore"}, check=False).returncode:
        sys.exit("::error::pip could not install routinectl's libraries. Its own message is above.")


def _write_launch(home: Path) -> None:
    launcher = home / "routinectl" / "workflows" / "launcher.py"
    command = shlex.join([sys.executable, "-I", str(launcher)])
    (home / "launch").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (home / "launch").chmod(0o755)


if __name__ == "__main__":
    main()
