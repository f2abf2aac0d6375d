"""What GitHub knows of the repository's workflows."""

from routinectl.github.client import GitHub


def workflow_states(github: GitHub) -> dict[str, str]:
    """File name -> `active`, or why not."""
    workflows = github.pages("actions/workflows", "workflows")
    return {workflow["path"].rpartition("/")[2]: workflow["state"] for workflow in workflows}
