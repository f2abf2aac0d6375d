"""The logs of a workflow run's failed jobs."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from routinectl.github.client import GitHub

_MOST_JOBS = 5
_LINES = 150
_TIME = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ")


def failed_jobs(github: GitHub, run_id: int) -> Iterator[tuple[str, str]]:
    """Each one's name, and the end of its log."""
    jobs = github.pages(f"actions/runs/{run_id}/jobs", "jobs")
    for job in islice((job for job in jobs if job["conclusion"] in ("failure", "timed_out")), _MOST_JOBS):
        yield job["name"], _end_of_log(github, job["id"])


def _end_of_log(github: GitHub, job_id: int) -> str:
    recent: deque[bytes] = deque(maxlen=_LINES)
    up_to_error: list[bytes] = []
    with github.download(f"actions/jobs/{job_id}/logs") as answer:
        for line in answer.iter_lines(65536):
            recent.append(line)
            if b"##[error]" in line:  # what follows the last one is the job's clean-up
                up_to_error = list(recent)
    return "\n".join(_TIME.sub("", line.decode(errors="replace")) for line in up_to_error or recent)
