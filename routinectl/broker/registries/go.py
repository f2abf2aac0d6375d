"""Go's module proxies and checksum database."""

import json

from routinectl.broker.registries.common import Answer, Manager, Program, urls_in

_SETTINGS = ("GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB")


def _ask(go: Program) -> Answer:
    env = {name: value for name, value in json.loads(go("env", "-json", *_SETTINGS)).items() if value}
    urls = urls_in(env.get("GOPROXY", ""))
    if (sums := env.get("GOSUMDB", "off")) != "off":  # "name", "name+key" or "name+key address"
        urls += urls_in(sums) or [f"https://{sums.partition('+')[0]}"]
    return Answer(urls, env)


GO = Manager(("go",), "go", "|".join(_SETTINGS), ("$GOENV", "$XDG_CONFIG_HOME/go/env"), _ask)
