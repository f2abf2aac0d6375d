"""Isolation from the network, and the fixtures that docs/testing.md describes."""

import os

import pytest

pytest.register_assert_rewrite("tests.rig")

from tests.rig import network  # noqa: E402
from tests.rig.packages import Packages  # noqa: E402
from tests.rig.user import User  # noqa: E402


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    if network.is_isolated():
        network.start_loopback()
    elif network.can_isolate():
        # Give back the real stdin, stdout and stderr, or the new process would inherit pytest's captures.
        config.pluginmanager.getplugin("capturemanager").stop_global_capturing()
        network.restart_isolated()


def _no_skips_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"CI=true allows no skips. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skips_in_ci((yield))


@pytest.fixture
def user(tmp_path_factory):
    """An empty git repository with no remote, and a shell in it."""
    return User(tmp_path_factory.mktemp("user"))


@pytest.fixture
def packages(tmp_path_factory):
    with Packages(tmp_path_factory.mktemp("packages")) as server:
        yield server
