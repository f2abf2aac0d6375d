"""Move one branch of a remote, only from where it was last seen."""

from routinectl.git import Git
from routinectl.github.client import GitHub


def push(git: Git, url: str, commit: str, branch: str, seen: str | None, github: GitHub | None) -> str:
    """Set `branch` to `commit` if it is still at `seen` (None: absent). Returns the commit now there.

    Raises GitError or GitHubError; the branch may have moved all the same, so look before trying again.
    """
    ref = f"refs/heads/{branch}"
    # A thin pack would make a partial clone download the blobs that it leaves out.
    git("push", "--quiet", "--no-thin", f"--force-with-lease={ref}:{seen or ''}", url, f"{commit}:{ref}")
    return commit
