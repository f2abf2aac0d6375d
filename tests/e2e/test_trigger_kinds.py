"""Each kind of trigger under act. Repository events are GitHub's own examples, pointed at real commits."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.rig.github import MAINTAINER
from tests.rig.tools import need

pytestmark = pytest.mark.slow

# It says which commit it was given, and whether the event's text reached it.
AGENT = """
    #!/bin/sh
    if grep -q 'WORDS [$](touch pwned)'; then text=text; else text=none; fi
    printf '{"outcome": "nothing_to_do", "summary": "%s %s"}' "$(cat which)" "$text" > "$ROUTINE_REPORT"
    """
WORDS = "WORDS $(touch pwned) ${{ github.token }}"
TICK = "routinectl-tick.yml"


@pytest.fixture
def listen(deploy, repo, actions):
    need("bwrap")

    def listen(trigger):
        agent = "{engine: command, run: ./agent.sh}"
        routine = f"{{prompt: Look., agent: {agent}, outputs: {{}}, triggers: [{trigger}]}}"
        deploy(f"routines:\n  look: {routine}\n", {"agent.sh": AGENT, "which": "default"})
        actions.drain()

    return listen


def example(event, action=None):
    (hook,) = (hook for hook in json.loads(need("webhooks").read_text()) if hook["name"] == event)
    return next(each for each in hook["examples"] if each.get("action") == action and not each.get("deleted"))


def outcome(user, actions):
    assert [result.conclusion for result in actions.drain() if "look" in result.run.path] == ["success"]
    (record,) = user.routinectl("runs", "--json", check=0).json()
    assert record["status"] == "nothing_to_do", record
    return record["source"], record["summary"]


def test_pull_request(listen, user, repo, actions):
    listen("{pull_request: opened, where: {is_draft: false, paths: [which]}}")
    repo.drop("pull_request")
    pull, payload = repo.open_pull({"which": "head"}), example("pull_request", "opened")
    payload["pull_request"] |= {"number": pull.number, "body": WORDS}
    payload["pull_request"]["head"] |= {"sha": pull.head_sha, "ref": pull.head}
    repo.deliver("pull_request", payload | sent(repo), MAINTAINER, "refs/pull/1/merge", pull.merge_sha, pull)
    assert outcome(user, actions) == ("event", "head text")


def sent(repo):
    return {key: repo.events[-1].payload[key] for key in ("repository", "sender")}


def test_issues(listen, user, repo, actions):
    listen("{issues: labeled, from: anyone, where: {label: bug}}")
    repo.open_issue()
    payload = example("issues", "labeled")
    payload["issue"]["body"] = WORDS
    repo.emit("issues", payload, "stranger")
    assert outcome(user, actions) == ("event", "default text")


def test_comment(listen, user, repo, actions):
    listen("comment: /look")
    repo.comment(repo.open_issue(), "No command here.")
    assert [result.conclusion for result in actions.drain()] == ["skipped"]
    payload = example("issue_comment", "created")
    payload["comment"]["body"] = f"/look {WORDS}"
    repo.emit("issue_comment", payload, MAINTAINER)
    assert outcome(user, actions) == ("event", "default text")


def test_release(listen, user, repo, actions):
    listen("release: published")
    tagged, payload = repo.commit({"which": "tagged"}), example("release", "published")
    tag = f"refs/tags/{payload['release']['tag_name']}"
    repo.git("update-ref", tag, tagged)
    repo.commit({"which": "later"})
    payload["release"]["body"] = WORDS
    repo.emit("release", payload, MAINTAINER, tag, tagged)
    assert outcome(user, actions) == ("event", "tagged text")


def test_workflow_run(listen, user, repo, actions):
    listen("{workflow_run: CI, where: {conclusion: failure}}")
    built, payload = repo.commit({"which": "built"}, branch="topic"), example("workflow_run", "completed")
    payload["workflow"]["name"] = "CI"
    run = payload["workflow_run"]
    run |= {
        "name": "CI",
        "conclusion": "failure",
        "head_sha": built,
        "head_branch": "topic",
        "pull_requests": [],
    }
    run |= dict.fromkeys(("actor", "triggering_actor"), sent(repo)["sender"])
    run["head_commit"]["message"] = WORDS
    repo.emit("workflow_run", payload, MAINTAINER)
    assert outcome(user, actions) == ("event", "built text")


def test_push(listen, user, repo, actions):
    listen("push: 'release/*'")
    repo.drop("push")
    pushed, ref = repo.commit({"which": "pushed"}, branch="release/1"), "refs/heads/release/1"
    payload = example("push") | {"ref": ref, "after": pushed}
    payload["head_commit"] = {**(payload["head_commit"] or {}), "id": pushed, "message": WORDS}
    repo.emit("push", payload, MAINTAINER, ref, pushed)
    assert outcome(user, actions) == ("event", "pushed text")


@pytest.mark.parametrize("trigger", ["schedule: hourly", "at: '{:%Y-%m-%d %H:%M}'"])
def test_timers(listen, user, repo, actions, trigger):
    listen(trigger.format(datetime.now(UTC) + timedelta(minutes=1)))
    repo.schedule("routine-look.yml")
    assert outcome(user, actions) == ("schedule", "default none")


def test_api(listen, user, repo, actions):
    listen("api: true")
    repo.dispatch("routine-look", {"text": WORDS})
    assert outcome(user, actions) == ("api", "default text")


def test_a_forks_pull_request_is_started_by_tick(listen, user, repo, actions):
    listen("{pull_request: opened, from: anyone}")
    repo.schedule(TICK)
    actions.drain()
    repo.open_pull({"which": "fork"}, body=WORDS, fork=True, by="stranger")
    assert [result.conclusion for result in actions.drain() if "look" in result.run.path] == ["skipped"]
    repo.schedule(TICK)
    assert outcome(user, actions) == ("event", "fork text")
    repo.schedule(TICK)
    assert [result.conclusion for result in actions.drain()] == ["success"]
