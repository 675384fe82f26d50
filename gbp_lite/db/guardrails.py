"""Two small questions, which spare most writes a look at any guardrail."""

from collections.abc import Collection

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import Transaction
from gbp_lite.db.prepared import Prepared
from gbp_lite.db.store import chunks

_GROUPS = tables.RESOURCES["policy_target_group"]
_SUBNETS = tables.RESOURCES["subnet"]
_LINKS = tables.LINKS["policy_target_group", "subnets"]

_PROJECTS = Prepared(sa.select(tables.RESOURCES["guardrail"].c.project_id).distinct())
_NAME_SERVERS = (
    sa.select(_GROUPS.c.project_id, _GROUPS.c.shared, _SUBNETS.c.dns_nameservers)
    .join_from(_GROUPS, _LINKS, _LINKS.c.source_id == _GROUPS.c.id)
    .join(_SUBNETS, _SUBNETS.c.id == _LINKS.c.target_id)
    .where(
        _GROUPS.c.project_id.in_(sa.bindparam("ids", expanding=True)) | _GROUPS.c.shared
    )
    .distinct()
)


def projects(transaction: Transaction) -> set[str]:
    """The ids of those that have any guardrail."""
    return {project_id for (project_id,) in transaction.rows(_PROJECTS)}


def name_servers(
    transaction: Transaction, project_ids: Collection[str]
) -> dict[str, set[str]]:
    """For each project, those that the subnets of its own or shared groups list."""
    found: dict[str, set[str]] = {id: set() for id in project_ids}
    for some in chunks(sorted(project_ids)):
        rows = transaction.rows(_NAME_SERVERS, {"ids": some})
        for owner, is_shared, servers in rows:
            for id in some if is_shared else [owner]:
                found[id].update(servers)
    return found
