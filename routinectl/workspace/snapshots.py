"""Record a folder as a git tree, and put it back, trusting nothing in the folder.

`git add` would make a nested repository a dangling submodule, and run git inside a real one, under the
agent's configuration. So the index here never holds a submodule, and files are named one by one.
"""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from routinectl.errors import RoutineError
from routinectl.git import Git
from routinectl.trees import Entry, names
from routinectl.workspace.files import plain_stat, read_file

_LARGEST_INDEX = 200_000_000
_GONE = f"0 {'0' * 40}"
_EMPTY_FILE = Entry("100644", "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391")


def as_input(rows: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{row}\0" for row in rows))


def put_in_index(git: Git, entries: Mapping[str, Entry]) -> None:
    rows = (
        f"{mode} {blob}\t{name}" if blob else f"{_GONE}\t{name}" for name, (mode, blob) in entries.items()
    )
    git("update-index", "-z", "--index-info", stdin=as_input(rows))


class Snapshots:
    def __init__(self, store: Git, folder: Path, files: Path, prefix: tuple[str, ...] = ()) -> None:
        """`folder` is the path under `prefix`, and `files` the same folder for this process."""
        self.store = store
        self.files = files
        self.index = store.path / "index"
        self.git = replace(store, path=folder, prefix=prefix).with_env(
            GIT_DIR=str(store.path), GIT_WORK_TREE=str(folder)
        )
        self.submodules: list[str] = []
        self.nested: list[str] = []  # the repositories that were found in the folder, submodules aside

    def begin(self, commit: str, index: Path) -> None:
        """Start from `commit`. With the checkout's own `index`, unchanged files need not be read."""
        if index.exists():
            shutil.copy2(index, self.index)
            listed = self.store.maybe("ls-files", "-z", "-v")
            # An entry marked skip-worktree or assume-unchanged would hide the agent's edit.
            if listed is None or not all(row.startswith("H ") for row in names(listed)):
                self.index.unlink()
        self.git("read-tree", "--reset", commit)

    def leave_out(self, submodules: Iterable[str]) -> None:
        self.submodules = list(submodules)
        self._update("--force-remove", self.submodules)

    def take(self, also: Iterable[str] = (), limit: int | None = None) -> str:
        """The tree of all that is not ignored, and of `also`. `limit` bounds the bytes that are read."""
        self.git.run("update-index", "-q", "--refresh")
        touched = names(self.git("diff-files", "--name-only", "-z"))
        self._update("--force-remove", [name for name in touched if self._size(name) is None])
        inside_submodule = tuple(f"{name}/" for name in self.submodules)
        sizes = {
            name: size
            for name in {*touched, *self._untracked(), *also}
            if not f"{name}/".startswith(inside_submodule) and (size := self._size(name)) is not None
        }
        if limit is not None and sum(sizes.values()) > limit:
            raise too_large(sizes, limit)
        self._update("--add", sizes)
        return self.git("write-tree")

    def put_back(self, tree: str) -> None:
        """From the last snapshot to `tree`. Ignored files stay."""
        self.git("read-tree", "--reset", "-u", tree)

    def added_by_agent(self) -> set[str]:
        """The names that only the agent's index lists, which is how `git add --force` shows."""
        index = read_file(self.files, ".git/index", _LARGEST_INDEX)
        if not index:
            return set()
        copy = self.store.path / "agent-index"
        copy.write_bytes(index)
        theirs = self.store.with_env(GIT_INDEX_FILE=str(copy)).maybe("ls-files", "-z") or ""
        return set(names(theirs)) - set(names(self.store("ls-files", "-z")))

    def remove_pipes(self) -> None:
        """Git would wait for ever on a named pipe that is called .gitignore or HEAD."""
        subprocess.run(["find", self.files, "-type", "p", "-delete"], capture_output=True)

    def _untracked(self) -> list[str]:
        # Git lists a nested repository as one folder, unless the index has something in it.
        entered: list[str] = []
        while True:
            found = names(self.git("ls-files", "-z", "--others", "--exclude-standard"))
            closed = {name[:-1] for name in found if name.endswith("/")} - {*self.submodules, *entered}
            if not closed:
                break
            entered += closed
            put_in_index(self.git, {f"{name}/.routinectl": _EMPTY_FILE for name in closed})
        markers = [f"{name}/.routinectl" for name in entered]
        self._update("--force-remove", markers)
        self.nested += entered
        return found

    def _size(self, name: str) -> int | None:
        """None unless git can store it."""
        found = plain_stat(self.files, name)
        return (
            found.st_size if found and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)) else None
        )

    def _update(self, action: str, paths: Iterable[str]) -> None:
        if listed := as_input(sorted(paths)):
            self.git("update-index", action, "--replace", "-z", "--stdin", stdin=listed)


def too_large(sizes: Mapping[str, int], limit: int) -> RoutineError:
    largest = ", ".join(sorted(sizes, key=lambda name: -sizes[name])[:3])
    return RoutineError(
        f"The change is {sum(sizes.values()):,} bytes, over the limit of {limit:,}. Largest: {largest}.",
        "Add build products to .gitignore, or keep them with `outputs.files`.",
    )
