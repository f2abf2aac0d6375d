"""npm, pnpm and yarn."""

import json
import re

from routinectl.broker.registries.common import Answer, Manager, Program, urls_in


def _ask_npm(npm: Program) -> Answer:
    # Its JSON leaves out a registry whose address holds a password.
    return _chosen(dict(re.findall(r'^(\S+) = "(.*)"', npm("config", "list", "--long"), re.MULTILINE)))


def _ask_pnpm(pnpm: Program) -> Answer:
    return _chosen(json.loads(pnpm("config", "list", "--json")))


def _chosen(settings: dict[str, object]) -> Answer:
    keys = filter(re.compile(r"(@[^:\s]+:)?registry").fullmatch, settings)
    # A file, because shells drop variables with a scope's "@" in their name.
    text = "".join(f"{key}={settings[key]}\n" for key in keys)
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
    ("$HOME/.npmrc", *(f"$XDG_CONFIG_HOME/pnpm/{name}" for name in ("rc", "config.yaml", "auth.ini"))),
    _ask_pnpm,
)
YARN = Manager(
    ("yarn",),
    "npm",
    r"YARN_(REGISTRY|NPM_REGISTRY_SERVER)",
    ("$HOME/.yarnrc", "$HOME/.yarnrc.yml"),
    _ask_yarn,
)
