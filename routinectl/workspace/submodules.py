"""A submodule's files can't join a change, so edits to them must at least be noticed."""

from collections.abc import Iterable
from pathlib import Path
from stat import S_ISDIR

from routinectl.git import Git
from routinectl.trees import SUBMODULE, Entry, names
from routinectl.workspace.files import is_folder, plain_stat


def own_files(checkout: Path, submodules: Iterable[str], git_folder: Path) -> list[str]:
    """What the submodules that `setup` checked out track. What a build leaves in them is no edit."""
    found = []
    for name in submodules:
        for index in (git_folder / "modules" / name / "index", checkout / name / ".git/index"):
            if index.is_file():
                listed = Git(git_folder).with_env(GIT_DIR=".", GIT_INDEX_FILE=str(index))("ls-files", "-z")
                found += [f"{name}/{file}" for file in names(listed)]
    return found


class Submodules:
    def __init__(self, files: Path, paths: Iterable[str], tracked: Iterable[str]) -> None:
        self._files = files
        self._present = [name for name in paths if is_folder(files, name)]
        self._empty = [name for name in self._present if not self._has_files(name)]
        self._stamps = {name: self._stamp(name) for name in tracked}

    def removed(self) -> dict[str, Entry]:
        return {name: Entry(SUBMODULE, None) for name in self._present if not is_folder(self._files, name)}

    def edited(self) -> list[str]:
        """The files that changed, and the submodules that were written into though not checked out."""
        changed = [name for name, stamp in self._stamps.items() if self._stamp(name) != stamp]
        changed += [name for name in self._empty if self._has_files(name) and not self._stamp(f"{name}/.git")]
        gone = tuple(f"{name}/" for name in self.removed())
        return [name for name in changed if not name.startswith(gone)]

    def _has_files(self, name: str) -> bool:
        return is_folder(self._files, name) and any((self._files / name).iterdir())

    def _stamp(self, name: str) -> tuple[int, int] | None:
        found = plain_stat(self._files, name)
        return found and ((0, 0) if S_ISDIR(found.st_mode) else (found.st_size, found.st_mtime_ns))
