"""The git data API: blobs, trees, commits and refs."""

from base64 import b64decode, encodebytes

from .. import render
from ..rules import objection
from ..state import NO_COMMIT, Refusal, found


def existing(call, sha, kind):
    if call.repo.git.resolve(sha, kind) != sha:
        raise Refusal(422, f"{sha} is not a valid {kind}")
    return sha


def create_blob(call):
    content = call.body["content"]
    sha = call.repo.git.write_blob(b64decode(content) if call.body.get("encoding") == "base64" else content)
    return {"sha": sha, "url": f"{call.repo.api_url}/git/blobs/{sha}"}


def blob(call, sha):
    data = call.repo.git.object("blob", found(call.repo.git.resolve(sha, "blob")))
    return {"sha": sha, "size": len(data), "encoding": "base64", "content": encodebytes(data).decode()}


def create_tree(call):
    git, base, entries = call.repo.git, call.body.get("base_tree"), {}
    if not call.body["tree"] or (base and not git.resolve(base, "tree")):
        raise Refusal(422, "Invalid tree info")
    present = git.entries(base) if base else {}
    for entry in call.body["tree"]:
        path, mode = entry["path"], entry.get("mode")
        if not mode or ("sha" in entry) == ("content" in entry):
            raise Refusal(422, "Must supply tree.mode, and either tree.sha or tree.content")
        if ".git" in path.lower().split("/") or {"", ".", ".."} & set(path.split("/")):
            raise Refusal(422, "tree.path contains a malformed path component")
        under = [name for name in present if name == path or name.startswith(f"{path}/")]
        entries |= {name: None for name in under if name not in entries}
        if "content" in entry:
            entries[path] = (mode, git.write_blob(entry["content"]))
        elif entry["sha"] is None:
            if not under:
                raise Refusal(422, "GitRPC::BadObjectState")
        elif mode == "040000":
            inner = git.entries(existing(call, entry["sha"], "tree")).items()
            entries |= {f"{path}/{name}": (its_mode, sha) for name, (its_mode, _, sha) in inner}
        else:
            entries[path] = (mode, entry["sha"] if mode == "160000" else existing(call, entry["sha"], "blob"))
    return tree(call, git.write_tree(base, entries))


def tree(call, name):
    sha = found(call.repo.git.resolve(name, "tree"))
    entries = call.repo.git.entries(sha, recursive=False)
    if call.param("recursive"):
        entries |= call.repo.git.entries(sha)
    rows = [
        {"path": path, "mode": mode, "type": kind, "sha": at} for path, (mode, kind, at) in entries.items()
    ]
    return {"sha": sha, "tree": rows, "url": f"{call.repo.api_url}/git/trees/{sha}"}


def create_commit(call):
    body, repo = call.body, call.repo
    author = repo.identity(call.by) | body.get("author", {})
    signed = call.token.is_bot and not body.keys() & {"author", "committer", "signature"}
    parents = [existing(call, parent, "commit") for parent in body.get("parents", [])]
    content, committer = existing(call, body["tree"], "tree"), author | body.get("committer", {})
    return commit(call, repo.git.write_commit(content, parents, body["message"], author, committer, signed))


def commit(call, sha):
    return render.git_commit(call.repo, found(call.repo.git.resolve(sha)))


def show_ref(repo, name, sha):
    target = {"type": "commit", "sha": sha, "url": f"{repo.api_url}/git/commits/{sha}"}
    return {"ref": name, "url": f"{repo.api_url}/git/{name}", "object": target}


def ref(call, name):
    return show_ref(call.repo, f"refs/{name}", found(call.repo.git.refs().get(f"refs/{name}")))


def matching_refs(call, start):
    refs = call.repo.git.refs().items()
    return [show_ref(call.repo, name, sha) for name, sha in refs if name.startswith(f"refs/{start}")]


def move(call, name, old, new):
    if problem := objection(call.repo, call.token, name, old, new):
        raise Refusal(problem.status, f"{problem.reason}\n\n{problem.details}".strip())
    if call.repo.git("update-ref", name, new, old, check=False) is None:
        raise Refusal(422, "Reference update failed")
    call.repo.ref_moved(name, old, new, call.by)
    return show_ref(call.repo, name, new)


def current(call, name):
    if not (sha := call.repo.git.refs().get(f"refs/{name}")):
        raise Refusal(422, "Reference does not exist")
    return sha


def create_ref(call):
    name = call.body["ref"]
    if not name.startswith("refs/") or name.count("/") < 2:
        raise Refusal(422, f"{name} is not a valid ref name.")
    if name in call.repo.git.refs():
        raise Refusal(422, "Reference already exists")
    return move(call, name, NO_COMMIT, existing(call, call.body["sha"], "commit"))


def update_ref(call, name):
    old, new = current(call, name), existing(call, call.body["sha"], "commit")
    if not call.body.get("force") and not call.repo.git.is_ancestor(old, new):
        raise Refusal(422, "Update is not a fast forward")
    return move(call, f"refs/{name}", old, new)


def delete_ref(call, name):
    move(call, f"refs/{name}", current(call, name), NO_COMMIT)
