"""Copy-on-write copies of folders, in a namespace that needs no privileges and ends with this process."""

import marshal
import os
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from routinectl.sandbox.folders import new_folder
from routinectl.sandbox.process import script


class Overlays:
    def __init__(self, folder: Path, search_path: str, cleanup: ExitStack) -> None:
        self._folder = folder
        self._nsenter = shutil.which("nsenter", path=search_path)
        self._mounter = cleanup.enter_context(
            subprocess.Popen(
                script("mounter.py"),
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={},
                start_new_session=True,
            )
        )
        cleanup.callback(self._mounter.kill)
        self.prefix: tuple[str, ...] = ()  # runs a program where the overlays can be seen

    def mount(self, source: Path, writable: Iterable[Path] = ()) -> Path | None:
        """None when the kernel refuses. Those of `writable` that lie in `source` become this user's own.

        The kernel won't copy up what another user or group owns, such as a hosted runner's tool cache.
        """
        if not self._nsenter:
            return None
        assert self._mounter.stdin and self._mounter.stdout
        upper, work, merged = (new_folder(self._folder) for _ in range(3))
        top = source.resolve()
        for folder in (folder for folder in writable if folder.is_relative_to(top)):
            (upper / folder.relative_to(top)).mkdir(parents=True, exist_ok=True)
        with suppress(BrokenPipeError):
            self._mounter.stdin.write(marshal.dumps(list(map(os.fsencode, (source, upper, work, merged)))))
        if self._mounter.stdout.read(1) != b"y":
            return None
        target = f"--target={self._mounter.pid}"
        self.prefix = (self._nsenter, target, "--user", "--mount", "--preserve-credentials")
        return merged

    def reach(self, path: Path) -> Path:
        """A path of the namespace, for this process."""
        return Path(f"/proc/{self._mounter.pid}/root{path}") if self.prefix else path
