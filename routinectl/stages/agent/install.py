"""Find an agent CLI, or install the pinned one."""

import fcntl
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from routinectl.context import Context
from routinectl.engines.types import Cli
from routinectl.errors import RoutineError
from routinectl.model import digest

_NPM_CI = ("ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error")
_DONE = ".installed"


@dataclass(frozen=True)
class Program:
    argv: tuple[str, ...] = ()
    mounts: tuple[Path, ...] = ()  # what it needs to see in the box


def program(ctx: Context, cli: Cli) -> Program:
    """A job always runs the pinned CLI; a person's own is used when there is one."""
    if not ctx.disposable and (on_path := _which(ctx, cli.name)):
        own = on_path.resolve()
        modules = [folder for folder in own.parents if folder.name == "node_modules"]
        return Program((str(own),), (modules[-1] if modules else own,))
    folder = _installed(ctx, cli)
    found = min(folder.glob(f"node_modules/{cli.pinned}"))
    if found.suffix != ".js":
        return Program((str(found),), (folder,))
    # The Node that installed it, if it is still there: `setup` may since have put an old one on PATH.
    node = (folder / "node" if (folder / "node").exists() else _need(ctx, "node", cli)).resolve()
    return Program((str(node), str(found)), (folder, node))


def _installed(ctx: Context, cli: Cli) -> Path:
    source = files("routinectl.engines").joinpath("pins").joinpath(cli.name)
    pins = {name: source.joinpath(name).read_text("utf-8") for name in ("package.json", "package-lock.json")}
    folder = ctx.tools.resolve() / f"{cli.name}-{digest(*pins.values())}"
    if not (folder / _DONE).exists():
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # of runs that start together, one installs
            if not (folder / _DONE).exists():
                _install(ctx, cli, pins, folder)
                (folder / _DONE).touch()
    return folder


def _install(ctx: Context, cli: Cli, pins: Mapping[str, str], folder: Path) -> None:
    npm = _need(ctx, "npm", cli)
    ctx.log.info(f"Installing the pinned {cli.name} into {folder}.")
    for name, text in pins.items():
        (folder / name).write_text(text, "utf-8")
    done = subprocess.run(
        [npm, *_NPM_CI],
        cwd=folder,
        env=ctx.environ,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    # The program itself is an optional dependency, which npm drops without a word when its download fails.
    if done.returncode or not any(folder.glob(f"node_modules/{cli.pinned}")):
        said = done.stderr.decode(errors="replace").strip()[-1000:] or "it got no build for this machine"
        raise RoutineError(
            f"npm could not install {cli.name}: {said}", "Check that npm can reach its registry."
        )
    (folder / "node").unlink(missing_ok=True)
    (folder / "node").symlink_to(_need(ctx, "node", cli))


def _which(ctx: Context, name: str) -> Path | None:
    found = shutil.which(name, path=ctx.environ.get("PATH", ""))
    return Path(found) if found else None


def _need(ctx: Context, name: str, cli: Cli) -> Path:
    if found := _which(ctx, name):
        return found
    raise RoutineError(
        f"The {cli.name} engine needs {name}, which is not on PATH.", "Install Node.js 20 or later."
    )
