"""Serves one REST request: finds its route, enforces its permission, and checks both ways."""

import re
from functools import cache
from urllib.parse import unquote

from .. import openapi
from ..access import Token
from ..messages import Response
from ..state import Pull, Refusal, by_id, found
from .call import Call
from .routes import ROUTES

WITH_SLASHES = ("ref", "branch", "base", "head", "path", "tag")
RATE_LIMIT = {"x-ratelimit-limit": "5000", "x-ratelimit-remaining": "4999"}


@cache
def pattern(template):
    def group(match):
        name = match[1]
        numeric = name.endswith(("_number", "_id")) and name != "workflow_id"
        return f"(?P<{name}>{'.+' if name in WITH_SLASHES else '[0-9]+' if numeric else '[^/]+'})"

    return re.compile(
        re.sub(r"\{(\w+)\}", group, re.escape(template).replace(r"\{", "{").replace(r"\}", "}"))
    )


def serve(hub, request):
    def violation(text):
        hub.violations.append(f"{request.method} {request.path}: {text}")

    for method, template, need, handler in ROUTES:
        if method == request.method and (match := pattern(template).fullmatch(request.path)):
            arguments = {name: unquote(value) for name, value in match.groupdict().items()}
            call = admit(hub, request, need, arguments)
            return carry_out(call, openapi.operation(method, template), handler, arguments, violation)
    violation("no such route in tests/rig/github/rest/routes.py")
    raise Refusal(404, "Not Found")


def admit(hub, request, need, arguments):
    token = Token() if need == "jwt" else hub.authenticate(request)
    repo = None
    if "repo" in arguments:
        repo = found(hub.repos.get(f"{arguments.pop('owner')}/{arguments.pop('repo')}".lower()))
    if repo and need != "jwt":
        token.require(repo, *needs(repo, need, arguments))
    try:
        return Call(hub, request, token, repo, request.json or {})
    except ValueError:
        raise Refusal(400, "Problems parsing JSON") from None


def needs(repo, need, arguments):
    name, level = need.split(":")
    if name == "either":
        return [f"issues:{level}", f"pull-requests:{level}"]
    if name == "subject":
        number = arguments.get("issue_number") or by_id(repo.comments, arguments["comment_id"]).number
        name = "pull-requests" if isinstance(repo.item(number), Pull) else "issues"
    return [f"{name}:{level}"]


def carry_out(call, operation, handler, arguments, violation):
    if call.body and not operation["body"]:
        violation("this call takes no body")
    if operation["body"] and (problems := openapi.problems(call.body, operation["body"])):
        violation(f"bad request: {problems}")
        raise Refusal(422, "Invalid request.\n\n" + "\n".join(problems))
    if unknown := call.unread - operation["query"]:
        violation(f"GitHub has no query parameters {sorted(unknown)}")
    value = handler(call, *arguments.values())
    if ignored := call.unread - unknown:
        violation(f"the stand-in does not implement the query parameters {sorted(ignored)}")
    answers = operation["answers"]
    if value is None or isinstance(value, Response):
        response = value or Response(204)
        if response.status not in answers:
            violation(f"GitHub never answers {response.status}")
    else:
        status = call.status or min(answers)
        value = openapi.shape(value, answers[status], call.hub.api_url + call.request.path)
        if problems := openapi.problems(value, answers[status]):
            violation(f"bad response: {problems}")
        response = Response.json(status, value)
    response.headers |= RATE_LIMIT | call.headers
    return response
