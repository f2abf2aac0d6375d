"""GitHub Apps: proving who they are, and minting installation tokens."""

import time

from .. import render
from ..state import Refusal, found
from ..store import stamp

LONGEST_JWT = 600
TOKEN_LIFE = 3600


def caller(call):
    import jwt
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    for app in call.hub.apps:
        private = load_pem_private_key(app.private_key.encode(), None, unsafe_skip_rsa_key_validation=True)
        try:
            options = {"require": ["iss", "iat", "exp"]}
            claims = jwt.decode(call.request.credential, private.public_key(), ["RS256"], options)
        except jwt.InvalidTokenError:
            continue
        if claims["exp"] > time.time() + LONGEST_JWT:
            raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
        if str(claims["iss"]) in (str(app.id), app.client_id):
            return app
    raise Refusal(401, "A JSON web token could not be decoded")


def respelled(permissions, old, new):
    return {name.replace(old, new): level for name, level in permissions.items()}


def get(call):
    app = caller(call)
    owner = render.user(call.hub, app.repos[0].split("/")[0], "Organization")
    return render.fields(app, "id", "slug", "client_id") | {"name": app.slug, "owner": owner}


def installation(call):
    app = caller(call)
    found(app if call.repo.full_name in app.repos else None)
    return {
        "id": app.installation_id,
        "app_id": app.id,
        "app_slug": app.slug,
        "repository_selection": "selected",
        "permissions": respelled(app.permissions, "-", "_"),
        "access_tokens_url": f"{call.hub.api_url}/app/installations/{app.installation_id}/access_tokens",
    }


def mint(call, number):
    app = caller(call)
    found(app if app.installation_id == int(number) else None)
    permissions = respelled(call.body.get("permissions", app.permissions), "_", "-")
    held = {"metadata": "read", **app.permissions}
    if any(held.get(name) not in (level, "write") for name, level in permissions.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    reachable = {full_name.split("/")[1]: full_name for full_name in app.repos}
    names = call.body.get("repositories", reachable)
    if not set(names) <= reachable.keys():
        raise Refusal(422, "There is at least one repository that is not accessible to the installation.")
    token = call.hub.token(app=app, permissions=permissions)
    call.hub.tokens[token].repos = [reachable[name] for name in names]
    expiry = stamp(call.hub.clock() + TOKEN_LIFE)
    return {"token": token, "expires_at": expiry, "permissions": respelled(permissions, "-", "_")}


def revoke(call):
    call.hub.revoke(call.request.credential)
