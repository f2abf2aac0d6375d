"""pip and uv."""

import re

from routinectl.broker.registries.common import Answer, Manager, Program, urls_in


def _ask_pip(pip: Program) -> Answer:
    listed = dict(re.findall(r"^(\S+?)=['\"](.*)['\"]$", pip("config", "list"), re.MULTILINE))
    env = {
        f"PIP_{option.upper().replace('-', '_')}": listed[f"{section}.{option}"].replace("\\n", " ").strip()
        for section in ("global", "install", ":env:")
        for option in ("index-url", "extra-index-url", "find-links", "trusted-host")
        if f"{section}.{option}" in listed
    }
    urls = urls_in(" ".join(env.values()))
    if "PIP_INDEX_URL" not in env:
        urls += re.findall(r"\(default:?\s+(http[^\s)]+)\)", pip("install", "--help", COLUMNS="500"))[:1]
    return Answer(urls, env)


def _ask_uv(uv: Program) -> Answer:
    settings = uv("pip", "install", "--show-settings", "--offline", "x")
    pattern = r'given: Some\(\s*"(http[^"]+)".*?explicit: (\w+),\s*default: (\w+)'
    indexes = re.findall(pattern, settings, re.DOTALL)
    default = [url for url, _, is_default in indexes if is_default == "true"][:1]
    extra = [url for url, *flags in indexes if "true" not in flags]
    env = {"UV_DEFAULT_INDEX": " ".join(default), "UV_INDEX": " ".join(extra)}
    default = default or re.findall(r"default: <(http[^>]+)>", uv("help", "--no-pager", "pip", "install"))[:1]
    return Answer([*default, *(url for url, *_ in indexes)], {name: env[name] for name in env if env[name]})


PIP = Manager(
    ("pip", "pip3"),
    "pip",
    r"PIP_((EXTRA_)?INDEX_URL|FIND_LINKS|TRUSTED_HOST)",
    (
        "$PIP_CONFIG_FILE",
        "$XDG_CONFIG_HOME/pip/pip.conf",
        "$HOME/.pip/pip.conf",
        "/etc/pip.conf",
        "/etc/xdg/pip/pip.conf",
    ),
    _ask_pip,
)
UV = Manager(
    ("uv",),
    "pip",
    r"UV_(INDEX|DEFAULT_INDEX|(EXTRA_)?INDEX_URL|FIND_LINKS|INSECURE_HOST|NATIVE_TLS|SYSTEM_CERTS)",
    ("$UV_CONFIG_FILE", "$XDG_CONFIG_HOME/uv/uv.toml", "/etc/uv/uv.toml"),
    _ask_uv,
)
