"""One folder that the agent works in. Call these only while no command is running."""

import re
from collections.abc import Collection
from pathlib import Path

from routinectl.errors import RoutineError
from routinectl.redact import Redactor
from routinectl.workspace import change
from routinectl.workspace.change import GONE, Captured
from routinectl.workspace.commits import Entry, differences, names
from routinectl.workspace.files import is_folder
from routinectl.workspace.snapshots import Snapshots, as_input, too_large

LARGEST_CHANGE = 100_000_000  # GitHub takes no larger file
_NEEDED_FILTER = re.compile("lfs|crypt|sops")  # others only tidy a file, as nbstripout does
_MOVED_TOO = 10  # moved files add nothing to a change, but only reading them shows that


class Workspace:
    def __init__(self, path: Path, snapshots: Snapshots, start: str, base: str | None) -> None:
        self.path = path  # as commands see it
        self.files = snapshots.files  # as the host sees it
        self.base = base  # None: what is written here stays here, and is never a change
        self._snapshots = snapshots
        self._store = snapshots.store
        self._start = start  # the tree that the agent was given, with all that `setup` did
        self._captured = start
        self._submodules = [name for name in snapshots.submodules if is_folder(self.files, name)]

    def changed_paths(self) -> list[str]:
        return sorted(self._edits(self._snapshot(LARGEST_CHANGE)))

    def capture(self, bundle: Path, message: str, limit: int = LARGEST_CHANGE) -> Captured | None:
        """Write the agent's change to `bundle`, as one commit on the base. No change, no bundle."""
        bundle.unlink(missing_ok=True)
        if not self.base:
            return None
        self._captured = self._snapshot(limit)
        edits = self._edits(self._captured)
        if not edits:
            return None
        tree = change.apply(self._store, self.base, edits)
        paths = tuple(differences(self._store, self.base, tree))
        if not paths:
            return None
        text = message.replace("\0", "").encode(errors="replace")
        commit = self._store("commit-tree", tree, "-p", self.base, stdin=text)
        sizes = change.new_sizes(self._store, self.base, commit)
        self._refuse_filtered(self.base, [name for name, size in sizes.items() if size])
        if sum(sizes.values()) > limit:
            raise too_large(sizes, limit)
        captured = Captured(self.base, commit, tree, paths, sum(sizes.values()))
        change.write_bundle(self._store, captured, bundle)
        return captured

    def find_secret(self, captured: Captured, redactor: Redactor) -> tuple[str, str] | None:
        """The name of a known secret in the change, and where it is."""
        return change.find_secret(self._store, captured, redactor)

    def restore(self) -> None:
        """Undo what was written since the last capture, as by `verify`. Ignored files stay."""
        if self.base:
            self._snapshots.remove_pipes()
            if self._snapshots.take() != self._captured:
                self._snapshots.put_back(self._captured)

    def _snapshot(self, limit: int) -> str:
        if not self.base:
            return self._snapshots.take()
        self._snapshots.remove_pipes()
        self._snapshots.git("read-tree", "--reset", self._start)  # a repair may have ignored a captured file
        return self._snapshots.take(self._snapshots.added_by_agent(), limit * _MOVED_TOO)

    def _edits(self, tree: str) -> dict[str, Entry]:
        removed = {name: GONE for name in self._submodules if not is_folder(self.files, name)}
        return removed | differences(self._store, self._start, tree)

    def _refuse_filtered(self, base: str, written: Collection[str]) -> None:
        """What git would store encrypted or as a pointer must not be committed as it stands."""
        fields = names(self._snapshots.git("check-attr", "-z", "--stdin", "filter", stdin=as_input(written)))
        drivers = zip(fields[::3], fields[2::3], strict=True)
        filtered = {name: driver for name, driver in drivers if driver not in ("unspecified", "unset")}
        unpacked = differences(self._store, base, self._start) if filtered else {}
        for name, driver in filtered.items():
            if name in unpacked or _NEEDED_FILTER.search(driver):
                raise RoutineError(
                    f"The agent wrote {name}, which git stores through the `{driver}` filter.",
                    "Filters are never run on the agent's files: have the prompt leave such files alone.",
                )
