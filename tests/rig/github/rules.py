"""Why GitHub would refuse to move a ref, by push or by API."""

from dataclasses import dataclass

from wcmatch import glob

from .state import NO_COMMIT

WORKFLOWS = ".github/workflows"


@dataclass
class Objection:
    status: int
    reason: str
    details: str = ""


def matches(name, pattern):
    return glob.globmatch(name, pattern, flags=glob.GLOBSTAR | glob.DOTGLOB)


def rules_for(repo, branch):
    return [rule for pattern, rules in repo.rulesets.items() if matches(branch, pattern) for rule in rules]


def objection(repo, token, ref, old, new):
    if ref.startswith("refs/pull/"):
        return Objection(422, "deny updating a hidden ref")
    if broken := broken_rule(repo, ref, old, new):
        details = f"error: GH013: Repository rule violations found for {ref}.\n- {broken}\n"
        return Objection(422, "push declined due to repository rule violations", details)
    if new != NO_COMMIT and not token.may(repo, "workflows:write") and (path := workflow(repo, old, new)):
        holder = "a GitHub App" if token.is_bot else "a Personal Access Token"
        action = f"create or update workflow `{path}` without `workflows` permission"
        return Objection(403, f"refusing to allow {holder} to {action}")
    return None


def broken_rule(repo, ref, old, new):
    rules = rules_for(repo, ref.removeprefix("refs/heads/")) if ref.startswith("refs/heads/") else []
    if new == NO_COMMIT:
        return "Cannot delete this branch" if "deletion" in rules else None
    if old == NO_COMMIT and "creation" in rules:
        return "Cannot create ref due to creations being restricted."
    if old != NO_COMMIT and "update" in rules:
        return "Cannot update this protected ref."
    if old != NO_COMMIT and "non_fast_forward" in rules and not repo.git.is_ancestor(old, new):
        return "Cannot force-push to this branch"
    if "required_signatures" in rules:
        commits = repo.git("rev-list", new, "--not", "--branches" if old == NO_COMMIT else old).split()
        if not all(repo.git.read_commit(sha)["signed"] for sha in commits):
            return "Commits must have verified signatures."
    return None


def workflow(repo, old, new):
    """A workflow file that this update counts as changing."""
    paths = repo.git("log", "--format=", "--name-only", "-c", new, "--not", "--all", "--", WORKFLOWS).split()
    if not paths and repo.refuse_older_workflows:
        known = ["HEAD"] if old == NO_COMMIT else ["HEAD", old]
        command = ("diff", "--name-only", "--diff-filter=AM")
        differing = [set(repo.git(*command, other, new, "--", WORKFLOWS).split()) for other in known]
        paths = sorted(set.intersection(*differing))
    return paths[0] if paths else None
