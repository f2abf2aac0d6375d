"""What differs between two trees, in the terms of GitHub's API for trees."""

from typing import NamedTuple

from routinectl.git import Git

SYMLINK = "120000"
SUBMODULE = "160000"


class Difference(NamedTuple):
    path: str
    mode: str  # for a deleted file, the one that it had
    id: str | None  # None: deleted


def differences(git: Git, *revisions: str) -> list[Difference]:
    """Between two trees, or of one commit from its parent. A rename is a deletion and a new file."""
    fields = git("diff-tree", "-r", "-z", "--root", "--no-commit-id", "--no-renames", *revisions).split("\0")
    rows = zip((details.lstrip(":").split() for details in fields[:-1:2]), fields[1::2], strict=True)
    return [
        Difference(path, old_mode, None) if status == "D" else Difference(path, mode, new_id)
        for (old_mode, mode, _, new_id, status), path in rows
    ]
