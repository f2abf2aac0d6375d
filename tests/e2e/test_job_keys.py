"""The keys that shape the agent's job: `setup`, `services`, `env`, `secrets` and `transcript`."""

import pytest

from tests.rig.actions.services import spare_port
from tests.rig.model import Shell, report
from tests.rig.tools import need

pytestmark = pytest.mark.slow

SECRET = "made-up-sentry-token-71c3"


def fire(user, actions, name):
    user.routinectl("fire", name, "--manual", check=0)
    result = actions.drain()[-1]
    assert result.conclusions == {"gate": "success", "agent": "success", "publish": "success"}
    return result


def artifact_files(result):
    return {name: content for artifact in result.run.artifacts for name, content in artifact.files.items()}


def test_the_agent_has_what_its_routine_asks_for(deploy, user, repo, actions, packages, claude):
    port = spare_port()
    packages.add_wheel("tiny", {"tiny.py": "print('installed by setup')"})
    repo.private = False
    repo.secrets |= {"SENTRY_TOKEN": SECRET, "UNRELATED": "made-up-unrelated-secret"}
    deploy(
        f"""
        routines:
          probe:
            prompt: Look around.
            agent: {{base_url: "{claude.url}"}}
            setup:
              - run: pip install --quiet --target vendor tiny
            services:
              db:
                image: postgres:18
                env: {{POSTGRES_PASSWORD: throwaway}}
                ports: ["{port}:5432"]
            env: {{LEVEL: 1.20, ODD: "it's ${{{{ github.token }}}} $HOME"}}
            secrets: [SENTRY_TOKEN]
            transcript: true
        """,
        {
            ".gitignore": "vendor/\n",
            "probe.py": f"""
                import os, socket, sys
                sys.path.insert(0, "vendor")
                import tiny
                with socket.create_connection(("localhost", {port})) as db:
                    db.sendall(bytes.fromhex("0000000804d2162f"))  # PostgreSQL's "do you speak TLS?"
                    print(db.recv(1).decode())
                print(os.environ["LEVEL"], os.environ["ODD"], len(os.environ["SENTRY_TOKEN"]))
                print([name for name, value in os.environ.items() if "ghs_" in value or "unrelated" in value])
                """,
        },
    )
    claude.script(Shell("python3 probe.py > seen.txt 2>&1; echo $SENTRY_TOKEN"), report())

    result = fire(user, actions, "probe")

    (pull,) = repo.pulls
    assert [file["filename"] for file in pull.files] == ["seen.txt"]
    assert repo.read("seen.txt", pull.head).splitlines() == [
        "installed by setup",
        "N",
        f"1.20 it's ${{{{ github.token }}}} $HOME {len(SECRET)}",
        "[]",
    ]
    files = artifact_files(result)
    assert b"python3 probe.py" in files["transcript.jsonl"]
    for secret in (SECRET, claude.key):
        assert [name for name, content in files.items() if secret.encode() in content] == []


def test_a_public_repository_keeps_no_transcript_unless_asked(deploy, user, repo, actions):
    need("bwrap")
    repo.private = False
    deploy("routines: {talk: {prompt: Say something., agent: {engine: command, run: echo thinking aloud}}}")
    result = fire(user, actions, "talk")
    assert list(artifact_files(result)) == ["result.json"]
    assert "thinking aloud" not in result.jobs["agent"].log
