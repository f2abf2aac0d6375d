"""A bare git repository on disk, read and written with plumbing commands."""

import os
import subprocess
import tempfile
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_LITERAL_PATHSPECS": "1"}
CONFIG = """\
[core]
  bare = true
  fsync = none
[user]
  name = GitHub
  email = noreply@github.invalid
[http]
  receivepack = true
[receive]
  autogc = false
  fsckObjects = true
[uploadpack]
  allowFilter = true
  allowReachableSHA1InWant = true
[uploadpackfilter]
  allow = false
[uploadpackfilter "blob:none"]
  allow = true
[uploadpackfilter "blob:limit"]
  allow = true
[uploadpackfilter "tree"]
  allow = true
  maxDepth = 0
"""
SIGNATURE = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n stand-in\n -----END PGP SIGNATURE-----\n"
CHANGES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}


class Store:
    def __init__(self, path, default_branch):
        self.path = Path(path)
        for folder in ("objects", "refs"):
            (self.path / folder).mkdir(parents=True)
        (self.path / "HEAD").write_text(f"ref: refs/heads/{default_branch}\n")
        (self.path / "config").write_text(CONFIG)
        self.object = cache(self._object)

    def process(self, *args, stdin=b"", **variables):
        environment = {**ENVIRONMENT, "GIT_DIR": str(self.path), **variables}
        return subprocess.run(["git", *args], input=stdin, capture_output=True, env=environment)

    def run(self, *args, check=True, **options):
        done = self.process(*args, **options)
        if done.returncode and check:
            raise RuntimeError(f"git {args}: {done.stderr.decode()}")
        return None if done.returncode else done.stdout

    def __call__(self, *args, **options):
        """Run git; with check=False a failure gives None."""
        output = self.run(*args, **options)
        return None if output is None else output.decode(errors="replace").removesuffix("\n")

    def _object(self, kind, sha):
        return self.run("cat-file", kind, sha)

    def resolve(self, name, kind="commit"):
        return self("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{{kind}}}", check=False)

    def refs(self, prefix="refs/"):
        lines = self("for-each-ref", "--format=%(refname) %(objectname)", prefix).splitlines()
        return dict(line.split() for line in lines)

    def is_ancestor(self, older, newer):
        return self("merge-base", "--is-ancestor", older, newer, check=False) is not None

    def entries(self, tree, *paths, recursive=True):
        """{path: (mode, type, sha)}"""
        rows = self("ls-tree", "-z", *(["-r"] if recursive else []), tree, *paths).split("\0")[:-1]
        return {path: tuple(facts.split()) for facts, path in (row.split("\t", 1) for row in rows)}

    def write_blob(self, content):
        data = content.encode() if isinstance(content, str) else content
        return self("hash-object", "-w", "--stdin", stdin=data)

    def write_tree(self, base, entries):
        """`base` with {path: (mode, sha)} laid over it; None removes a path."""
        with tempfile.TemporaryDirectory(dir=self.path) as scratch:
            index = {"GIT_INDEX_FILE": f"{scratch}/index"}
            if base:
                self("read-tree", base, **index)
            rows = [f"{' '.join(entry or ('0', '0' * 40))}\t{path}\0" for path, entry in entries.items()]
            self("update-index", "-z", "--index-info", stdin="".join(rows).encode(), **index)
            return self("write-tree", **index)

    def write_commit(self, tree, parents, message, author, committer, signed):
        """`author` and `committer` hold name, email and date, as in the REST API."""
        text = f"tree {tree}\n" + "".join(f"parent {parent}\n" for parent in parents)
        for role, who in (("author", author), ("committer", committer)):
            seconds = int(datetime.fromisoformat(who["date"]).timestamp())
            text += f"{role} {who['name']} <{who['email']}> {seconds} +0000\n"
        text += f"{SIGNATURE if signed else ''}\n{message}"
        return self("hash-object", "-t", "commit", "-w", "--stdin", stdin=text.encode())

    def read_commit(self, sha):
        head, _, message = self.object("commit", sha).decode(errors="replace").partition("\n\n")
        commit = {"message": message.rstrip("\n"), "parents": [], "signed": False}
        for key, _, value in (line.partition(" ") for line in head.splitlines()):
            if key == "tree":
                commit["tree"] = value
            elif key == "parent":
                commit["parents"].append(value)
            elif key == "gpgsig":
                commit["signed"] = True
            elif key in ("author", "committer"):
                who, seconds, _ = value.rsplit(" ", 2)
                name, _, email = who.removesuffix(">").partition(" <")
                commit[key] = {"name": name, "email": email, "date": stamp(int(seconds))}
        return commit

    def merged_tree(self, ours, theirs):
        return self("merge-tree", "--write-tree", ours, theirs, check=False)

    def diff(self, *commits):
        """The changed files between two commits, or in one, as the REST API lists them."""
        command = ("diff-tree", "-r", "-M", "--root", "--no-commit-id")
        fields = iter(self(*command, "-z", "--raw", *commits).split("\0")[:-1])
        files = []
        for facts in fields:
            *_, old_sha, sha, letter = facts.split()
            file = {"status": CHANGES[letter[0]], "sha": old_sha if letter == "D" else sha}
            if letter[0] == "R":
                file["previous_filename"] = next(fields)
            file["filename"] = next(fields)
            paths = {file["filename"], file.get("previous_filename", file["filename"])}
            _, mark, hunks = self(*command, "-p", *commits, "--", *paths).partition("\n@@")
            added, deleted = hunks.count("\n+"), hunks.count("\n-")
            file |= {"additions": added, "deletions": deleted, "changes": added + deleted}
            files.append(file | ({"patch": f"@@{hunks}"} if mark else {}))
        return files


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
