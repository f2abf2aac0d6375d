import os
from concurrent.futures import ThreadPoolExecutor


def test_a_push_needs_contents_write_and_a_live_token(hub, app, clone):
    reader, writer = clone(contents="read"), clone(contents="write")
    reader.commit("a")
    assert "denied to github-actions[bot]" in reader.refusal("push")
    writer.commit("a", large := os.urandom(2_000_000).hex())
    writer.git("push")
    assert (app.read("a"), app.pushes, hub.pushes) == (large, 1, 1)
    hub.revoke(writer.path.name)
    assert "Authentication failed" in writer.refusal("fetch")
    assert "not found" in writer.refusal("fetch", app.url_with(hub.token(user="stranger")))


def test_only_githubs_filters_are_served_and_any_reachable_commit(app, clone):
    first = app.head()
    app.commit({"a": "1"})
    work = clone(contents="read")
    for allowed in ("blob:none", "blob:limit=1k", "tree:0"):
        clone(contents="read").git("fetch", f"--filter={allowed}", "origin", first)
    assert "tree filter allows max depth 0" in work.refusal("fetch", "--filter=tree:1", "origin", first)


def test_a_job_cannot_change_workflows(app, clone):
    work = clone(contents="write")
    work.commit(".github/workflows/ci.yml", "on: push\n")
    assert "refusing to allow a GitHub App to create or update workflow" in work.refusal("push")


def test_older_workflows_are_refused_only_when_switched_on(app, clone):
    app.commit({".github/workflows/ci.yml": "on: release\n"})
    work = clone(contents="write")
    app.commit({".github/workflows/ci.yml": "on: issues\n"})
    work.commit("a")
    work.git("push", "origin", "HEAD:refs/heads/first")
    app.refuse_older_workflows = True
    assert "ci.yml" in work.refusal("push", "origin", "HEAD:refs/heads/second")


def test_a_signature_rule_takes_only_commits_made_by_the_api_with_no_author(hub, app, api, clone):
    app.rulesets["**"] = ["required_signatures"]
    work = clone(contents="write")
    work.commit("a")
    assert "verified signatures" in work.refusal("push")
    job = hub.token(app, permissions={"contents": "write"})
    blob = api("POST", "git/blobs", {"content": "AAE=", "encoding": "base64"}, job).json()["sha"]
    entries = [
        {"path": "bin/x", "mode": "100755", "sha": blob},
        {"path": "README.md", "mode": "100644", "sha": None},
    ]
    tree = api("POST", "git/trees", {"base_tree": app.head(), "tree": entries}, job).json()["sha"]
    commit = {"message": "Swap", "tree": tree, "parents": [app.head()]}
    author = {"author": {"name": "Test", "email": "test@example.invalid"}}
    for body, status in ((commit | author, 422), (commit, 200)):
        sha = api("POST", "git/commits", body, job).json()["sha"]
        api("PATCH", "git/refs/heads/main", {"sha": sha}, job, status)
    assert app.files() == {"bin/x": b"\0\1"}
    work.git("fetch")
    work.git("fsck")


def test_of_fifty_pushes_at_once_to_one_branch_one_lands(app, clone):
    work = clone(contents="write")
    shas = [
        work.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", str(n)).stdout.strip() for n in range(50)
    ]
    with ThreadPoolExecutor(50) as pool:
        pushes = list(pool.map(lambda sha: work.git("push", "origin", f"{sha}:main", check=False), shas))
    assert [sha for sha, push in zip(shas, pushes, strict=True) if not push.returncode] == [app.head()]
    assert all("rejected]" in push.stderr for push in pushes if push.returncode)
    assert app.pushes == 1


def test_a_push_can_land_and_lose_its_reply(hub, app, clone):
    work = clone(contents="write")
    work.commit("a")
    hub.fail("POST", "git-receive-pack", status=502, after=True)
    assert "502" in work.refusal("push")
    assert app.read("a") == "new\n"
