"""The state branch as files: fetch its tip, read a few of them, push a commit on top."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from io import BytesIO
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp

from routinectl.errors import GitError
from routinectl.git import BOT_EMAIL, BOT_NAME, Git
from routinectl.github.client import GitHub
from routinectl.github.push import push

BRANCH = "routines-state"
_REF = f"refs/heads/{BRANCH}"
# Outlives the branch, which tells a deleted ledger from one that never was.
_USED_REF = "refs/routines/used"
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--filter=blob:none")


class Branch:
    """Works in a scratch repository that holds only what was asked for."""

    def __init__(self, url: str, scratch: Path, github: GitHub | None) -> None:
        self._url = url
        self._scratch = scratch
        self._github = github

    @cached_property
    def _git(self) -> Git:
        self._scratch.mkdir(parents=True, exist_ok=True)
        git = Git(self._scratch, self._github.git_config if self._github else {})
        git("init", "--quiet", "--bare", "--template=")
        git("config", "remote.origin.url", self._url)
        return git.with_config({"fetch.negotiationAlgorithm": "noop", "core.fsync": "none"})

    def fetch(self, depth: int = 1) -> str | None:
        """The newest commit, or None when there is no branch."""
        try:
            self._git(*_FETCH, f"--depth={depth}", "origin", f"+{_REF}:refs/tip")
        except GitError as error:
            if "couldn't find remote ref" in error.message:
                return None
            raise
        return self._git("rev-parse", "refs/tip")

    def was_deleted(self) -> bool:
        # One listing shows both refs at the same moment.
        refs = self._git("ls-remote", "origin", _REF, _USED_REF).split()
        return _USED_REF in refs and _REF not in refs

    def mark_used(self, commit: str) -> None:
        self._git.run("push", "--quiet", "--no-thin", "origin", f"+{commit}:{_USED_REF}")

    def ancestors(self, commit: str) -> list[str]:
        return self._git("rev-list", "--first-parent", commit).split()

    def files(self, commit: str, path: str) -> dict[str, str]:
        """Path -> blob id, for the file or folder at `path`."""
        rows = (row.split(None, 3) for row in self._git("ls-tree", "-r", commit, path).splitlines())
        return {name: blob for _, kind, blob, name in rows if kind == "blob"}

    def read(self, commit: str, path: str) -> bytes | None:
        blob = self.files(commit, path).get(path)
        return self._git.raw("cat-file", "blob", blob) if blob else None

    def read_blobs(self, blobs: Sequence[str]) -> Iterator[bytes]:
        """Many files, in two requests rather than one each."""
        wanted = "".join(f"{blob}\n" for blob in blobs).encode()
        self._git(*_FETCH, "--stdin", "origin", stdin=wanted)
        stream = BytesIO(self._git.raw("cat-file", "--batch", stdin=wanted))
        while header := stream.readline():
            yield stream.read(int(header.split()[2]) + 1)[:-1]

    def push(self, parent: str | None, files: Mapping[str, bytes], message: str) -> str:
        """Commit `files` on `parent`, and push unless the branch has moved from there."""
        script = [f"commit refs/next\ncommitter {BOT_NAME} <{BOT_EMAIL}> now\n".encode()]
        script.append(_data(message.encode(errors="replace")))
        if parent:
            script.append(f"from {parent}\n".encode())
        for path, content in files.items():
            script += [f"M 100644 inline {path}\n".encode(), _data(content)]
        self._git("fast-import", "--quiet", "--force", "--date-format=now", stdin=b"".join(script))
        return push(self._git, "origin", self._git("rev-parse", "refs/next"), BRANCH, parent, self._github)


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def create_local(path: Path) -> str:
    """The address of a bare repository that can stand where GitHub does. Safe when processes race."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = Git(Path(mkdtemp(dir=path.parent)))
        draft("init", "--quiet", "--bare", "--template=", f"--initial-branch={BRANCH}")
        draft("config", "uploadpack.allowFilter", "true")
        draft("config", "uploadpack.allowAnySHA1InWant", "true")
        try:
            draft.path.rename(path)
        except OSError:  # another process got there first
            rmtree(draft.path)
    return path.as_uri()
