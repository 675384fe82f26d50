"""Finds the name servers that neither a file nor the configuration has given."""

from collections.abc import Collection
from typing import NamedTuple

from oslo_config import cfg

from gbp_lite.core import options
from gbp_lite.db import guardrails as stored
from gbp_lite.db.store import Store
from gbp_lite.model.schema import Resource
from gbp_lite.topology import policy as policies

ATTRIBUTE = "dns_nameservers"


class Listing(NamedTuple):
    """A group's subnet lists these servers, which opens their port 53 to it."""

    group_id: str
    subnet: Resource
    servers: list[str]


def listed_by_hand(
    store: Store, conf: cfg.ConfigOpts, project_id: str, given: Collection[str]
) -> list[Listing]:
    """``given`` are the ids of the subnets whose servers the file gives."""
    configured = set(options.name_servers(conf))
    if stored.name_servers(store.transaction, [project_id])[project_id] <= configured:
        return []
    own = {"project_id": [project_id]}
    groups = policies.find(store, "policy_target_group", own, ["subnets"])
    ids = set(policies.referred(groups, "subnets")).difference(given)
    subnets = policies.by_ids(store, "subnet", ids, ["name", "gateway_ip", ATTRIBUTE])
    listings = []
    for group_id, group in groups.items():
        for subnet in filter(None, map(subnets.get, group["subnets"])):
            open_anyway = {*configured, subnet["gateway_ip"]}
            if servers := [ip for ip in subnet[ATTRIBUTE] if ip not in open_anyway]:
                listings.append(Listing(group_id, subnet, servers))
    return listings
