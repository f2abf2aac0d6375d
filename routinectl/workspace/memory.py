"""A folder as a tar of its ordinary files. Equal folders give equal bytes."""

import tarfile
from io import BytesIO
from pathlib import Path

from routinectl.errors import RoutineError
from routinectl.workspace.files import read_file, walk, write_file

LARGEST_MEMORY = 1_000_000
MOST_MEMORY_FILES = 1_000


def pack_folder(folder: Path, limit: int = LARGEST_MEMORY) -> bytes:
    files = dict(walk(folder))
    _check_size([found.st_size for found in files.values()], limit)
    packed = BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name in sorted(files):
            data = read_file(folder, name, limit)
            if data is None:
                raise RoutineError(f"{name} in the memory folder can't be read.")
            member = tarfile.TarInfo(name)
            member.size = len(data)
            member.mode = 0o755 if files[name].st_mode & 0o100 else 0o644
            archive.addfile(member, BytesIO(data))
    return packed.getvalue()


def unpack_folder(data: bytes, folder: Path, limit: int = LARGEST_MEMORY) -> None:
    """`data` may come from anyone: only ordinary files inside `folder` are made."""
    try:
        with tarfile.open(fileobj=BytesIO(data), mode="r:") as archive:
            members = archive.getmembers()
            _check_size([member.size for member in members], limit)
            for member in members:
                if not member.isfile() or not {"", "..", ".git"}.isdisjoint(member.name.split("/")):
                    raise RoutineError(
                        f"The saved memory holds {member.name!r}, which is not a plain file in it."
                    )
            folder.mkdir(parents=True, exist_ok=True)
            for member in members:
                content = archive.extractfile(member)
                assert content
                write_file(folder, member.name, content.read())
                (folder / member.name).chmod(0o755 if member.mode & 0o100 else 0o644)
    except (tarfile.TarError, OSError, ValueError) as error:
        raise RoutineError(f"The saved memory can't be unpacked: {error}") from error


def _check_size(sizes: list[int], limit: int) -> None:
    if sum(sizes) > limit or len(sizes) > MOST_MEMORY_FILES:
        raise RoutineError(
            f"The memory folder has {len(sizes):,} files of {sum(sizes):,} bytes.",
            f"The limits are {MOST_MEMORY_FILES:,} files and {limit:,} bytes: have the prompt keep it short.",
        )
