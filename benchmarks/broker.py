"""What the broker adds to a run's start: `python benchmarks/broker.py`.

Each figure is the median of fresh processes, from before the import until the agent could be started.
The last one goes on until a first model request has been answered by the broker itself.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RUN = """
import os, pathlib, socket, sys, time
started = time.perf_counter()
from routinectl.broker import Broker, ModelRoute
model = ModelRoute("anthropic", "made-up", 1) if "model" in sys.argv else None
options = dict(environ=os.environ, checkout=pathlib.Path.cwd(), in_place="in_place" in sys.argv, model=model)
with Broker(network=["trusted"], boxed=True, **options) as broker:
    broker.inside()
    if model:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(broker.folder / "model.sock"))
            connection.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
            connection.recv(1)
    print(time.perf_counter() - started)
"""
MIRRORS = {
    ".npmrc": "registry=https://mirror.test/\n",
    ".pip/pip.conf": "[global]\nindex-url=https://mirror.test/\n",
}
CASES = {
    "no mirror": ({}, ""),
    "mirrors in pip's and npm's files": (MIRRORS, ""),
    "checkout: in_place": ({}, "in_place"),
    "no mirror, until the model route answers": ({}, "model"),
}

for title, (files, option) in CASES.items():
    with tempfile.TemporaryDirectory() as home:
        for name, text in files.items():
            Path(home, name).parent.mkdir(exist_ok=True)
            Path(home, name).write_text(text)
        env = {"HOME": home, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        command = [sys.executable, "-c", RUN, option]
        times = [float(subprocess.check_output(command, env=env, cwd=home)) for _ in range(7)]
    print(f"{title}: {statistics.median(times) * 1000:.0f} ms")
