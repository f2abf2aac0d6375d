"""Who a token is, and what it may do."""

from dataclasses import dataclass

from .state import Refusal

ROLES = [None, "read", "triage", "write", "maintain", "admin"]
JOB_PERMISSIONS = {
    *("actions", "artifact-metadata", "attestations", "checks", "code-quality", "contents"),
    *("copilot-requests", "deployments", "discussions", "drives", "id-token", "issues", "models"),
    *("packages", "pages", "pull-requests", "repository-projects", "security-events", "statuses"),
    "vulnerability-alerts",
}
# Settings are never public, and even reading them takes this role.
SETTINGS = {"administration": "admin", "secrets": "write", "variables": "write"}


@dataclass
class Token:
    login: str | None = None  # None is a caller who did not sign in
    repos: list[str] | None = None  # None is whatever the user can reach
    permissions: dict[str, str] | None = None  # None is whatever the user's role allows

    @property
    def is_bot(self):
        return bool(self.login) and self.login.endswith("[bot]")

    def has_role(self, repo, role):
        return ROLES.index(repo.collaborators.get(self.login)) >= ROLES.index(role)

    def reaches(self, repo):
        return self.repos is None or repo.full_name in self.repos

    def sees(self, repo):
        return not repo.private or (self.reaches(repo) and (self.is_bot or self.has_role(repo, "read")))

    def may(self, repo, need):
        """`need` is PERMISSION:LEVEL. The level `post` is a write that any user who can read may make."""
        name, level = need.split(":")
        if not self.sees(repo):
            return False
        if level == "read" and name not in SETTINGS and (name == "metadata" or not repo.private):
            return True
        if not self.login or not self.reaches(repo):
            return False
        if self.permissions is not None:
            held = self.permissions.get(name)
            if held != "write" and (held, level) != ("read", "read"):
                return False
        role = SETTINGS.get(name, "write" if level == "write" else None)
        return self.is_bot or self.has_role(repo, role)

    def require(self, repo, *needs):
        """Refuse unless one of `needs` is held."""
        if not self.sees(repo):
            raise Refusal(404, "Not Found")
        if any(self.may(repo, need) for need in needs):
            return
        if not self.login:
            raise Refusal(401, "Requires authentication")
        holder = "integration" if self.is_bot else "personal access token"
        raise Refusal(403, f"Resource not accessible by {holder}")
