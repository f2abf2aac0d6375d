import pytest

from routinectl.add.splice import splice
from routinectl.config.document import parse

NEW = "  new:\n    prompt: Hi\n"
INLINE = "new: {prompt: Hi}"
# «» is what gets added, and ⟦⟧ what makes way for it.
SHAPES = [
    f"routines:\n«{NEW}»",
    f"routines:⟦ {{}}⟧ # none yet\n«{NEW}»version: 1\n",
    f"routines:⟦ ~⟧\n  # soon\n«{NEW}»",
    f"# é😀\nroutines:\n  a: {{prompt: é😀}} # x\n    # more on a\n«\n{NEW}»\n# On caps\ncaps: {{}}\n",
    f"routines:\n  a:\n    prompt: |\n      x\n      # text\n«\n{NEW}»\nversion: 1\n",
    f"routines:\n  a:\n    prompt: |+\n      x\n\n\n«{NEW}»version: 1\n",
    f"---\nx-a: &a {{prompt: x}}\nroutines:\n  a: *a\n«\n{NEW}»...\n",
    f"routines:\n  a:\n    prompt: x\n    triggers:\n«\n{NEW}»",
    f"routines:\n  a:\n    prompt: x«\n\n{NEW}»",
    f"routines: {{a: {{prompt: x}}«, {INLINE}»}} # c\n",
    f"routines: {{\n  a: {{prompt: x}}«,» # one, two\n«  {INLINE}\n»}}\n",
    f"routines: {{\n  a: {{prompt: x}},\n«  {INLINE},\n»}}\n",
    f'{{"routines": {{«{INLINE}»}}, "version": 1}}\n',
    f'{{"routines": ⟦null⟧«{{{INLINE}}}»}}\n',
    f"x-all: &all {{a: {{prompt: x}}}}\nroutines: «{{<<: »*all«, {INLINE}}}»\n",
]


def without(text, marks):
    """Drop what lies between `marks`, and the other marks."""
    first, *rest = text.split(marks[0])
    return (first + "".join(part.split(marks[1])[1] for part in rest)).translate(
        dict.fromkeys(map(ord, "«»⟦⟧"))
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_all_else_stays_as_typed(shape):
    for text in (shape, "\ufeff" + shape.replace("\n", "\r\n")):
        assert splice(without(text, "«»"), "new", {"prompt": "Hi"}) == without(text, "⟦⟧")


def test_it_indents_as_the_file_does():
    before = "routines:\n    a:\n        prompt: x\n        triggers:\n        - api: true\n"
    after = splice(before, "b", {"prompt": "1\n2\n", "triggers": [{"issues": "opened", "from": "anyone"}]})
    assert after.removeprefix(before).splitlines() == [
        "",
        "    b:",
        "        prompt: |",
        "            1",
        "            2",
        "        triggers:",
        "        - issues: opened",
        "          from: anyone",
    ]


@pytest.mark.parametrize("source", ["routines:\n\n# end\n", "routines: {a: {prompt: x}}"])
def test_text_stays_text(source):
    texts = ["true", "1.20", "null", "", " a ", "*a", "a: b", "fix #12", "a, b]", "'\"\\", "${{ x }}", "- a"]
    texts += [
        "a\nsecrets: [X]",
        " a\nb",
        "a\n\n",
        "a\r\nb",
        "a\n\tb \nc",
        "---\n...\n",
        "\n",
        "\x1b\x85\u2028😀",
    ]
    for text in texts:
        routine = {"prompt": text, "triggers": [{"comment": [text]}]}
        assert parse(splice(source, "123", routine).encode())[0]["routines"]["123"] == routine
