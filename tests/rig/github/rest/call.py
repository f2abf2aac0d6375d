"""What a REST handler is given."""

import math
import secrets
from datetime import UTC, datetime
from urllib.parse import urlencode

from ..messages import Response


class Call:
    def __init__(self, hub, request, token, repo, body):
        self.hub, self.request, self.token, self.repo, self.body = hub, request, token, repo, body
        self.by = token.login
        self.unread = set(request.query)  # a filter that no handler read would be a silent lie
        self.headers = {}
        self.status = None  # where a call has several ways to succeed, and this is not the first

    def param(self, name, default=None):
        self.unread.discard(name)
        return self.request.query.get(name, default)

    def where(self, records, **attributes):
        """Filter by query parameters: `where(runs, branch="head_branch")`."""
        for name, attribute in attributes.items():
            if wanted := self.param(name):
                records = [record for record in records if getattr(record, attribute) == wanted]
        return records

    def since(self, records):
        since = moment(self.param("since", "2000-01-01"))
        return [record for record in records if moment(record.updated_at) >= since]

    def ordered(self, records, direction):
        key = "updated_at" if self.param("sort") == "updated" else "created_at"
        backwards = self.param("direction", direction) == "desc"
        return sorted(records, key=lambda record: (getattr(record, key), record.id), reverse=backwards)

    def page(self, records, show=None, key=None, cursor="page"):
        """One page, each record put through `show(repo, record)`; under `key` with a count, if given."""
        size, number = min(int(self.param("per_page", 30)), 100), int(self.param(cursor, 1))
        last = math.ceil(len(records) / size)
        links = {"next": number + 1, "last": last} if number < last else {}
        links |= {"prev": number - 1, "first": 1} if number > 1 else {}
        if links:
            address, query = self.hub.api_url + self.request.path, self.request.query
            self.headers["Link"] = ", ".join(
                f'<{address}?{urlencode(query | {cursor: page})}>; rel="{rel}"' for rel, page in links.items()
            )
        chosen = records[(number - 1) * size : number * size]
        items = [show(self.repo, record) for record in chosen] if show else chosen
        return {"total_count": len(records), key: items} if key else items

    def download(self, content):
        path = f"/_downloads/{secrets.token_hex(8)}"
        self.hub.downloads[path] = content
        return Response(302, headers={"Location": self.hub.url + path})


def moment(text):
    parsed = datetime.fromisoformat(text)
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
