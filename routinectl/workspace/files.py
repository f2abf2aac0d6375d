"""Read and write in folders that the agent controls. No link is followed, so none leads out of the box.

Looking and then opening is safe only because no command is running.
"""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from routinectl.errors import RoutineError

LARGEST_FILES = 500_000_000
MOST_FILES = 50_000


def plain_stat(root: Path, name: str) -> os.stat_result | None:
    """What is at `name` itself, if the way there has only real folders."""
    steps = name.split("/")
    if not {"", ".", ".."}.isdisjoint(steps):
        return None
    try:
        path = os.fspath(root)
        for step in steps[:-1]:
            path = f"{path}/{step}"
            if not stat.S_ISDIR(os.lstat(path).st_mode):
                return None
        return os.lstat(f"{path}/{steps[-1]}")
    except OSError:
        return None


def is_folder(root: Path, name: str) -> bool:
    return bool((found := plain_stat(root, name)) and stat.S_ISDIR(found.st_mode))


def read_file(root: Path, name: str, limit: int) -> bytes | None:
    """None unless it is an ordinary file."""
    found = plain_stat(root, name)
    if not found or not stat.S_ISREG(found.st_mode) or not os.access(root / name, os.R_OK):
        return None
    if found.st_size > limit:
        raise RoutineError(f"{name} is over {limit:,} bytes.")
    return (root / name).read_bytes()


def write_file(root: Path, name: str, data: bytes) -> None:
    """Replaces whatever is in the way."""
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise RoutineError(f"{name!r} is not a path inside its folder.")
    for parent in reversed(path.parents[:-1]):
        if not is_folder(root, str(parent)):
            remove(root / parent)
            (root / parent).mkdir()
    remove(root / path)
    (root / path).write_bytes(data)


def remove(path: Path) -> None:
    if not path.is_symlink() and path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def walk(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Every ordinary file, outside of any .git."""
    folders = [] if root.is_symlink() else [""]
    while folders:
        folder = folders.pop()
        try:
            entries = list(os.scandir(root / folder))
        except OSError:
            continue
        for entry in entries:
            if entry.name == ".git":
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(f"{folder}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                yield folder + entry.name, entry.stat(follow_symlinks=False)


def collect_files(
    root: Path, globs: Sequence[str], destination: Path, limit: int = LARGEST_FILES
) -> list[str]:
    """Copy the files that match, and return their names. Over a limit, nothing is copied."""
    from wcmatch import glob

    wanted = glob.compile(globs, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.NEGATE | glob.CASE)
    sizes = {name: found.st_size for name, found in walk(root) if wanted.match(name)}
    if sum(sizes.values()) > limit or len(sizes) > MOST_FILES:
        raise RoutineError(
            f"`outputs.files` matches {len(sizes):,} files of {sum(sizes.values()):,} bytes.",
            f"The limits are {MOST_FILES:,} files and {limit:,} bytes: narrow its `paths`.",
        )
    for name in sizes:
        try:
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(root / name, destination / name)
        except OSError as error:
            raise RoutineError(f"Can't keep {name} for `outputs.files`: {error.strerror}.") from error
    return sorted(sizes)
