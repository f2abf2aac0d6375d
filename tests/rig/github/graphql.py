"""As much GraphQL as `gh issue list` asks for. Answers hold all known fields, whatever was selected."""

import re
import shlex

from . import render
from .messages import Response
from .state import Refusal


def serve(hub, request):
    token = hub.authenticate(request)
    if not token.login:
        raise Refusal(401, "This endpoint requires you to be authenticated.")
    query, variables = request.json["query"], request.json.get("variables") or {}
    try:
        return Response.json(200, {"data": resolve(hub, token, query, variables)})
    except Refusal as refusal:
        return Response.json(200, {"data": None, "errors": [{"message": refusal.message}]})


def resolve(hub, token, query, variables):
    if types := re.findall(r"(\w+)\s*:\s*__type\s*\(", query):  # gh asks which features this server has
        lists = ("enumValues", "fields")
        return {alias: {key: [] for key in lists if key in query} for alias in types}
    if re.fullmatch(r"(query\s*\w*)?\s*\{\s*viewer\s*\{\s*login\s*\}\s*\}\s*", query):
        return {"viewer": {"login": token.login}}
    if not re.search(r"\b(issues|search)\s*\(", query) or not {"owner", "repo"} <= variables.keys():
        hub.violations.append(f"GraphQL that the stand-in does not serve: {query}")
        raise Refusal(400, "Not served")
    repo = hub.repos.get(f"{variables['owner']}/{variables['repo']}".lower())
    if not repo or not token.sees(repo):
        raise Refusal(404, "Could not resolve to a Repository.")
    token.require(repo, "issues:read")
    newest_first, limit = repo.issues[::-1], variables.get("limit", 30)
    if re.search(r"\bsearch\s*\(", query):
        terms = shlex.split(re.sub(r"[()]", " ", variables["query"]).lower())
        issues = [issue for issue in newest_first if all(satisfies(issue, term) for term in terms)]
        hits = {"issueCount": len(issues), **connection(repo, issues[:limit])}
        return {"repository": {"hasIssuesEnabled": True}, "search": hits}
    issues = [issue for issue in newest_first if issue.state.upper() in variables.get("states", ["OPEN"])]
    listed = {"totalCount": len(issues), **connection(repo, issues[:limit])}
    return {"repository": {"hasIssuesEnabled": True, "issues": listed}}


def satisfies(issue, term):
    key, colon, value = term.removeprefix("-").partition(":")
    if not colon:
        return term in f"{issue.title}\n{issue.body}".lower()
    facts = {
        "state": [issue.state],
        "is": [issue.state, "issue"],
        "label": [name.lower() for name in issue.labels],
        "author": [issue.user],
        "no": [name for name, held in (("label", issue.labels), ("assignee", issue.assignees)) if not held],
    }
    return key not in facts or (value in facts[key]) != term.startswith("-")


def connection(repo, issues):
    nodes = [
        render.fields(issue, "number", "title", "body")
        | {"state": issue.state.upper(), "url": render.page_of(repo, issue), "author": {"login": issue.user}}
        | {"createdAt": issue.created_at, "updatedAt": issue.updated_at}
        | {"labels": {"nodes": [{"name": name} for name in issue.labels]}}
        for issue in issues
    ]
    return {"nodes": nodes, "pageInfo": {"hasNextPage": False, "endCursor": None}}
