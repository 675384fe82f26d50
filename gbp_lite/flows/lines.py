"""How flows, losses, uses and watches are spelt in their tables."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from gbp_lite.db import totals
from gbp_lite.db.engine import Transaction
from gbp_lite.db.totals import Line
from gbp_lite.flows.uses import Side, Use
from gbp_lite.model.flows import Endpoint, Fate, Flow, Loss, Total, Watch
from gbp_lite.model.traffic import Traffic

_Subject = dict[str, Any]


def _spelt(value: Any) -> Any:
    if isinstance(value, Traffic):
        return [value.protocol, value.ports and value.ports[0]]
    if isinstance(value, Endpoint | Side):
        return {name: part for name, part in value._asdict().items() if part}
    return value


def mention_of(traffic: Traffic) -> list[object]:
    """What the subject of each flow with any of this traffic has, if anything."""
    if traffic.ports and traffic.ports[0] == traffic.ports[1]:
        return [_spelt(traffic)]
    return [traffic.protocol] if traffic.protocol else []


def _subject(record: Flow | Loss | Use | Watch) -> _Subject:
    return {name: _spelt(value) for name, value in record._asdict().items()}


def _parsed(subject: _Subject, end: type[Endpoint | Side] = Endpoint) -> _Subject:
    parsed = dict(subject)
    for name, spelt in subject.items():
        if name in ("source", "destination"):
            ids = tuple(spelt.get("external_policy_ids", ()))
            parsed[name] = end(**{"address": "", **spelt, "external_policy_ids": ids})
        elif name == "fate":
            parsed[name] = Fate(spelt)
        elif name == "traffic" and spelt:
            protocol, port = spelt
            parsed[name] = Traffic(protocol, None if port is None else (port, port))
    return parsed


def _witnesses(project_id: str, *ends: Endpoint) -> set[str]:
    """A target in a shared group may be another project's, which gets a copy."""
    return {project_id, *(end.project_id for end in ends if end.target_id)}


def bucket_of(flow: Flow) -> str:
    """Each source has its own for each fate, so a scan crowds out nothing else."""
    source = flow.source
    who = source.target_id or "".join(source.external_policy_ids[:1]) or "nobody"
    return f"{flow.l3_policy_id} {who} {flow.fate} {flow.is_answered:d}"


def of_flow(flow: Flow) -> Iterator[Line]:
    """One for each project that may see it."""
    witnesses = sorted(_witnesses(flow.project_id, flow.source, flow.destination))
    for project_id in witnesses:
        is_copy = project_id != flow.project_id
        bucket = f"{bucket_of(flow)} {is_copy:d}"
        yield Line.of(project_id, bucket, _subject(flow))


def flow(subject: _Subject) -> Flow:
    """The one that a stored line is of."""
    return Flow(**_parsed(subject))


def of_loss(loss: Loss) -> Iterator[Line]:
    """One for each project that may see it."""
    subject = _subject(loss._replace(hides_use=False))
    for project_id in _witnesses(loss.project_id, loss.source):
        yield Line.of(project_id, "", subject)


def of_use(use: Use) -> Line:
    """Its line."""
    _, bucket = use.buckets
    return Line.of(use.project_id, bucket, _subject(use))


def of_watch(watch: Watch) -> Line:
    """Its line."""
    return Line.of(watch.project_id, "", _subject(watch))


def of_count(fate: Fate, *, is_lost: bool) -> Line:
    """That of all connections with a fate, or of those of them that were lost."""
    return Line.of("", "", {"fate": fate, "is_lost": is_lost})


def flows(
    transaction: Transaction,
    project_id: str,
    since: float,
    mentions: totals.Mentions = (),
    most: int | None = None,
) -> dict[Flow, Total]:
    """Those that a project may see, or the ``most`` that are each source's latest."""
    if most:
        found = totals.FLOWS.read_fairly(transaction, project_id, since, mentions, most)
    else:
        found = totals.FLOWS.read(transaction, [project_id], since, mentions)
    return {flow(line.subject): line.total for line in found}


def losses(
    transaction: Transaction, project_id: str, since: float
) -> dict[Loss, Total]:
    """Those that a project may see."""
    found = totals.LOSSES.read(transaction, [project_id], since)
    return {Loss(**_parsed(line.subject)): line.total for line in found}


def uses(
    transaction: Transaction, project_ids: Collection[str], since: float = 0
) -> dict[Use, Total]:
    """Those in the L3 policies of some projects."""
    return _as_uses(totals.USES.read(transaction, project_ids, since))


def uses_around(
    transaction: Transaction,
    group_ids: Collection[str],
    peer_ids: Collection[str],
    since: float,
) -> dict[Use, Total]:
    """Those of some groups, and those with an end that is no group.

    :param peer_ids: the groups, including those, of which the latter are wanted.
    """

    def is_wanted(bucket: str) -> bool:
        near, far = Use.groups_of(bucket)
        if far:
            return near in group_ids or far in group_ids
        return near in peer_ids or not near

    return _as_uses(totals.USES.read_buckets(transaction, is_wanted, since))


def _as_uses(found: Iterable[totals.Stored]) -> dict[Use, Total]:
    return {Use(**_parsed(line.subject, Side)): line.total for line in found}


def watches(
    transaction: Transaction, project_ids: Collection[str]
) -> dict[Watch, Total]:
    """Those of the L3 policies of some projects."""
    found = totals.WATCHES.read(transaction, project_ids)
    return {Watch(**line.subject): line.total for line in found}


def counts(transaction: Transaction) -> dict[tuple[Fate, bool], int]:
    """All connections so far, by their fate and by whether they were lost."""
    return {
        (Fate(line.subject["fate"]), line.subject["is_lost"]): line.total.count
        for line in totals.COUNTS.read(transaction, [""])
    }
