"""What clients ask before they get to work: login, versions and extensions."""

import datetime
from typing import Any

from gbp_lite import exceptions
from gbp_lite.rest import users
from gbp_lite.rest.call import Call

_EXTENSIONS = {
    "group-policy": "Group Based Policy",
    "group-policy-mapping": "Group Based Policy, mapped to networks",
    "external-net": "External networks",
    "router": "Routers and floating addresses",
    "net-mtu": "Network MTU",
    "pagination": "Paging",
    "sorting": "Sorting",
    "project-id": "project_id beside tenant_id",
    "standard-attr-revisions": "Revision numbers",
    "revision-if-match": "If-Match on revision_number",
    "standard-attr-tag": "Tags on every resource",
    "tag-creation": "Adding several tags at once",
    "tag-ports-during-bulk-creation": "Tags in the request that creates a port",
    "standard-attr-timestamp": "created_at, updated_at and changed_since",
}


def _dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def log_in(call: Call) -> dict[str, Any]:
    """As much of Keystone's password login as the clients need."""
    body = call.body()
    user = _dig(body, "auth", "identity", "password", "user")
    scope = _dig(body, "auth", "scope", "project")
    name, password = _dig(user, "name"), _dig(user, "password")
    project = _dig(scope, "id") or _dig(scope, "name") or None
    if not (
        users.is_name(name)
        and isinstance(password, str)
        and (project is None or users.is_name(project))
    ):
        raise exceptions.HTTPBadRequest(
            "expected a name and a password in auth.identity.password.user, and any "
            "project in auth.scope.project"
        )
    token, identity = call.api.strategy.log_in(call.request, name, password, project)
    call.response.set_headers({"X-Subject-Token": token, "Cache-Control": "no-store"})
    expires = datetime.datetime.now(datetime.UTC) + datetime.timedelta(
        seconds=call.api.plugin.conf.api.token_seconds
    )
    domain = {"domain": {"id": "default", "name": "Default"}}
    return {
        "token": {
            "methods": ["password"],
            "expires_at": f"{expires:%Y-%m-%dT%H:%M:%SZ}",
            "user": {"id": identity.user, "name": identity.user, **domain},
            "project": {
                "id": identity.project_id,
                "name": identity.project_id,
                **domain,
            },
            "roles": [{"id": role, "name": role} for role in identity.roles],
            "catalog": [
                {
                    "type": "network",
                    "endpoints": [{"interface": "public", "url": call.root}],
                }
            ],
        }
    }


def _version(call: Call, id: str, path: str, status: str) -> dict[str, Any]:
    return {
        "id": id,
        "status": status,
        "links": [{"rel": "self", "href": f"{call.root}/{path}/"}],
    }


def versions(call: Call) -> dict[str, Any]:
    """The answer at ``/``, which leads clients to v2.0."""
    return {"versions": [_version(call, "v2.0", "v2.0", "CURRENT")]}


def network_version(call: Call) -> dict[str, Any]:
    """The answer at ``/v2.0``, in Neutron's form."""
    return {"version": _version(call, "v2.0", "v2.0", "CURRENT")}


def identity_version(call: Call) -> dict[str, Any]:
    """The answer at ``/v3``, by which clients recognise a Keystone v3 login."""
    return {"version": _version(call, "v3.0", "v3", "stable")}


def _extension(alias: str) -> dict[str, Any]:
    name = _EXTENSIONS[alias]
    return {
        "alias": alias,
        "name": name,
        "description": name,
        "updated": None,
        "links": [],
    }


def extensions(call: Call) -> dict[str, Any]:
    """The fixed list of Neutron extensions that the API claims."""
    return {"extensions": [_extension(alias) for alias in _EXTENSIONS]}


def extension(call: Call) -> dict[str, Any]:
    """The extension whose alias is in the path, or ``GbpResourceNotFound``."""
    if call.id not in _EXTENSIONS:
        raise exceptions.GbpResourceNotFound("no such extension")
    return {"extension": _extension(call.id)}


def security_groups(call: Call) -> dict[str, Any]:
    """There are never any, but ``gbp purge`` asks."""
    return {"security_groups": []}


def health(call: Call) -> dict[str, Any]:
    """Raises ``DatabaseError`` unless the database answers soon."""
    call.api.health.check()
    return {"status": "ok"}


def metrics(call: Call) -> None:
    """They name no project, so anybody may read them."""
    call.response.content_type = call.api.metrics.content_type
    call.response.data = call.api.metrics.text()
