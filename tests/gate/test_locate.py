"""Finding the repository, its API and a token. Nothing is sent."""

import pytest

from routinectl.errors import RoutineError
from routinectl.github.locate import connect, repository_of


@pytest.mark.parametrize(
    ("remote", "name"),
    [
        ("git@github.com:acme/widgets.git", "acme/widgets"),
        ("https://github.com/acme/widgets/", "acme/widgets"),
        ("https://git.example/acme/widgets.git", None),
        ("https://[bad/acme/widgets.git", None),
    ],
)
def test_remotes(remote, name):
    assert repository_of(remote, {}) == name


@pytest.mark.parametrize(
    ("host", "api", "token"),
    [
        ("github.com", "https://api.github.com", "cloud"),
        ("acme.ghe.com", "https://api.acme.ghe.com", "cloud"),
        ("git.example", "https://git.example/api/v3", "server"),
        ("https://git.example/", "https://git.example/api/v3", "server"),
    ],
)
def test_each_host_has_its_api_and_its_token(host, api, token):
    github = connect("acme/widgets", {"GH_HOST": host, "GH_TOKEN": "cloud", "GH_ENTERPRISE_TOKEN": "server"})

    assert (github.api_url, github.token) == (api, token)


@pytest.mark.parametrize("token", ["abc\ndef", "\u201cabc\u201d"])
def test_a_badly_pasted_token_is_refused_and_not_shown(token):
    with pytest.raises(RoutineError, match="no token has") as raised:
        connect("acme/widgets", {"GH_TOKEN": token})

    assert "abc" not in str(raised.value)
