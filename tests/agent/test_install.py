import json

import pytest

from tests.rig.model import report

pytestmark = pytest.mark.slow


def test_runs_that_race_install_the_pinned_cli_once(routines, user, model, packages):
    routines.engine("gemini")
    (routines.bin / "gemini").unlink()
    assert user.run("sh", "-c", "command -v gemini").returncode, "this test needs a PATH without gemini"
    model.every_run(report("nothing_to_do"))
    racing = [user.start("run", "job", "--json", "--subject", name, env=packages.env) for name in "ab"]
    outputs = [process.communicate(timeout=170) for process in racing]
    assert [json.loads(out)["status"] for out, _ in outputs] == ["nothing_to_do"] * 2, outputs
    assert sum("Installing the pinned gemini" in log for _, log in outputs) == 1
