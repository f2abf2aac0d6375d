"""Git's smart HTTP protocol: `git http-backend` behind GitHub's checks."""

import re
from email.parser import BytesHeaderParser
from urllib.parse import urlencode

from .messages import Response
from .rules import objection
from .state import Refusal

PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")


def serve(hub, request):
    name, endpoint = PATH.fullmatch(request.path).groups()
    repo = hub.repos.get(name.lower())
    pushing = request.query.get("service", endpoint) == "git-receive-pack"
    try:
        token = hub.authenticate(request)
    except Refusal:
        return challenge()
    if not repo or not token.may(repo, "contents:write" if pushing else "contents:read"):
        if not token.login:
            return challenge()
        if repo and pushing and token.sees(repo):
            return plain(403, f"Permission to {name}.git denied to {token.login}.")
        return plain(404, "Repository not found.")
    if request.is_push:
        return receive(repo, token, request)
    return backend(repo, token, request, endpoint)


def plain(status, text):
    return Response(status, f"{text}\n".encode(), {"Content-Type": "text/plain"})


def challenge():
    response = plain(401, "Invalid username or token.")
    response.headers["WWW-Authenticate"] = 'Basic realm="GitHub"'
    return response


def backend(repo, token, request, endpoint):
    output = repo.git.process(
        "http-backend",
        stdin=request.body,
        GIT_PROJECT_ROOT=str(repo.git.path),
        GIT_HTTP_EXPORT_ALL="1",
        GIT_PROTOCOL=request.headers.get("Git-Protocol", ""),
        PATH_INFO=f"/{endpoint}",
        REQUEST_METHOD=request.method,
        QUERY_STRING=urlencode(request.query),
        CONTENT_TYPE=request.headers.get("Content-Type", ""),
        REMOTE_USER=token.login or "",
    ).stdout
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(BytesHeaderParser().parsebytes(head))
    return Response(int(headers.pop("Status", "200")[:3]), body, headers)


def receive(repo, token, request):
    updates, capabilities, pack = parse_push(request.body)
    if pack:
        repo.git.process("unpack-objects", "-q", stdin=pack)  # the rules need to read the commits
    objections = {ref: objection(repo, token, ref, old, new) for old, new, ref in updates}
    if any(objections.values()):
        return rejection(objections, b"side-band" in capabilities)
    response = backend(repo, token, request, "git-receive-pack")
    landed = [update for update in updates if f"ok {update[2]}\n".encode() in response.body]
    with repo.hub.lock:
        repo.pushes += bool(landed)
        for old, new, ref in landed:
            repo.ref_moved(ref, old, new, token.login)
    return response


def parse_push(body):
    updates, capabilities, position = [], b"", 0
    while size := int(body[position : position + 4], 16):
        command, _, offered = body[position + 4 : position + size].partition(b"\0")
        capabilities += offered
        if not command.startswith(b"shallow "):
            updates.append(command.decode().split())
        position += size
    return updates, capabilities, body[position + 4 :]


def rejection(objections, side_band):
    def packet(data):
        return b"%04x%b" % (len(data) + 4, data)

    lines, notes = ["unpack ok\n"], ""
    for ref, problem in objections.items():
        lines.append(f"ng {ref} {problem.reason if problem else 'failed'}\n")
        notes += problem.details if problem else ""
    report = b"".join(packet(line.encode()) for line in lines) + b"0000"
    if side_band:
        report = (packet(b"\2" + notes.encode()) if notes else b"") + packet(b"\1" + report) + b"0000"
    return Response(200, report, {"Content-Type": "application/x-git-receive-pack-result"})
