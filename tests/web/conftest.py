import pytest

from tests.gate.conftest import direct, live  # noqa: F401
from tests.web.serving import Server


@pytest.fixture
def serve(user):
    """Starts `routinectl serve` with the options given."""
    servers = []

    def serve(*options):
        servers.append(Server(user, *options))
        return servers[-1]

    yield serve
    for server in servers:
        server.kill()
    for server in servers[-1:]:
        print(server.log)
        assert "Traceback (most recent call last)" not in server.log
