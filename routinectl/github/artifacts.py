"""Fetch an artifact. A job that ran an agent made it, so its size and names are not trusted."""

import zlib
from pathlib import Path
from tempfile import TemporaryFile
from zipfile import BadZipFile, ZipFile

from routinectl.errors import RoutineError
from routinectl.github.client import GitHub

LARGEST_ARTIFACT = 500_000_000  # bytes, packed or not


def download(github: GitHub, workflow_run: str, name: str, folder: Path) -> bool:
    """Unpack the files at its top into `folder`. False: it has expired, or never was."""
    listed = github.find(f"actions/runs/{workflow_run}/artifacts", name=name) or {"artifacts": []}
    artifact = next((each for each in listed["artifacts"] if not each["expired"]), None)
    if artifact is None:
        return False
    with TemporaryFile() as packed:
        with github.download(f"actions/artifacts/{artifact['id']}/zip") as answer:
            for chunk in answer.iter_content(1 << 20):
                packed.write(chunk)
                _check_size(packed.tell())
        try:
            with ZipFile(packed) as archive:
                members = [member for member in archive.infolist() if "/" not in member.filename]
                _check_size(sum(member.file_size for member in members))
                archive.extractall(folder, members)  # it makes no links, and writes nothing outside
        except (BadZipFile, zlib.error) as error:
            raise RoutineError(f"The artifact {name} is damaged: {error}") from error
    return True


def _check_size(size: int) -> None:
    if size > LARGEST_ARTIFACT:
        raise RoutineError(
            f"The artifact is over {LARGEST_ARTIFACT // 10**6} MB.", "Fetch it with `gh run download`."
        )
