"""Users' regular expressions and globs, compiled once."""

from collections.abc import Callable
from functools import cache

from routinectl.errors import ConfigError


@cache
def regex(pattern: str) -> Callable[[str], bool]:
    """Tests a whole text, across lines. RE2 takes linear time, whatever a stranger writes."""
    import re2

    options = re2.Options()
    options.dot_nl = True
    options.log_errors = False
    try:
        compiled = re2.compile(pattern.encode(errors="replace"), options)
    except re2.error as error:
        said = error.args[0].decode(errors="replace")
        hint = "The syntax is RE2's, which has no lookaround or backreferences. For any text, write .*"
        raise ConfigError(f"This is not a regular expression: {said}.", hint) from error
    return lambda text: compiled.fullmatch(text.encode(errors="replace")) is not None


@cache
def globs(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Tests a path or a branch: some glob fits, and none that starts with `!`."""
    from wcmatch import glob
    from wcmatch._wcparse import PatternLimitException

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.NEGATE | glob.FORCEUNIX
    try:
        return glob.compile(patterns, flags=flags).match
    except PatternLimitException as error:
        raise ConfigError(
            "These globs expand to over 1,000 patterns.", "Use * in place of braces."
        ) from error
