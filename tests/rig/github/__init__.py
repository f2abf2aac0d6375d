"""A stateful stand-in for GitHub on loopback: git over HTTP, REST, events and a queue of workflow runs.

Start at `hub.GitHub` and `repo.Repo`; `rest.routes` lists what is served.
"""

from .hub import GitHub
from .repo import Repo
from .state import ACTIONS_BOT, MAINTAINER, Artifact, Job, Refusal, WorkflowRun

__all__ = ["ACTIONS_BOT", "MAINTAINER", "Artifact", "GitHub", "Job", "Refusal", "Repo", "WorkflowRun"]
