"""From each trigger to a pull request: the generated workflow, act, and the real Claude Code CLI."""

import pytest

from tests.rig.model import Shell, report

pytestmark = pytest.mark.slow


@pytest.fixture
def notes(deploy, claude):
    deploy(f"""
        routines:
          notes:
            prompt: Keep NOTES.md current.
            done_when: NOTES.md lists every file.
            agent: {{base_url: "{claude.url}"}}
            triggers:
              - schedule: "7 * * * *"
              - pull_request: opened
              - release: published
        """)
    claude.script(
        Shell("git ls-files '*.txt' > NOTES.md; echo end >> NOTES.md"), report("done", "Listed the files.")
    )


def the_routines_run(actions):
    (result,) = (result for result in actions.drain() if result.run.path.endswith("routine-notes.yml"))
    assert result.conclusions == {"gate": "success", "agent": "success", "publish": "success"}
    return result


def assert_published(user, repo, source, text):
    (record,) = user.routinectl("runs", "--json", check=0).json()
    assert (record["routine"], record["source"], record["status"]) == ("notes", source, "done")
    (pull,) = repo.open_from(record["branch"])
    assert pull.head.startswith("claude/notes")
    assert [file["filename"] for file in pull.files] == ["NOTES.md"]
    assert repo.read("NOTES.md", pull.head) == text
    return pull


def test_a_schedule(notes, user, repo, actions, claude):
    repo.schedule("routine-notes.yml")
    (artifact,) = the_routines_run(actions).run.artifacts
    assert_published(user, repo, "schedule", "end\n")
    assert b"Listed the files." in artifact.files["transcript.jsonl"]
    assert "NOTES.md lists every file." in claude.prompt


def test_a_pull_request(notes, user, repo, actions, claude):
    repo.open_pull(
        {"proposed.txt": "new\n"}, title="Add a proposal", body="$(touch pwned) ${{ github.token }}"
    )
    the_routines_run(actions)
    assert_published(user, repo, "event", "proposed.txt\nend\n")
    payload = claude.prompt.rpartition("<routine-fire-payload")[2]
    assert "$(touch pwned) ${{ github.token }}" in payload


def test_a_release(notes, user, repo, actions, claude):
    repo.commit({"released.txt": "old\n"})
    repo.publish_release("v1.0.0", body="The first one.")
    repo.commit({"later.txt": "new\n"})
    the_routines_run(actions)
    assert_published(user, repo, "event", "released.txt\nend\n")
    assert "The first one." in claude.prompt
