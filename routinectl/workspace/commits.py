"""Find a commit, and read what it holds, without touching a working tree."""

import re
from dataclasses import dataclass
from io import BytesIO

from routinectl.errors import GitError, RoutineError
from routinectl.git import Git

SUBMODULE = "160000"
_FILES = ("100644", "100755")
_LINK = "120000"
_FULL_ID = re.compile(r"[0-9a-f]{40}")


@dataclass(frozen=True)
class Entry:
    mode: str
    id: str


def find_commit(git: Git, remote: str | None, ref: str) -> str:
    """The commit that `ref` names here, or else on the remote. A fetch adds objects, and moves no ref."""
    moves_unseen = ref.startswith("refs/pull/") and remote
    if not moves_unseen and (found := _local(git, ref)):
        return found
    hint = "Name a branch, a tag or a whole commit id."
    if not remote:
        raise RoutineError(f"This repository has no commit named {ref!r}.", hint)
    wanted = ref if _FULL_ID.fullmatch(ref) else _remote(git, remote, ref)
    if wanted and not _local(git, wanted):
        quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        try:
            git("fetch", *quietly, "--", remote, wanted)
        except GitError as error:
            raise RoutineError(f"Can't fetch {ref}: {error.message}", "Was it force-pushed away?") from error
    if wanted and (found := _local(git, wanted)):
        return found
    raise RoutineError(f"Neither this repository nor its remote has a commit named {ref!r}.", hint)


def files_at(git: Git, commit: str, *paths: str) -> dict[str, bytes]:
    """The files at or under `paths`, as committed. A link to a file of the same commit gives that file."""
    found = entries(git, commit, *paths) if paths else {}
    wanted = {name: entry.id for name, entry in found.items() if entry.mode in _FILES}
    wanted |= {name: f"{commit}:{name}" for name, entry in found.items() if entry.mode == _LINK}
    wanted = {name: query for name, query in wanted.items() if "\n" not in query}
    queries = "".join(f"{query}\n" for query in wanted.values()).encode(errors="surrogateescape")
    answers = BytesIO(
        git.raw("cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks", stdin=queries)
    )
    files = {}
    for name in wanted:
        kind, _, size = answers.readline().rstrip().rpartition(b" ")
        content = answers.read(int(size) + 1)[:-1] if size.isdigit() else b""
        if kind == b"blob":
            files[name] = content
    return files


def entries(git: Git, tree: str, *paths: str) -> dict[str, Entry]:
    rows = (
        row.split("\t", 1) for row in names(git("ls-tree", "-r", "-z", "--full-tree", tree, "--", *paths))
    )
    return {name: Entry(about[:6], about.rpartition(" ")[2]) for about, name in rows}


def differences(git: Git, old: str, new: str) -> dict[str, Entry]:
    """Each path that differs, as it is in `new`. One that is gone has a mode and an id of zeros."""
    fields = names(git("diff-tree", "-r", "-z", "--no-renames", old, new))
    return {
        name: Entry(about.split()[1], about.split()[3])
        for about, name in zip(fields[::2], fields[1::2], strict=True)
    }


def names(output: str) -> list[str]:
    """Split what git prints under -z."""
    return output.split("\0")[:-1]


def _local(git: Git, ref: str) -> str | None:
    return git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")


def _remote(git: Git, remote: str, ref: str) -> str | None:
    spellings = (ref, f"refs/{ref}", f"refs/tags/{ref}", f"refs/heads/{ref}")
    rows = map(str.split, git("ls-remote", "--", remote, *spellings).splitlines())
    ids = {name: found for found, name in rows}
    return next((ids[name] for name in spellings if name in ids), None)
