"""What the box adds to a run's start, and what a 1 GB checkout costs: python -m benchmarks.box"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from routinectl.git import Git
from routinectl.sandbox import Command, open_sandbox
from routinectl.workspace import open_checkout

TARGET = 0.5  # seconds that box and broker may add
TRACKED, IGNORED, FILE_SIZE = 10_000, 40_000, 20_000  # 1 GB in all
_CACHES = (".cache/pip", ".cargo/bin", ".m2/repository", ".npm/_cacache", ".rustup", "go/pkg")

# In a new process, so that imports count.
_BARE = "import routinectl.git, subprocess; subprocess.run('true')"
_BOXED = """
import os, pathlib, sys
from routinectl.broker import Broker
from routinectl.sandbox import Command, open_sandbox
with (
    Broker(network=sys.argv[1:], environ=os.environ, boxed=True, checkout=pathlib.Path.cwd()) as broker,
    open_sandbox(os.environ, boxed=True) as box,
):
    inside = broker.inside()
    box.mount(broker.folder)
    for port, socket in inside.ports.items():
        box.forward(socket, port)
    assert box.run(Command(["true"], box.scratch, inside.env), timeout=60, stdout=print).code == 0
"""


def measure(repeats: int = 5) -> Iterator[tuple[str, float]]:
    """What was timed, and its median seconds."""
    with tempfile.TemporaryDirectory() as folder:
        for name in _CACHES:
            Path(folder, "home", name).mkdir(parents=True)
        environ = {"PATH": os.defpath, "HOME": f"{folder}/home"}

        def python(*program: str) -> float:
            command = [sys.executable, "-c", *program]
            return _timed(lambda: subprocess.run(command, env=environ, cwd=folder, check=True))

        for network in ([], ["trusted"]):
            added = [python(_BOXED, *network) - python(_BARE) for _ in range(repeats)]
            yield f"box and broker, network: {network} (target {TARGET} s)", statistics.median(added)

        git = _large_checkout(Path(folder, "large"))
        for name, disposable in (("on Actions", True), ("from a person's clone", False)):
            rounds = [_run_in(git, environ, disposable) for _ in range(repeats)]
            for step, seconds in zip(("open", "capture", "clean up"), zip(*rounds, strict=True), strict=True):
                yield f"1 GB {name}: {step}", statistics.median(seconds)
        copy = ["cp", "-a", str(git.path), f"{folder}/copy"]
        yield "1 GB, for comparison: cp -a", _timed(lambda: subprocess.run(copy, check=True))


def _large_checkout(path: Path) -> Git:
    for top, count in (("src", TRACKED), ("deps", IGNORED)):
        for number in range(count):
            file = path / top / str(number // 50) / str(number)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(os.urandom(FILE_SIZE))
    (path / ".gitignore").write_text("deps/\n")
    git = Git(path, {"core.compression": "0"})
    for command in ("init", "add -A", "commit -m Start", "gc"):
        git(*command.split())
    return git


def _run_in(git: Git, environ: dict[str, str], disposable: bool) -> tuple[float, float, float]:
    with open_sandbox(environ, boxed=True) as box:
        start = time.perf_counter()
        with open_checkout(box, git, git("rev-parse", "HEAD"), disposable=disposable) as workspace:
            opened = time.perf_counter()
            box.run(Command(["sh", "-c", "echo edit >> src/0/0"], workspace.path), timeout=60, stdout=print)
            capture = _timed(lambda: workspace.capture(box.scratch / "bundle", "Edit"))
            assert (box.scratch / "bundle").exists()
        ending = time.perf_counter()
    return opened - start, capture, time.perf_counter() - ending


def _timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


if __name__ == "__main__":
    for name, seconds in measure():
        print(f"{name:52} {seconds:5.2f} s")
