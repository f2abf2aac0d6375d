"""This repository's own routines, whose workflows run the source rather than an archive."""

import shutil

import pytest

from tests.rig.tools import ROOT, need


@pytest.mark.slow
def test_the_release_notes_workflow(user, repo, actions):
    need("bwrap")
    ignore = shutil.ignore_patterns("__pycache__")
    for name in ("routinectl", "schema", "scripts", ".github"):
        shutil.copytree(ROOT / name, user.path / name, symlinks=True, ignore=ignore)
    user.commit({"routines.yaml": (ROOT / "routines.yaml").read_bytes()}, "Add the source")
    repo.drop("push")
    user.push()
    user.routinectl("fire", "release-notes", "--manual", check=0)

    (result,) = actions.drain()

    assert result.conclusions == {"gate": "success", "agent": "success", "publish": "success"}
    assert "- Add the source (" in repo.read("RELEASE_NOTES.md", repo.pulls[0].head)
