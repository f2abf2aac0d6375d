"""Tells GraphQL that only reads from GraphQL that may write."""

import re

_TOKEN = re.compile(
    r'''
    (?P<ignored> [ \t\r\n,\ufeff]+ | \#[^\r\n]* )
    | """[^"\\]*"""  # parsers disagree on quotes and escapes in a block string, so it may hold neither
    | "(?!"") (?: [^"\\\x00-\x1f] | \\["\\/bfnrtu] )* "
    | [A-Za-z_][A-Za-z0-9_]* | -?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?
    | \.\.\. | [!$&():=@\[\]{|}]
    ''',
    re.VERBOSE,
)
_CLOSERS = {"{": "}", "(": ")", "[": "]"}


def only_queries(document: str) -> str:
    """The document, respelled so that GitHub must see the same tokens. ValueError unless it only reads."""
    tokens: list[str] = []
    expected: list[str] = []
    position = 0
    while position < len(document):
        if not (found := _TOKEN.match(document, position)):
            raise ValueError(f"can't read the query at character {position}; pass text as a variable")
        position, token = found.end(), found[0]
        if found["ignored"]:
            continue
        if not expected:
            starts_definition = not tokens or tokens[-1] == "}"
            is_read = not starts_definition or token in ("{", "query", "fragment")
            if not is_read or token.lower() in ("mutation", "subscription"):
                raise ValueError("only queries are allowed")
        if token in _CLOSERS:
            expected.append(_CLOSERS[token])
        elif token in _CLOSERS.values() and (not expected or expected.pop() != token):
            raise ValueError("the query's brackets do not match")
        tokens.append(token)
    if expected or not tokens:
        raise ValueError("the query is incomplete")
    return " ".join(tokens)
