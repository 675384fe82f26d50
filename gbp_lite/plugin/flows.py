"""``flows``, as one caller asks about its project."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from gbp_lite import exceptions
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.db import agents
from gbp_lite.db.store import Store
from gbp_lite.flows import lines
from gbp_lite.flows.misses import Misses
from gbp_lite.model import durations
from gbp_lite.model.flows import Endpoint, Fate, Flow, Loss, Tally, Total
from gbp_lite.model.text import quote
from gbp_lite.plugin import arguments, questions
from gbp_lite.reach import ends
from gbp_lite.reach.visibility import PRIVATE, Viewer
from gbp_lite.topology import policy as policies

DEFAULT_LIMIT = 10_000

# An idle agent stores its watch once a minute.
_STALE_SECONDS = 150

Json = dict[str, Any]
#: Gives a project's flows and losses since some time.
Source = Callable[[Store, str, float], Tally]


@dataclasses.dataclass(frozen=True)
class Query:
    """The arguments of ``Plugin.flows``, as they were given."""

    denied: object = False
    group: str | None = None
    since: object = None
    limit: object = DEFAULT_LIMIT


def blindness(store: Store, project_id: str) -> list[str]:
    """A line if the project's traffic is not being recorded."""
    transaction = store.transaction
    report = agents.latest(transaction)
    if report is None:
        return ["only the Linux agent records traffic, and this database has none"]
    if not report.is_alive:
        return [f"{report.absence}, so the latest traffic is missing"]
    watches = lines.watches(transaction, [project_id]).values()
    if any(total.last_at > transaction.now - _STALE_SECONDS for total in watches):
        return []
    if not store.list("l3_policy", {"project_id": [project_id]}, ["id"]):
        return []
    return ["the agent is not recording this traffic yet; see [agent] record_flows"]


def _stored(store: Store, project_id: str, since: float) -> Tally:
    found = lines.flows(store.transaction, project_id, since)
    return Tally(found, lines.losses(store.transaction, project_id, since))


def flows(
    service: Service, actor: Actor, query: Query, source: Source | None = None
) -> Json:
    """What ``flows -f json`` prints, from the database or else from ``source``."""
    project_id, viewer = questions.project_of(actor), Viewer(actor.viewer)
    only_denied = arguments.flag("denied", query.denied)
    limit = arguments.limit(query.limit)

    def read(store: Store) -> Json:
        now = store.transaction.now
        since = arguments.since(query.since, now)
        tally = (source or _stored)(store, project_id, since)
        page = _Page(store, viewer, tally)
        is_wanted = page.chooser(project_id, query.group)

        def is_shown(fate: Fate, *both: Endpoint) -> bool:
            is_hidden = only_denied and fate is Fate.ALLOWED
            return not is_hidden and any(map(is_wanted, both))

        found = {
            flow: total
            for flow, total in _merged(tally.flows).items()
            if is_shown(flow.fate, flow.source, flow.destination)
        }
        chosen = _fairly(found, limit)
        misses = Misses(store, viewer, service.chain.unsupported_grants)
        return {
            "now": durations.iso(now),
            "flows": [page.flow(flow, found[flow], misses) for flow in chosen],
            "omitted": len(found) - len(chosen),
            "lost": [
                page.loss(loss, total)
                for loss, total in sorted(tally.losses.items(), key=lambda it: it[0])
                if is_shown(loss.fate, loss.source)
            ],
            "warnings": [] if source else blindness(store, project_id),
        }

    return service.read(read)


def _merged(found: Mapping[Flow, Total]) -> dict[Flow, Total]:
    """A flow that has been answered at times and at others not is one flow."""
    merged: dict[Flow, Total] = {}
    for flow, total in found.items():
        answered = flow._replace(is_answered=True)
        key = answered if answered in found else flow
        merged[key] = total + merged.get(key)
    return merged


def _fairly(found: Mapping[Flow, Total], limit: int | None) -> list[Flow]:
    """The latest of each source in turn, so that a scan hides nothing. Oldest first."""
    buckets = collections.defaultdict(list)
    for flow in sorted(found, key=lambda flow: found[flow].last_at, reverse=True):
        buckets[lines.bucket_of(flow)].append(flow)
    in_turn = filter(None, itertools.chain(*itertools.zip_longest(*buckets.values())))
    return sorted(
        itertools.islice(in_turn, limit),
        key=lambda flow: (
            int(found[flow].last_at),
            flow.source,
            flow.destination,
            str(flow.traffic.protocol),
            flow.traffic.ports or (),
        ),
    )


class _Page:
    """Spells flows out, without the names that the viewer may not see."""

    def __init__(self, store: Store, viewer: Viewer, tally: Tally) -> None:
        self._store = store
        self._viewer = viewer
        self._ends = {
            (flow.project_id, end)
            for flow in tally.flows
            for end in (flow.source, flow.destination)
        }
        group_ids = {end.group_id for _, end in self._ends}
        group_ids.update(loss.source.group_id for loss in tally.losses)
        self._shared = self._visible("policy_target_group", group_ids)
        ids = {id for _, end in self._ends for id in end.external_policy_ids}
        self._outsiders = self._visible("external_policy", ids)

    def _visible(self, kind: str, ids: Iterable[str]) -> dict[str, str]:
        found = policies.by_ids(
            self._store, kind, ids, ["name", "project_id", "shared"]
        )
        return {it["id"]: it["name"] for it in self._viewer.visible(found.values())}

    def chooser(self, project_id: str, name: str | None) -> Callable[[Endpoint], bool]:
        """Whether an end is what the name means now, or was in a group of that name."""
        if name is None:
            return lambda _: True
        questions.require_text(group=name)
        ids = {
            end.group_id
            for owner, end in self._ends
            if end.group == name and owner == project_id
        }
        try:
            named = ends.find(self._store, project_id, name, self._viewer)
        except exceptions.GbpResourceNotFound:
            if not ids:
                raise
        else:
            own = named.target["id"] if named.target else named.group_id
            ids.update(filter(None, [own, named.external_policy_id, *named.matches]))
        if not ids:
            raise exceptions.HTTPBadRequest(
                f"{quote(name)} is no group, target or external policy"
            )
        return lambda end: (
            not ids.isdisjoint((end.group_id, end.target_id, *end.external_policy_ids))
        )

    def _end(self, end: Endpoint, owner: str) -> Json:
        may_see = self._viewer.may_see
        target, target_id, group, group_id = (
            end.target,
            end.target_id,
            end.group,
            end.group_id,
        )
        if target_id and not may_see({"project_id": end.project_id}):
            target, target_id = PRIVATE, ""
        if group_id and not (
            may_see({"project_id": owner}) or group_id in self._shared
        ):
            group, group_id = PRIVATE, ""
        known = self._outsiders.keys() & end.external_policy_ids
        return {
            "address": end.address or None,
            "target": target or target_id or None,
            "target_id": target_id or None,
            "group": group or group_id or None,
            "group_id": group_id or None,
            "outside": end.is_outside,
            "external_policies": sorted(self._outsiders[id] or id for id in known),
        }

    def flow(self, flow: Flow, total: Total, misses: Misses) -> Json:
        return {
            "verdict": str(flow.fate),
            "from": self._end(flow.source, flow.project_id),
            "to": self._end(flow.destination, flow.project_id),
            "traffic": str(flow.traffic),
            **_times(total),
            "answered": flow.is_answered if flow.fate is Fate.AUDITED else None,
            "reason": None if flow.fate is Fate.ALLOWED else misses.nearest(flow),
        }

    def loss(self, loss: Loss, total: Total) -> Json:
        source = self._end(loss.source, loss.project_id)
        return {"verdict": str(loss.fate), "from": source, **_times(total)}


def _times(total: Total) -> Json:
    return {
        "count": total.count,
        "first": durations.iso(total.first_at),
        "last": durations.iso(total.last_at),
    }
