"""`init` and `lint`, as a user runs them."""

import pytest

from routinectl.cli import COMMANDS

pytestmark = pytest.mark.afresh

TYPO = "routines:\n  a:\n    prompt: Go.\n    verfy: make\n"


def contents(user):
    return {path: path.read_bytes() for path in user.path.rglob("*") if path.is_file()}


def test_init_leaves_a_valid_repository_that_spends_nothing_unasked(user):
    user.write({"my docs/note.md": "x"})
    said = user.routinectl("init", cwd="my docs", check=0).stdout
    assert "gh secret set ANTHROPIC_API_KEY" in said and "create and approve pull requests" in said
    assert (user.path / user.read("routines.yaml").splitlines()[0].partition("$schema=")[2]).is_file()
    assert "cron" not in user.read(".github/workflows/routine-check-readme.yml")
    assert user.routinectl("lint", cwd="my docs", check=0).stdout == "routines.yaml is valid: 1 routine.\n"


def test_init_overwrites_nothing(user):
    user.write({"routines.yaml": TYPO})
    before = contents(user)
    assert "already there" in user.routinectl("init", check=0).stdout
    assert contents(user) == before


def test_init_keeps_a_workflow_that_it_did_not_write(user):
    user.write({".github/workflows/routinectl-lint.yml": "name: mine\n"})
    assert "routinectl-lint.yml" in user.routinectl("init", check=1).stderr
    assert user.read(".github/workflows/routinectl-lint.yml") == "name: mine\n"


def test_lint_fails_on_stale_files_unless_given_a_file(user):
    user.routinectl("init", check=0)
    user.write({"routines.yaml": user.read("routines.yaml").replace("# - release", "- release")})
    said = user.routinectl("lint", check=1).stdout
    assert "routine-check-readme.yml" in said and "routinectl compile" in said
    user.routinectl("lint", "routines.yaml", check=0)


def test_lint_speaks_text_json_and_annotations(user):
    user.write({"routines.yaml": TYPO})
    assert user.routinectl("lint", check=1).stdout == (
        "routines.yaml:4:5: error: Unknown key `verfy`.\n  Did you mean `verify`?\n1 error.\n"
    )
    assert user.routinectl("lint", "--json", check=1).json() == [
        {
            "file": "routines.yaml",
            "line": 4,
            "column": 5,
            "severity": "error",
            "path": ["routines", "a", "verfy"],
            "message": "Unknown key `verfy`.",
            "hint": "Did you mean `verify`?",
        }
    ]
    said = user.routinectl("lint", env={"GITHUB_ACTIONS": "true"}, check=1).stdout
    assert "::error file=routines.yaml,line=4,col=5::Unknown key `verfy`.%0ADid you mean `verify`?\n" in said


def test_a_key_is_never_a_log_command(user):
    user.write({"routines.yaml": 'routines: {}\n"a\\n::stop-commands::x": 1\n'})
    said = user.routinectl("lint", env={"GITHUB_ACTIONS": "true"}, check=1).stdout
    assert [line[:8] for line in said.splitlines() if line.startswith("::")] == ["::error "]


def test_warnings_do_not_fail(user):
    user.write({"my prompts/é.md": "Prüfe alles.\r\n".encode("utf-8-sig")})
    user.write({"other.yaml": "routines: {a: {prompt_file: my prompts/é.md, triggers: {api: true}}}"})
    said = user.routinectl("lint", "../other.yaml", cwd="my prompts", check=0).stdout
    assert said.endswith("../other.yaml is valid: 1 routine, 1 warning.\n")


def test_a_file_that_is_not_there(user):
    assert "routinectl init" in user.routinectl("lint", check=1).stdout
    assert "gone.yaml:1:1: error" in user.routinectl("lint", "gone.yaml", check=1).stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_can_be_imported_first(user, command):
    assert "Usage:" in user.routinectl(command, "--help", check=0).stdout


def test_compile_warns_of_a_prompt_that_a_comment_cuts_short(user):
    user.write({"routines.yaml": "routines:\n  a:\n    prompt: Fix issue #12 today\n"})
    said = user.routinectl("compile", check=0).stdout
    assert "routines.yaml:3:22: warning: YAML takes #12 as the start of a comment" in said
    assert "created .github/workflows/routine-a.yml" in said
