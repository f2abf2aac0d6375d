"""RubyGems, and Bundler's mirrors."""

import re

from routinectl.broker.registries.common import Answer, Manager, Program, urls_in


def _ask(gem: Program) -> Answer:
    sources = urls_in(gem("sources", "--list"))
    # For the built-in source, both tools read the index from this subdomain.
    bare = filter(re.compile(r"https://\w+\.\w+/?").fullmatch, sources)
    urls = [*sources, *(url.replace("://", "://index.") for url in bare)]
    return Answer(urls, home_files={".gemrc": ":sources:\n" + "".join(f"- {url}\n" for url in sources)})


GEM = Manager(
    ("gem",), "gem", r"BUNDLE_MIRROR__\w+", ("$GEMRC", "$HOME/.gemrc", "$XDG_CONFIG_HOME/gem/gemrc"), _ask
)
