from tests.rig.github import ACTIONS_BOT

FIRE = """\
run-name: fire ${{ inputs.id || github.event.client_payload.id || 'on time' }}
on:
  schedule: [{cron: "7 3 * * *"}]
  repository_dispatch: {types: [go]}
  workflow_dispatch:
    inputs: {id: {type: string}}
"""


def install(repo, **workflows):
    repo.commit({f".github/workflows/{name}.yml": text for name, text in workflows.items()})


def test_dispatches_and_schedules_queue_titled_runs(app, api):
    install(app, fire=FIRE)
    path = "actions/workflows/fire.yml"
    api("POST", "dispatches", {"event_type": "other"}, status=204)
    api("POST", "dispatches", {"event_type": "go", "client_payload": {"id": "a"}}, status=204)
    api("POST", "dispatches", {"event_type": "go", "client_payload": {"id": "x" * 65536}}, status=422)
    api("POST", f"{path}/dispatches", {"ref": "main", "inputs": {"unknown": "1"}}, status=422)
    api("POST", f"{path}/dispatches", {"ref": "nowhere"}, status=422)
    details = api(
        "POST", f"{path}/dispatches", {"ref": "main", "inputs": {"id": "b"}, "return_run_details": True}
    )
    app.schedule("fire.yml")
    assert [run.display_title for run in app.runs] == ["fire a", "fire b", "fire on time"]
    found = api("GET", f"{path}/runs?event=workflow_dispatch&status=queued&created=>=2020-01-01").json()
    assert [run["id"] for run in found["workflow_runs"]] == [details.json()["workflow_run_id"]]
    assert api("GET", "actions/runs?created=<2020-01-01T00:00:00Z").json()["total_count"] == 0


def test_a_disabled_workflow_or_a_dropped_delivery_starts_nothing(app, api):
    install(app, fire=FIRE)
    app.workflow_states["fire.yml"] = "disabled_inactivity"
    app.schedule("fire.yml")
    api("PUT", "actions/workflows/fire.yml/enable", status=204)
    app.drop("repository_dispatch")
    app.dispatch("go", {"id": "lost"})
    app.dispatch("go", {"id": "kept"})
    assert [run.display_title for run in app.runs] == ["fire kept"]


def test_a_pull_request_runs_its_own_workflow_unless_it_conflicts(app):
    install(app, ci="on: {pull_request: {branches: [main]}}", target="on: pull_request_target")
    pull = app.open_pull({".github/workflows/ci.yml": "name: Edited\non: pull_request", "a": "1"}, fork=True)
    own, target = app.runs
    assert (own.name, own.ref, own.sha, own.from_fork) == (
        "Edited",
        "refs/pull/1/merge",
        pull.merge_sha,
        True,
    )
    assert (target.sha, target.from_fork, list(app.branches)) == (app.head(), False, ["main"])
    app.commit({"a": "2"})
    app.push_to_pull(pull, {"b": "1"})
    assert [run.event for run in app.runs[2:]] == ["pull_request_target"]
    assert app.read("b", "refs/pull/1/head") == "1"


def test_types_and_branches_filter_events(app):
    install(
        app,
        merged="on: {pull_request: {types: [closed], branches: ['release/**']}}",
        up="on: {push: {tags: v*}}",
    )
    app.commit({"a": "1"}, branch="release/1/x")
    app.merge(app.open_pull({"b": "1"}))
    app.merge(app.open_pull({"c": "1"}, base="release/1/x"))
    app.publish_release("v1")
    assert [run.ref for run in app.runs] == ["refs/heads/release/1/x", "refs/tags/v1"]
    assert app.runs[0].payload["pull_request"]["merged"]


def test_a_jobs_actions_start_only_dispatches_and_pull_request_runs_that_wait(hub, app):
    install(app, all="on: [issues, issue_comment, pull_request, repository_dispatch, release]")
    app.comment(app.open_issue(by=ACTIONS_BOT), "Hello", by=ACTIONS_BOT)
    app.open_pull({"a": "1"}, by=ACTIONS_BOT)
    app.dispatch("go", by=ACTIONS_BOT)
    assert [run.conclusion for run in app.runs] == ["action_required", None]
    assert (hub.next_run().event, hub.next_run()) == ("repository_dispatch", None)


def test_a_run_is_run_again_only_once_it_has_ended(hub, app, api):
    install(app, ci="name: CI\non: workflow_dispatch", after="on: {workflow_run: {workflows: [CI]}}")
    app.dispatch_workflow("ci.yml", by="writer")
    run = hub.next_run()
    api("POST", f"actions/runs/{run.id}/rerun", status=403)
    app.finish(run, "failure")
    assert app.runs[1].payload["workflow_run"]["conclusion"] == "failure"
    api("POST", f"actions/runs/{run.id}/rerun-failed-jobs", status=201)
    assert hub.next_run() is run
    assert (run.attempt, run.only_failed, run.actor, run.triggering_actor) == (
        2,
        True,
        "writer",
        "maintainer",
    )
