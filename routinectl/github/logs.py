"""The logs of a workflow run's failed jobs."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from routinectl.errors import GitHubError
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
    import requests

    url = f"{github.api_url}/repos/{github.repository}/actions/jobs/{job_id}/logs"
    headers = {"Authorization": f"Bearer {github.token}"}  # requests drops it on the redirect to storage
    recent: deque[bytes] = deque(maxlen=_LINES)
    up_to_error: list[bytes] = []
    try:
        with requests.get(url, headers=headers, stream=True, timeout=30) as answer:
            answer.raise_for_status()
            for line in answer.iter_lines(65536):
                recent.append(line)
                if b"##[error]" in line:  # what follows the last one is the job's clean-up
                    up_to_error = list(recent)
    except requests.RequestException as error:
        # Its text would hold the signed address of the log.
        status = error.response.status_code if error.response is not None else 0
        raise GitHubError(f"The log of job {job_id} can't be read (status {status}).", status) from error
    return "\n".join(_TIME.sub("", line.decode(errors="replace")) for line in up_to_error or recent)
