"""`lint` beside check-jsonschema, on the same file and schema: python -m benchmarks.lint"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

PROGRAMS = Path(sys.executable).parent
SCHEMA = Path(__file__).parent.parent / "schema" / "routines.schema.json"
TARGETS = {10: 1.0, 1000: 0.5}  # routines -> the most that lint may take, as a share of the baseline

_TRIGGERS = (
    "schedule: weekdays {hour:02}:{minute:02}",
    "api: true",
    "pull_request: [opened, synchronize]\n        where: {{is_draft: false, paths: ['src/part{n}/**']}}",
    'schedule: "{minute} {hour} * * 2"',
    "issues: opened\n        where: {{title: {{matches_regex: '.*part{n}.*'}}}}",
)
_ROUTINE = """\
  routine-{n}:
    title: Look after part {n}
    prompt: Read the routine-fire-payload block, then bring part {n} up to date.
    done_when: Part {n} passes its tests.
    triggers:
      - {trigger}
    caps: {{runs_per_day: 10, timeout: 20m}}
    verify: make test-{n}
    outputs:
      pull_request: {{labels: [routine], allowed_paths: ["src/part{n}/**"]}}
"""


def sample(count: int) -> str:
    routines = (
        _ROUTINE.format(
            n=n, trigger=_TRIGGERS[n % len(_TRIGGERS)].format(n=n, hour=n % 24, minute=1 + n % 59)
        )
        for n in range(count)
    )
    return "version: 1\ntimezone: Europe/Berlin\nroutines:\n" + "".join(routines)


def measure(repeats: int = 7) -> Iterator[tuple[str, float, float, float]]:
    """What was timed, its median seconds, the baseline's, and the target for their ratio."""
    commands: dict[str, list[str | Path]] = {
        "baseline": [PROGRAMS / "check-jsonschema", "--schemafile", SCHEMA, "routines.yaml"],
        "lint FILE": [PROGRAMS / "routinectl", "lint", "routines.yaml"],
        "lint": [PROGRAMS / "routinectl", "lint"],
    }
    for count, target in TARGETS.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "routines.yaml").write_text(sample(count))
            _time(["git", "-c", "init.defaultBranch=main", "init"], folder)
            _time([PROGRAMS / "routinectl", "compile"], folder)
            # The commands take turns, so that a busy moment slows them alike. The first round warms caches.
            rounds = [[_time(command, folder) for command in commands.values()] for _ in range(repeats + 1)]
        baseline, *ours = map(statistics.median, zip(*rounds[1:], strict=True))
        for name, seconds in zip(list(commands)[1:], ours, strict=True):
            yield f"{name}, {count:,} routines", seconds, baseline, target


def _time(command: list[str | Path], folder: str) -> float:
    env = {"PATH": os.environ["PATH"], "HOME": folder}
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


if __name__ == "__main__":
    for name, seconds, baseline, target in measure():
        ratio = seconds / baseline
        verdict = "met" if ratio <= target else "missed"
        print(f"{name:28} {seconds:5.2f} s against {baseline:5.2f} s: {ratio:.2f} times; {target} {verdict}")
