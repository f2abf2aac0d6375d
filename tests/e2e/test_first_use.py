"""A stranger's first hour: install, `init`, a pull request, `fire`."""

import shutil
import sys

import pytest

from tests.rig.model import Shell, report
from tests.rig.tools import ROOT, need
from tests.rig.user import ROUTINECTL, User

pytestmark = [pytest.mark.slow, pytest.mark.afresh]


@pytest.fixture
def source(tmp_path):
    """This project's working tree, committed to a repository of its own."""
    copy = User(tmp_path / "source")
    for name in ("routinectl", "schema"):
        shutil.copytree(ROOT / name, copy.path / name, symlinks=True)
    copy.commit({name: (ROOT / name).read_bytes() for name in ("pyproject.toml", "README.md", ".gitignore")})
    return copy


def from_a_wheel(source, pip):
    pip("wheel", "--no-deps", "--wheel-dir", source.home, source.path)
    pip("install", *source.home.glob("*.whl"))


def from_a_git_url(source, pip):
    pip("install", f"git+{source.path.as_uri()}")


@pytest.mark.parametrize("install", [from_a_wheel, from_a_git_url])
def test_from_installing_to_a_pull_request(install, source, packages, user, repo, actions, claude):
    actions.warm = False
    need("wheels")
    programs = user.home / "venv/bin"
    user.run(sys.executable, "-m", "venv", "--without-pip", programs.parent, check=0)
    pip = (sys.executable, "-m", "pip", "--python", programs / "python")
    install(source, lambda *arguments: user.run(*pip, *arguments, env=packages.env, check=0))
    shutil.rmtree(source.path)
    user.program = programs / "routinectl"

    user.routinectl("init", check=0)
    starter = user.read("routines.yaml")
    user.write(
        {"routines.yaml": starter.replace("model: sonnet", f'model: sonnet, base_url: "{claude.url}"')}
    )
    user.run(ROUTINECTL, "lint", check=0)  # the files are the same as from an editable install
    user.commit()
    user.push()
    claude.script(Shell("echo 'Edited by the agent.' >> README.md"), report("done", "Extended the README."))
    with actions.in_background():
        fired = user.routinectl("fire", "check-readme", "--text", "Mind the typos.", "--wait", check=0)

    result = actions.results[-1]
    assert result.conclusions == {"gate": "success", "agent": "success", "publish": "success"}
    assert all(job.summary for job in result.jobs.values())
    address = f"{repo.html_url}/actions/runs/{result.run.id}"
    assert address in fired.output
    assert "Mind the typos." in claude.prompt

    (pull,) = repo.pulls
    assert repo.read("README.md", pull.head) == "# acme/widgets\nEdited by the agent.\n"
    assert "Extended the README." in pull.body
    assert address in pull.body
    (record,) = user.routinectl("runs", "--json", check=0).json()
    assert (record["status"], record["branch"]) == ("done", pull.head)
    assert record["usd"] > 0
