"""Folders that commands have written in, and may have made awkward."""

import subprocess
import tempfile
from pathlib import Path


def new_folder(parent: Path) -> Path:
    return Path(tempfile.mkdtemp(prefix="", dir=parent))


def remove_folder(folder: Path) -> None:
    """Also when it is nested too deep for shutil, or read-only like Go's module cache."""
    remove = ["rm", "-rf", str(folder)]
    if subprocess.run(remove, capture_output=True).returncode:
        subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
        subprocess.run(remove, capture_output=True)
