"""The runner behaves as GitHub's does, shown on small workflows."""

import textwrap

import pytest

from tests.rig.actions.marketplace import ACTIONS
from tests.rig.actions.services import spare_port
from tests.rig.tools import need

pytestmark = pytest.mark.slow


def workflow(jobs, on="push"):
    for name, (commit, *_) in ACTIONS.items():
        jobs = jobs.replace(f"uses: {name}", f"uses: {name}@{commit}")
    text = f"on: {on}\njobs:\n" + textwrap.indent(textwrap.dedent(jobs), "  ")
    return {".github/workflows/trial.yml": text}


def printed(job, label):
    return next(line for line in job.log.splitlines() if line.startswith(f"{label}=")).partition("=")[2]


def test_each_job_has_its_own_machine_and_permissions(repo, actions, packages):
    packages.add_wheel("tiny", {"tiny.py": "print('tiny=imported')"})
    repo.secrets["KEY"], repo.variables["LEVEL"] = "made-up-key", "strict"
    commit = repo.commit(
        workflow("""
        first:
          runs-on: ubuntu-slim
          permissions: {contents: write}
          steps:
            - uses: actions/checkout
            - env: {KEY: "${{ secrets.KEY }}", TOKEN: "${{ github.token }}"}
              run: |
                git push -q origin HEAD:refs/heads/allowed
                touch left "$HOME/left" "$RUNNER_TEMP/left"
                pip install -q tiny && python3 -c 'import tiny'
                echo "where=$GITHUB_WORKFLOW_REF $GITHUB_SHA $GITHUB_RUN_ID ${{ vars.LEVEL }}"
                echo "secrets=$KEY $TOKEN" | tee "$GITHUB_STEP_SUMMARY"
        second:
          needs: first
          runs-on: ubuntu-24.04
          permissions: {contents: read}
          steps:
            - run: |
                echo "left=$(find . "$HOME" "$RUNNER_TEMP" -name left)"
                echo "installed=$(pip freeze)"
            - uses: actions/checkout
            - run: git push -q origin HEAD:refs/heads/refused
        """)
    )
    (result,) = actions.drain()
    first, second = result.jobs.values()
    assert result.conclusions == {"first": "success", "second": "failure"}
    assert set(repo.branches) == {"main", "allowed"}
    file = "acme/widgets/.github/workflows/trial.yml@refs/heads/main"
    assert printed(first, "where") == f"{file} {commit} {result.run.id} strict"
    assert printed(first, "tiny") == "imported"
    assert (printed(first, "secrets"), first.summary) == ("*** ***", "secrets=*** ***\n")
    assert (printed(second, "left"), printed(second, "installed")) == ("", "")
    assert (result.run.status, result.run.conclusion) == ("completed", "failure")


def test_a_forks_pull_request_gets_no_secrets_and_cannot_write(repo, actions):
    repo.secrets["KEY"] = "made-up-key"
    jobs = """
        only:
          runs-on: ubuntu-24.04
          permissions: write-all
          steps:
            - uses: actions/checkout
            - run: |
                echo "seen=$(cat new.txt)${{ secrets.KEY }}"
                git push -q origin HEAD:refs/heads/refused
        """
    repo.commit(workflow(jobs, on="pull_request"))
    repo.open_pull({"new.txt": "proposed"}, fork=True, by="outsider")
    result = actions.run_next()
    assert (result.conclusion, printed(result.jobs["only"], "seen")) == ("failure", "proposed")
    assert set(repo.branches) == {"main"}


def test_checkout_is_shallow_and_sparse_when_asked_and_refuses_unknown_inputs(repo, actions):
    jobs = """
        only:
          runs-on: ubuntu-24.04
          steps:
            - uses: actions/checkout
              with: {ref: main, sparse-checkout: kept, persist-credentials: false}
            - run: |
                echo "files=$(echo */*) $(git rev-list --count HEAD) $(git branch --show-current)"
                GIT_TERMINAL_PROMPT=0 git show HEAD:other/b || echo "blob=out of reach"
            - uses: actions/checkout
              with: {fetch-depth: 0, path: whole}
            - run: echo "commits=$(git -C whole rev-list --count HEAD)"
            - uses: actions/checkout
              with: {depth: 1}
        """
    repo.commit({"kept/a": "a", "other/b": "b", **workflow(jobs)})
    job = actions.run_next().jobs["only"]
    assert [printed(job, label) for label in ("files", "blob", "commits")] == [
        "kept/a 1 main",
        "out of reach",
        "2",
    ]
    assert job.conclusion == "failure"
    assert "has no input depth" in job.log


def test_rerunning_failed_jobs_carries_outputs_and_artifacts_over(repo, actions):
    jobs = """
        first:
          runs-on: ubuntu-24.04
          outputs: {attempt: "${{ steps.make.outputs.attempt }}"}
          steps:
            - id: make
              run: |
                mkdir out && echo "$GITHUB_RUN_ATTEMPT" | tee out/made out/.hidden && chmod +x out/made
                echo "attempt=$GITHUB_RUN_ATTEMPT" >> "$GITHUB_OUTPUT"
            - uses: actions/upload-artifact
              with: {name: result, path: out}
        second:
          needs: first
          runs-on: ubuntu-24.04
          steps:
            - uses: actions/download-artifact
              with: {name: result, path: in}
            - run: |
                echo "got=${{ needs.first.outputs.attempt }} $(cat in/made) ${{ github.run_attempt }}"
                test ! -x in/made && test "$GITHUB_RUN_ATTEMPT" != 1
        """
    repo.commit(workflow(jobs))
    run = actions.run_next().run
    assert run.conclusion == "failure"
    assert [(artifact.name, artifact.files) for artifact in run.artifacts] == [("result", {"made": b"1\n"})]

    repo.rerun(run, only_failed=True)
    assert printed(actions.run_next().jobs["second"], "got") == "1 1 2"
    assert run.conclusion == "success"

    repo.rerun(run)
    assert printed(actions.run_next().jobs["second"], "got") == "3 3 3"


def test_a_postgres_service_answers_on_its_mapped_port(repo, actions):
    port = spare_port()
    jobs = f"""
        only:
          runs-on: ubuntu-24.04
          services:
            db:
              image: postgres:18
              env: {{POSTGRES_PASSWORD: pw, POSTGRES_DB: app}}
              ports: ["{port}:5432"]
          steps:
            - run: {need("psql")} postgres://postgres:pw@localhost:{port}/app -Atc "select 'sum=' || 1 + 2"
        """
    with actions.in_background():
        repo.commit(workflow(jobs))
    assert printed(actions.results[0].jobs["only"], "sum") == "3"
