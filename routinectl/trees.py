"""What a git tree holds, and how two differ."""

from typing import NamedTuple

from routinectl.git import Git

SYMLINK = "120000"
SUBMODULE = "160000"


class Entry(NamedTuple):
    mode: str  # for a deleted file, the one that it had
    id: str | None  # None: deleted


def entries(git: Git, tree: str) -> dict[str, Entry]:
    rows = (row.split("\t", 1) for row in names(git("ls-tree", "-r", "-z", "--full-tree", tree)))
    return {name: Entry(about[:6], about.rpartition(" ")[2]) for about, name in rows}


def differences(git: Git, *revisions: str) -> dict[str, Entry]:
    """Between two trees, or of one commit from its parent. A rename is a deletion and a new file."""
    fields = names(git("diff-tree", "-r", "-z", "--root", "--no-commit-id", "--no-renames", *revisions))
    rows = zip(fields[1::2], (about.lstrip(":").split() for about in fields[::2]), strict=True)
    return {
        path: Entry(old_mode, None) if status == "D" else Entry(mode, new_id)
        for path, (old_mode, mode, _, new_id, status) in rows
    }


def names(output: str) -> list[str]:
    """Split what git prints under -z."""
    return output.split("\0")[:-1]
