"""No box: commands get a clean environment and their own home folder, but reach all that the user can."""

from collections.abc import Mapping
from pathlib import Path
from threading import Event

from routinectl.sandbox.folders import new_folder
from routinectl.sandbox.process import run_kept
from routinectl.sandbox.toolchains import allowed_environment, home_folders, user_home
from routinectl.sandbox.types import Command, Exit, OnLine


class Unboxed:
    boxed = False

    def __init__(self, folder: Path, environ: Mapping[str, str]) -> None:
        self._folder = folder
        self.home = new_folder(folder)
        self.scratch = new_folder(folder)
        self.env: Mapping[str, str] = {
            **allowed_environment(environ),
            "HOME": str(self.home),
            "TMPDIR": str(new_folder(folder)),
        }
        home = user_home(environ)
        for path in home_folders(home):
            link = self.home / path.relative_to(home)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)

    def run(
        self,
        command: Command,
        *,
        timeout: float,
        stdout: OnLine,
        stderr: OnLine | None = None,
        stop: Event | None = None,
    ) -> Exit:
        return run_kept([], command, self.env, {}, timeout=timeout, stdout=stdout, stderr=stderr, stop=stop)

    def forward(self, target: Path | int, port: int = 0) -> None:
        """The host's own ports are in reach already, and the broker listens on those."""

    def mount(self, source: Path, target: Path | None = None, *, writable: bool = False) -> Path:
        return source

    def private_folder(self) -> Path:
        return new_folder(self._folder)

    def overlay(self, source: Path) -> None:
        return None
