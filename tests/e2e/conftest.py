import textwrap

import pytest

from tests.rig.tools import need


@pytest.fixture
def deploy(user, repo):
    """Compile a config and push it to the default branch, with any other files."""

    def deploy(config, files=None):
        user.write({"routines.yaml": "version: 1\n" + textwrap.dedent(config), **(files or {})})
        user.routinectl("compile", check=0)
        user.commit(message="Deploy routines")
        repo.drop("push")  # spares the tick that it would start
        user.push()

    return deploy


@pytest.fixture
def claude(repo, model):
    """The model, with its key among the repository's secrets."""
    need("claude")
    need("bwrap")
    repo.secrets["ANTHROPIC_API_KEY"] = model.key
    return model
