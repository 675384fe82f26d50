"""``flows``, as one caller asks about its project."""

import collections
import dataclasses
import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Protocol

from gbp_lite import exceptions
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.db import agents
from gbp_lite.db.store import Store
from gbp_lite.flows import lines
from gbp_lite.flows.misses import Misses
from gbp_lite.model import durations, values
from gbp_lite.model.flows import Endpoint, Fate, Flow, Loss, Tally, Total
from gbp_lite.model.text import quote
from gbp_lite.model.traffic import Traffic, overlap
from gbp_lite.plugin import arguments, questions
from gbp_lite.reach import ends
from gbp_lite.reach.visibility import PRIVATE, Viewer
from gbp_lite.topology import policy as policies
from gbp_lite.topology.rules import label

DEFAULT_LIMIT = 10_000
SWITCHED_OFF = "the agent is not recording traffic, as [agent] record_flows is false"

# An idle agent stores its watch once a minute.
_STALE_SECONDS = 150
_VERDICT = values.Choice(*map(str, Fate))
# The parts of a record's ends that each filter looks at. A loss has only a source.
_EITHER_END, _SOURCE, _DESTINATION = slice(None), slice(1), slice(1, None)

Json = dict[str, Any]


class Source(Protocol):
    """Where flows come from, in place of the database."""

    #: As of the last reading.
    warnings: list[str]

    def read(self, store: Store, project_id: str, since: float) -> Tally:
        """A project's flows and losses since then."""


@dataclasses.dataclass(frozen=True)
class Query:
    """The arguments of ``Plugin.flows`` as they were given, and the console's."""

    denied: object = False
    group: str | None = None
    since: object = None
    limit: object = DEFAULT_LIMIT
    #: Like ``group``, but for one end.
    source: str | None = None
    destination: str | None = None
    verdict: str | None = None
    traffic: str | None = None
    #: Read only so many flows. The answer then says whether it ``is_cut``.
    most_read: int | None = None
    #: Give a ``reason`` only for so many, the latest.
    most_reasons: int | None = None


def blindness(store: Store, project_id: str) -> list[str]:
    """A line if the project's traffic is not being recorded."""
    transaction = store.transaction
    report = agents.latest(transaction)
    if report is None:
        return ["only the Linux agent records traffic, and this database has none"]
    if not report.is_alive:
        return [f"{report.absence}, so the latest traffic is missing"]
    if agents.is_blind(transaction):
        return [SWITCHED_OFF]
    own = policies.find(store, "l3_policy", {"project_id": [project_id]}, ["name"])
    watched_until = dict.fromkeys(own.keys() & report.errors.keys(), 0.0)
    for watch, total in lines.watches(transaction, [project_id]).items():
        if watch.l3_policy_id in own:
            until = watched_until.get(watch.l3_policy_id, 0)
            watched_until[watch.l3_policy_id] = max(until, total.last_at)
    return [
        f"L3 policy {label(own[id])} is no longer recorded; see `gbp-lite status`"
        for id, until in watched_until.items()
        if until < transaction.now - _STALE_SECONDS
    ]


def flows(
    service: Service, actor: Actor, query: Query, source: Source | None = None
) -> Json:
    """What ``flows -f json`` prints, from the database or else from ``source``."""
    project_id, viewer = questions.project_of(actor), Viewer(actor.viewer)
    limit = arguments.limit(query.limit)

    def read(store: Store) -> Json:
        transaction = store.transaction
        since = arguments.since(query.since, transaction.now)
        choice = _Choice(store, project_id, viewer, query)
        if source:
            tally = source.read(store, project_id, since)
        else:
            stored = lines.flows(
                transaction, project_id, since, choice.mentions, query.most_read
            )
            tally = Tally(stored, lines.losses(transaction, project_id, since))
        found = _merged(
            {flow: total for flow, total in tally.flows.items() if choice.takes(flow)}
        )
        if choice.unknown and not found:
            raise choice.unknown
        chosen = _fairly(found, limit)
        losses = sorted(filter(choice.takes, tally.losses))
        page = _Page(store, viewer, [*chosen, *losses])
        misses = Misses(store, viewer, service.chain.unsupported_grants)
        refused = (flow for flow in reversed(chosen) if flow.fate is not Fate.ALLOWED)
        reasons = {
            flow: misses.nearest(flow)
            for flow in itertools.islice(refused, query.most_reasons)
        }
        answer: Json = {
            "now": durations.iso(transaction.now),
            "flows": [
                page.flow(flow, found[flow], reasons.get(flow)) for flow in chosen
            ],
            "omitted": len(found) - len(chosen),
            "lost": [page.loss(loss, tally.losses[loss]) for loss in losses],
            "warnings": source.warnings if source else blindness(store, project_id),
        }
        if query.most_read:
            answer["is_cut"] = len(tally.flows) == query.most_read
        return answer

    return service.read(read)


def _ends(record: Flow | Loss) -> tuple[Endpoint, ...]:
    if isinstance(record, Loss):
        return (record.source,)
    return record.source, record.destination


class _Name:
    """Picks what a name means now, and whatever had it before."""

    def __init__(
        self, store: Store, project_id: str, viewer: Viewer, text: str
    ) -> None:
        #: The error to raise, unless something that is gone has had the name.
        self.unknown: Exception | None = None
        self._project_id = project_id
        self._text = text
        self._keys: set[str] = set()
        try:
            self._keys = _keys_of(ends.find(store, project_id, text, viewer))
        except (exceptions.GbpResourceNotFound, exceptions.BadRequest) as error:
            self.unknown = error
        self.mentions = [text, *self._keys]

    def picks(self, end: Endpoint, owner: str) -> bool:
        own_names = {(owner, end.group), (end.project_id, end.target)}
        if self._text and (self._project_id, self._text) in own_names:
            return True
        return not self._keys.isdisjoint(
            (end.address, end.group_id, end.target_id, *end.external_policy_ids)
        )


class _Choice:
    """The filters of a query."""

    def __init__(
        self, store: Store, project_id: str, viewer: Viewer, query: Query
    ) -> None:
        self._fates = set(Fate)
        if arguments.flag("denied", query.denied):
            self._fates.remove(Fate.ALLOWED)
        if query.verdict:
            self._fates &= {arguments.parse("verdict", _VERDICT, query.verdict)}
        self._traffic = Traffic.parse(query.traffic or "any")
        if query.group is not None:
            questions.require_text(group=query.group)
        self._names = [
            (_Name(store, project_id, viewer, text), among)
            for text, among in (
                (query.group, _EITHER_END),
                (query.source, _SOURCE),
                (query.destination, _DESTINATION),
            )
            if text is not None
        ]
        errors = (name.unknown for name, _ in self._names)
        self.unknown = next(filter(None, errors), None)
        self.mentions: list[Collection[object]] = [
            self._fates,
            lines.mention_of(self._traffic),
            *(name.mentions for name, _ in self._names),
        ]

    def takes(self, record: Flow | Loss) -> bool:
        if record.fate not in self._fates:
            return False
        if isinstance(record, Flow) and not overlap(record.traffic, self._traffic):
            return False
        return all(
            any(name.picks(end, record.project_id) for end in _ends(record)[among])
            for name, among in self._names
        )


def _keys_of(named: ends.End) -> set[str]:
    """The ids that it stands for, or an address that is no target's."""
    own = named.target["id"] if named.target else named.group_id or named.address
    if ids := set(filter(None, [own, named.external_policy_id, *named.matches])):
        return ids
    raise exceptions.HTTPBadRequest(
        f"{quote(named.text)} is no group, target, external policy or single address"
    )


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

    def __init__(
        self, store: Store, viewer: Viewer, shown: Iterable[Flow | Loss]
    ) -> None:
        self._store = store
        self._viewer = viewer
        found = {end for record in shown for end in _ends(record)}
        self._shared = self._visible(
            "policy_target_group", (end.group_id for end in found)
        )
        ids = {id for end in found for id in end.external_policy_ids}
        self._outsiders = self._visible("external_policy", ids)

    def _visible(self, kind: str, ids: Iterable[str]) -> dict[str, str]:
        found = policies.by_ids(
            self._store, kind, ids, ["name", "project_id", "shared"]
        )
        visible = self._viewer.visible(found.values())
        return {resource["id"]: resource["name"] for resource in visible}

    def _end(self, end: Endpoint, owner: str) -> Json:
        may_see = self._viewer.may_see
        if end.target_id and not may_see({"project_id": end.project_id}):
            end = end._replace(target=PRIVATE, target_id="")
        is_open = may_see({"project_id": owner}) or end.group_id in self._shared
        if end.group_id and not is_open:
            end = end._replace(group=PRIVATE, group_id="")
        known = self._outsiders.keys() & end.external_policy_ids
        return {
            "address": end.address or None,
            "target": end.target or end.target_id or None,
            "target_id": end.target_id or None,
            "group": end.group or end.group_id or None,
            "group_id": end.group_id or None,
            "outside": end.is_outside,
            "external_policies": sorted(self._outsiders[id] or id for id in known),
        }

    def flow(self, flow: Flow, total: Total, reason: str | None) -> Json:
        return {
            "verdict": str(flow.fate),
            "from": self._end(flow.source, flow.project_id),
            "to": self._end(flow.destination, flow.project_id),
            "traffic": str(flow.traffic),
            **_times(total),
            "answered": flow.is_answered if flow.fate is Fate.AUDITED else None,
            "reason": reason,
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
