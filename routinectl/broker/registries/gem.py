"""RubyGems, and Bundler's mirrors."""

import json

from routinectl.broker.registries.common import Answer, Manager, Program, urls_in


def _ask(gem: Program) -> Answer:
    sources = urls_in(gem("sources", "--list"))
    # For the built-in source, both tools read the index from this subdomain.
    indexes = [
        url.replace("://", "://index.") for url in sources if url.startswith("https") and url.count(".") == 1
    ]
    return Answer([*sources, *indexes], home_files={".gemrc": f":sources: {json.dumps(sources)}\n"})


GEM = Manager(
    ("gem",), "gem", r"BUNDLE_MIRROR__\w+", ("$GEMRC", "$HOME/.gemrc", "$XDG_CONFIG_HOME/gem/gemrc"), _ask
)
