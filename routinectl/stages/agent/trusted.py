"""Instructions, skills and scripts come from the config's checkout, whichever commit is worked on."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from routinectl.config.files import read_text
from routinectl.engines.types import Cli
from routinectl.errors import ConfigError

_IMPORT = re.compile(r"(?<!\S)@([\w./-]*\w)")


@dataclass(frozen=True)
class Entry:
    kind: Literal["file", "program", "link", "other"]
    data: bytes = b""


Files = Mapping[str, Entry | None]  # None: nothing may be there


def instructions(root: Path, cli: Cli, directory: str, known: Iterable[str]) -> str:
    """The CLI's instruction files from the top down to `directory`, then the files that they import."""
    known = set(known)  # so that an import can't pull in an ignored file
    folder = PurePosixPath(directory)
    found = ([str(step / name) for name in cli.instructions] for step in (*reversed(folder.parents), folder))
    names = [name for choices in found for name in [name for name in choices if name in known][:1]]
    parts = []
    for name in names:  # grows as imports are found
        with suppress(ConfigError):
            text = read_text(root, name)
            parts.append(f"<!-- {name} -->\n{text}")
            imports = (os.path.normpath(Path(name).parent / path) for path in _IMPORT.findall(text))
            names += [path for path in dict.fromkeys(imports) if path in known and path not in names]
    return "\n\n".join(parts)


def home_files(root: Path, cli: Cli, known: Iterable[str]) -> dict[str, Entry]:
    """Skills and the like, with links inside the repository followed."""
    files = {}
    known = sorted(known)
    for name in (name for name in known if f"{name}/".startswith(tuple(f"{f}/" for f in cli.home_folders))):
        target = _resolved(root, name)
        for source in known if (root / name).is_symlink() else [name]:
            if target and f"{source}/".startswith(f"{target}/") and (entry := _entry(root, source)):
                files[name + source.removeprefix(target)] = entry
    return {name: entry for name, entry in files.items() if entry.kind in ("file", "program")}


def always_read(root: Path, cli: Cli, known: Iterable[str], in_commit: Iterable[str]) -> Files:
    """What the CLI must find at each path that it can't be kept from reading."""

    def named(names: Iterable[str], parts: tuple[str, ...]) -> list[str]:
        return [name for name in names if any(f"/{part}/" in f"/{name}/" for part in parts)]

    files = {
        **dict.fromkeys(named(in_commit, cli.always_reads)),
        **read(root, named(known, cli.always_reads)),
    }
    return files | dict.fromkeys(named(files, cli.must_not_read))


def read(root: Path, names: Iterable[str]) -> Files:
    """These files, where they exist. A link comes with the file that it leads to."""
    paths = (
        path for name in names for path in (_first_non_folder(root, name), _resolved(root, name)) if path
    )
    return {path: entry for path in paths if (entry := _entry(root, path)) and entry.kind != "other"}


@contextmanager
def swapped_in(tree: Path, files: Files, aside: Path) -> Iterator[None]:
    """For a while, `tree` holds `files`. What a command changes meanwhile stays as the command left it.

    They go where they belong rather than into a folder of their own, since scripts look beside themselves.
    No command runs while files are moved, so a check for links holds until the next line.
    """
    swaps = []
    for index, (name, entry) in enumerate(files.items()):
        if _entry(tree, name) != entry:
            place, kept = _first_non_folder(tree, name), aside / str(index)
            if entry is None and place != name:
                continue  # the link on the way has an entry of its own
            if os.path.lexists(tree / place):
                shutil.move(tree / place, kept)
            if entry:
                write(tree / name, entry)
            swaps.append((name, entry, place, kept))
    try:
        yield
    finally:
        for name, entry, place, kept in reversed(swaps):
            if _entry(tree, name) == entry:
                _put_back(tree, name, place, kept)


def write(path: Path, entry: Entry) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if entry.kind == "link":
        path.symlink_to(os.fsdecode(entry.data))
    else:
        path.write_bytes(entry.data)
        path.chmod(0o755 if entry.kind == "program" else 0o644)


def _put_back(tree: Path, name: str, place: str, kept: Path) -> None:
    (tree / name).unlink(missing_ok=True)
    for made in (folder for folder in Path(name).parents if folder.is_relative_to(place)):
        with suppress(OSError):
            (tree / made).rmdir()
    if os.path.lexists(kept) and not os.path.lexists(tree / place):
        (tree / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(kept, tree / place)


def _first_non_folder(root: Path, name: str) -> str:
    """The first step on the way to `name` that is missing, a link or a file; else `name`."""
    steps = reversed(Path(name).parents[:-1])
    return next((str(s) for s in steps if (root / s).is_symlink() or not (root / s).is_dir()), name)


def _entry(root: Path, name: str) -> Entry | None:
    """What is at `name`. No link is followed."""
    path = root / _first_non_folder(root, name)
    if not os.path.lexists(path):
        return None
    if path != root / name:
        return Entry("other")
    if path.is_symlink():
        return Entry("link", os.fsencode(path.readlink()))
    if not path.is_file() or not os.access(path, os.R_OK):
        return Entry("other")
    return Entry("program" if path.stat().st_mode & 0o100 else "file", path.read_bytes())


def _resolved(root: Path, name: str) -> str | None:
    path, top = Path(os.path.realpath(root / name)), root.resolve()
    return str(path.relative_to(top)) if path.is_relative_to(top) else None
