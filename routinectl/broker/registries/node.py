"""npm, pnpm and yarn."""

import json
import re

from routinectl.broker.registries.common import Answer, Manager, Program, urls_in


def _ask_npm(npm: Program) -> Answer:
    settings = json.loads(npm("config", "list", "--json"))
    chosen = {
        key: str(value) for key, value in settings.items() if re.fullmatch(r"(@[^:\s]+:)?registry", key)
    }
    # A file, because shells drop variables with a scope's "@" in their name.
    text = "".join(f"{key}={value}\n" for key, value in chosen.items())
    return Answer(urls_in(text), home_files={".npmrc": text})


def _ask_yarn(yarn: Program) -> Answer:
    # Yarn 1, then its successors.
    for file, key, line in (
        (".yarnrc", "registry", '{} "{}"\n'),
        (".yarnrc.yml", "npmRegistryServer", '{}: "{}"\n'),
    ):
        if urls := urls_in(yarn("config", "get", key))[:1]:
            return Answer(urls, home_files={file: line.format(key, *urls)})
    return Answer()


NPM = Manager(
    ("npm",),
    "npm",
    r"(?i:npm_config_(@.+:)?registry)|COREPACK_NPM_REGISTRY",
    ("$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig", "$HOME/.npmrc", "/etc/npmrc"),
    _ask_npm,
)
PNPM = Manager(
    ("pnpm",),
    "npm",
    r"(?i:pnpm_config_registry)",
    ("$XDG_CONFIG_HOME/pnpm/rc", "$XDG_CONFIG_HOME/pnpm/config.yaml", "$XDG_CONFIG_HOME/pnpm/auth.ini"),
    _ask_npm,
)
YARN = Manager(
    ("yarn",),
    "npm",
    r"YARN_(REGISTRY|NPM_REGISTRY_SERVER)",
    ("$HOME/.yarnrc", "$HOME/.yarnrc.yml"),
    _ask_yarn,
)
