"""What differs in a job: generated workflows, run by act."""

import json

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def deploy(repo, routines, user):
    def deploy(script, files=None, **keys):
        routines.command(script, files, **keys)
        user.routinectl("compile", check=0)
        user.commit()
        user.push()

    return deploy


def commenting(words):
    report = {"outcome": "done", "summary": "Looked.", "comments": [{"body": "%s"}]}
    return f"""printf '{json.dumps(report)}' "{words}" > "$ROUTINE_REPORT"\n"""


@pytest.mark.parametrize("sandbox", [True, False])
def test_forks_commit_in_a_public_repository(deploy, repo, actions, sandbox):
    repo.private = False
    repo.secrets["TOKEN"] = "canary-for-our-own-code"
    script = "#!/bin/sh\necho tool-output\n" + commenting("ours, on $(cat which), with [$TOKEN]")
    keys = {"triggers": [{"comment": "/look"}], "secrets": ["TOKEN"], "outputs": {"comment": {}}}
    deploy("./look.sh", {"look.sh": script, "which": "main"}, sandbox=sandbox, **keys)
    actions.drain()
    pull = repo.open_pull({"look.sh": "#!/bin/sh\nexit 9\n", "which": "the fork"}, fork=True, by="stranger")
    actions.drain()
    repo.comment(pull, "/look")
    result = actions.run_next()

    assert result.conclusion == "success"
    assert any("ours, on the fork, with []" in comment.body for comment in pull.comments)
    assert "tool-output" not in result.log
    assert "so the agent got no `secrets`" in result.jobs["agent"].summary
    assert [list(artifact.files) for artifact in repo.artifacts] == [["result.json"]]


def test_failed_workflows_log_is_in_the_prompt(deploy, repo, actions, github):
    job = {"runs-on": "ubuntu-24.04", "steps": [{"run": "false"}]}
    ci = json.dumps({"name": "CI", "on": "workflow_dispatch", "jobs": {"test": job}})
    deploy("cat > prompt", {".github/workflows/ci.yml": ci}, triggers=[{"workflow_run": ["CI"]}])
    actions.drain()
    repo.dispatch_workflow("ci.yml")
    run = github.next_run()
    lines = ["early"] + ["filler"] * 500 + ["assert 1 == 2", "##[error]Exit 1", "clean-up"]
    repo.add_job(run, "test", "failure", "".join(f"2027-01-02T10:00:00.0000000Z {line}\n" for line in lines))
    repo.add_job(run, "docs", "success", "all well")
    repo.finish(run, "failure")

    assert actions.run_next().conclusion == "success"
    prompt = repo.read("prompt", repo.pulls[0].head)
    assert "== test ==\nfiller\n" in prompt
    assert "\nassert 1 == 2\n##[error]Exit 1\n</routine-context>" in prompt
    assert "early" not in prompt
    assert "all well" not in prompt
