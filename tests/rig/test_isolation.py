import socket

import pytest

from tests.rig.network import is_isolated
from tests.rig.tools import need


def test_loopback_is_the_only_interface():
    if not is_isolated():
        pytest.skip("`unshare -rn` does not work here")
    assert [name for _, name in socket.if_nameindex()] == ["lo"]


def test_a_users_commands_inherit_nothing(user, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "from-the-machine")
    names = {line.partition("=")[0] for line in user.run("env").stdout.splitlines()}
    assert names == {"HOME", "LANG", "PATH"}


def test_npm_installs_a_tests_own_package(user, packages):
    packages.add_npm(
        "@acme/hello", {"cli.js": "#!/usr/bin/env node\nconsole.log('hi')"}, bin={"hi": "cli.js"}
    )
    user.run(need("npm"), "install", "--no-audit", "@acme/hello", env=packages.env, check=0)
    assert user.run("node_modules/.bin/hi").stdout == "hi\n"
