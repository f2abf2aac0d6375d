"""GitHub's two re-run buttons, after a job has failed."""

import pytest

from tests.rig.tools import need

pytestmark = pytest.mark.slow


def test_only_the_gate_lets_an_agent_start_and_a_failed_publish_needs_no_second_one(
    deploy, user, repo, actions
):
    need("bwrap")
    deploy("""
        routines:
          notes:
            prompt: Write notes.
            agent: {engine: command, run: echo notes > NOTES.md}
            setup: [{run: 'test "$GITHUB_RUN_ATTEMPT" != 1'}]
        """)

    def latest():
        return user.routinectl("runs", "--json", check=0).json()[0]

    user.routinectl("fire", "notes", "--manual", check=0)
    run = actions.run_next().run
    assert (run.conclusion, latest()["status"]) == ("failure", "failed")
    assert "setup" in latest()["reason"]

    repo.rerun(run, only_failed=True)
    replayed = actions.run_next()
    assert replayed.conclusions["agent"] == "failure"
    assert "Re-run all jobs" in replayed.jobs["agent"].log

    repo.actions_may_create_pulls = False
    repo.rerun(run)
    refused = actions.run_next()
    assert refused.conclusions == {"gate": "success", "agent": "success", "publish": "failure"}
    assert "Allow GitHub Actions to create" in refused.jobs["publish"].log

    repo.actions_may_create_pulls = True
    repo.rerun(run, only_failed=True)
    assert actions.run_next().conclusion == "success"
    (pull,) = repo.pulls
    assert repo.read("NOTES.md", pull.head) == "notes\n"
    assert latest()["status"] == "done"
