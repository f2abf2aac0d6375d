"""Cargo's sparse registries and source replacements."""

import json
import re

from routinectl.broker.registries.common import Answer, Manager, Program, urls_in

_KEPT = {"source": ("replace-with", "registry"), "registries": ("index",)}


def _ask(cargo: Program) -> Answer:
    # `cargo config` is not stable yet; the variable lets a stable cargo run it.
    config = json.loads(cargo("-Zunstable-options", "config", "get", "--format=json", RUSTC_BOOTSTRAP="1"))
    text = "".join(
        f"{table}.{json.dumps(name)}.{key} = {json.dumps(entry[key])}\n"
        for table, keys in _KEPT.items()
        for name, entry in config.get(table, {}).items()
        for key in keys
        if key in entry
    )
    urls = urls_in(text)
    if "replace-with" not in config.get("source", {}).get("crates-io", {}):
        # Cargo prints its built-in registry nowhere, but names its cache after it.
        home = str(cargo.folder / "cargo")
        log = cargo("info", "x", "--offline", stderr=True, CARGO_HOME=home, CARGO_LOG="cargo::sources=debug")
        urls += [f"https://{host}" for host in re.findall(r"registry/index/([\w.-]+)-[0-9a-f]{16}/", log)[:1]]
    return Answer(urls, home_files={".cargo/config.toml": text} if text else {})


CARGO = Manager(
    ("cargo",),
    "cargo",
    r"CARGO_REGISTRIES_\w+_INDEX",
    ("$CARGO_HOME/config.toml", "$CARGO_HOME/config"),
    _ask,
)
