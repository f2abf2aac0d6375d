"""One folder that the agent works in. Call these only while no command is running."""

import re
from collections.abc import Collection
from pathlib import Path

from routinectl.redact import Redactor
from routinectl.trees import Entry, differences, names
from routinectl.workspace import change
from routinectl.workspace.change import Captured
from routinectl.workspace.snapshots import Snapshots, as_input, too_large
from routinectl.workspace.submodules import Submodules

LARGEST_CHANGE = 100_000_000  # GitHub takes no larger file
_NEEDED_FILTER = re.compile("lfs|crypt|sops")  # others only tidy a file, as nbstripout does
_MOVED_TOO = 10  # moved files add nothing to a change, but only reading them shows that


class Workspace:
    def __init__(
        self,
        path: Path,
        snapshots: Snapshots,
        start: str,
        base: str | None,
        in_submodules: Collection[str] = (),
    ) -> None:
        self.path = path  # as commands see it
        self.files = snapshots.files  # as the host sees it
        self.base = base  # None: what is written here stays here, and is never a change
        self._snapshots = snapshots
        self._store = snapshots.store
        self._start = start  # the tree that the agent was given, with all that `setup` did
        self._captured = start
        self._submodules = Submodules(self.files, snapshots.submodules, in_submodules)
        self.faults: list[str] = []  # why the last capture must not be published as it is

    def changed_paths(self) -> list[str]:
        return sorted(self._edits(self._snapshot(LARGEST_CHANGE)))

    def capture(self, bundle: Path, message: str, limit: int = LARGEST_CHANGE) -> Captured | None:
        """Write the agent's change to `bundle`, as one commit on the base. No change, no bundle."""
        bundle.unlink(missing_ok=True)
        if not self.base:
            return None
        self._captured = self._snapshot(limit)
        self.faults = [
            f"{name} belongs to a submodule, and edits there can't be published."
            for name in self._submodules.edited()[:3]
        ]
        captured = self._commit(self.base, self._edits(self._captured), message, limit)
        if captured:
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
        return self._submodules.removed() | differences(self._store, self._start, tree)

    def _commit(self, base: str, edits: dict[str, Entry], message: str, limit: int) -> Captured | None:
        tree = change.apply(self._store, base, edits) if edits else None
        if not tree or not (paths := tuple(differences(self._store, base, tree))):
            return None
        text = message.replace("\0", "").encode(errors="replace")
        commit = self._store("commit-tree", tree, "-p", base, stdin=text)
        sizes = change.new_sizes(self._store, base, commit)
        filtered = self._filtered(base, [name for name, size in sizes.items() if size])
        for name, driver in filtered.items():
            fault = f"{name} needs git's `{driver}` filter, which is never run on an agent's files."
            self.faults += [fault] * (fault not in self.faults)
        # The rest of the work is kept, but not in the clear what git would have encrypted.
        if sealed := {name for name, driver in filtered.items() if "lfs" not in driver}:
            return self._commit(base, {name: edits[name] for name in edits.keys() - sealed}, message, limit)
        if sum(sizes.values()) > limit:
            raise too_large(sizes, limit)
        return Captured(base, commit, tree, paths, sum(sizes.values()))

    def _filtered(self, base: str, written: Collection[str]) -> dict[str, str]:
        """The files that git would store encrypted or as a pointer, with their filters."""
        fields = names(self._snapshots.git("check-attr", "-z", "--stdin", "filter", stdin=as_input(written)))
        drivers = zip(fields[::3], fields[2::3], strict=True)
        found = {name: driver for name, driver in drivers if driver not in ("unspecified", "unset")}
        unpacked = differences(self._store, base, self._start) if found else {}
        return {name: found[name] for name in found if name in unpacked or _NEEDED_FILTER.search(found[name])}
