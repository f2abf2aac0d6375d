"""A job's `services`. There is no Docker, so the image postgres:* is a real PostgreSQL process."""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

from tests.rig.tools import need

# PostgreSQL refuses to run as root, which the tests are in their namespace.
NOT_ROOT = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def spare_port():
    """One that stays free: below those that the kernel gives out, and in a range for this worker alone."""
    first = 20_000 + 20 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    for port in range(first, first + 20):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError(f"the ports from {first} on are in use")


@contextmanager
def service(definition, folder):
    assert definition["image"].partition(":")[0] == "postgres", f"no stand-in for {definition['image']}"
    env = definition.get("env", {})
    (mapping,) = definition["ports"]
    port, _, inside = str(mapping).partition(":")
    assert inside == "5432", "map the service's port as PORT:5432"
    user, password = env.get("POSTGRES_USER", "postgres"), env.get("POSTGRES_PASSWORD")
    trusted = env.get("POSTGRES_HOST_AUTH_METHOD") == "trust"
    assert password or trusted, "the postgres image does not start without POSTGRES_PASSWORD"

    folder.mkdir(parents=True)
    (folder / "password").write_text(f"{password}\n")
    data = ["-D", folder / "data"]
    quiet = {"env": {"PATH": "/usr/bin:/bin"}, "stdout": subprocess.DEVNULL, "text": True}
    login = ["-U", user, "--pwfile", folder / "password", "-A", "trust" if trusted else "scram-sha-256"]
    subprocess.run([*NOT_ROOT, need("initdb"), *data, *login, "--no-sync", "-E", "UTF8"], check=True, **quiet)
    postgres = [*NOT_ROOT, need("postgres")]
    if (database := env.get("POSTGRES_DB", user)) != "postgres":
        create = f'CREATE DATABASE "{database}"'
        subprocess.run([*postgres, "--single", "-F", *data, "postgres"], input=create, check=True, **quiet)
    listen = ["-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
    with subprocess.Popen([*postgres, *data, *listen], stderr=subprocess.PIPE, **quiet) as server:
        try:
            assert any("ready to accept connections" in line for line in server.stderr), "no PostgreSQL"
            yield
        finally:
            server.send_signal(signal.SIGQUIT)
