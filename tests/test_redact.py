import textwrap
from base64 import b64encode, encodebytes
from urllib.parse import quote

import pytest

from routinectl.log import Log
from routinectl.redact import Redactor

SECRET = "made/up+" + "".join(f"{number:x}z" for number in range(100, 130))
redact = Redactor({"TOKEN": SECRET})


@pytest.mark.parametrize("form", [SECRET, quote(SECRET, safe=""), b64encode(SECRET[:96].encode()).decode()])
def test_only_the_secret_is_hidden(form):
    assert Redactor({"A": SECRET, "B": SECRET[:96]})(f"one\n\x1b[1m{form}\ntwo") == "one\n\x1b[1m***\ntwo"


@pytest.mark.parametrize("before", ["", "a", "ab", "a longer start, with TOKEN="])
def test_base64_that_is_wrapped_is_found(before):
    wrapped = encodebytes(f"{before}{SECRET}".encode())
    assert redact.find(wrapped) == "TOKEN"
    assert len(redact(wrapped.decode())) < len(before) * 4 / 3 + 10


@pytest.mark.parametrize("width", [64, 76])
def test_base64_is_hidden_a_line_at_a_time(width):
    first, second, *_ = textwrap.wrap(b64encode(SECRET.encode()).decode(), width)
    assert (redact(first), redact(second).startswith("***")) == ("***", True)


@pytest.mark.parametrize("start", range(20, 40))
def test_a_secret_that_starts_in_the_middle_of_a_base64_line_is_hidden(start):
    lines = encodebytes(f"{'x' * start}{SECRET}\nOTHER={'y' * 150}".encode()).decode().split()
    hidden = [redact(line) for line in lines]
    assert (hidden[0], "***" in hidden[1], hidden[-2]) == ("***", True, lines[-2])


def test_colours_inside_a_secret_do_not_get_it_into_the_log(capsys):
    Log(redact).info("TOKEN=" + SECRET.replace("up", "\x1b[01;31m\x1b[Kup\x1b[m\x1b[K"))
    assert capsys.readouterr().err == "TOKEN=***\n"


def test_a_key_file_is_hidden_whole_and_by_line():
    key = f"-----BEGIN KEY-----\n{'a' * 64}\n{'b' * 64}\n-----END KEY-----"
    hide = Redactor({"KEY": key})
    assert (hide(key), hide(f"  {'b' * 64}"), hide.find(key.encode())) == ("***", "  ***", "KEY")


def test_a_log_line_is_shown_in_the_order_that_it_has(capsys):
    Log().info("rm \u202etxt.harmless")
    assert capsys.readouterr().err == "rm txt.harmless\n"
