"""Runs routinectl as a fork of a process that has imported it already, which is most of a command's cost.

Each command still has its own process, folder and environment.
"""

import gc
import json
import os
import pkgutil
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

_STREAMS = ("stdin", "stdout", "stderr")


class Forks:
    """`run` stands in for `subprocess.run`, for one command at a time. Other programs are run as usual."""

    def __init__(self, program):
        self._program, self._usual = str(program), subprocess.run
        self.parent = subprocess.Popen(
            [sys.executable, "-P", __file__],
            env={"LANG": "C.UTF-8"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, command, **options):
        if str(command[0]) != self._program:
            return self._usual(command, **options)
        with TemporaryDirectory() as folder:
            stdin, *outputs = (Path(folder, name) for name in _STREAMS)
            stdin.write_text(options.get("input", ""))
            order = [command, folder, options["cwd"], options["env"], options["timeout"]]
            print(json.dumps(order, default=str), file=self.parent.stdin, flush=True)
            code = int(self.parent.stdout.readline())
            return subprocess.CompletedProcess(
                command, code, *(f.read_text(errors="replace") for f in outputs)
            )


def _serve():
    import routinectl.cli

    for module in pkgutil.walk_packages(routinectl.__path__, "routinectl."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    gc.freeze()
    for line in sys.stdin:
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        sys.argv, folder, cwd, env, timeout = json.loads(line)
        for number, name in enumerate(_STREAMS):
            os.dup2(os.open(Path(folder, name), os.O_RDWR | os.O_CREAT), number)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        signal.alarm(timeout)
        routinectl.cli.main(prog_name="routinectl")


if __name__ == "__main__":
    _serve()
