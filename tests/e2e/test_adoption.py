"""A pull request runs its own workflow files, before the default branch knows what they name."""

import pytest

pytestmark = pytest.mark.slow

ROUTINE = """
  {}:
    prompt: Review it.
    agent: {{engine: command, run: "true"}}
    triggers: [{{pull_request: opened}}]
"""


def propose(user, repo, branch, *names):
    user.git("checkout", "-q", "-b", branch)
    user.write({"routines.yaml": "version: 1\nroutines:" + "".join(map(ROUTINE.format, names))})
    user.routinectl("compile", check=0)
    user.commit()
    user.push()
    return repo.open_pull(head=branch)


def conclusions(results):
    return {
        result.run.path.rpartition("/")[2]: result.conclusion
        for result in results
        if result.run.event != "push"
    }


def test_the_pull_request_that_adds_routinectl_is_not_red(user, repo, actions):
    propose(user, repo, "adopt", "first")
    ran = conclusions(actions.drain())
    assert ran == {"routine-first.yml": "success", "routinectl-lint.yml": "success"}
    assert set(repo.branches) == {"main", "adopt"}


def test_the_pull_request_that_adds_a_routine_is_not_red(deploy, user, repo, actions):
    deploy("routines: {old: {prompt: Wait.}}")
    propose(user, repo, "add", "second")
    ran = conclusions(actions.drain())
    assert ran == {"routine-second.yml": "success", "routinectl-lint.yml": "success"}
    assert user.routinectl("runs", "--json", check=0).json() == []


def test_a_pull_request_that_forgets_to_compile_is_red(deploy, repo, actions):
    deploy("routines: {old: {prompt: Wait.}}")
    repo.open_pull({"routines.yaml": repo.read("routines.yaml").replace("old", "new")})
    result = actions.drain()[-1]
    assert result.conclusion == "failure"
    assert "routinectl compile" in result.log
