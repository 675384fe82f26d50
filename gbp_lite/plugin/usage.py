"""``hits``, ``unused`` and ``learn``, as one caller asks them about its project."""

import collections
import itertools
from collections.abc import Iterator
from typing import Any

from gbp_lite import exceptions
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.db.store import Store
from gbp_lite.flows import lines
from gbp_lite.flows.hits import Item
from gbp_lite.flows.usage import Usage
from gbp_lite.model import durations
from gbp_lite.model.flows import Fate
from gbp_lite.model.text import quote
from gbp_lite.plugin import arguments, flows, questions
from gbp_lite.policyfile import export, learn, tighten
from gbp_lite.policyfile.rewrite import Rewrite
from gbp_lite.reach import ranges
from gbp_lite.reach.visibility import Viewer

#: Of one rule set. Those that have been used are all listed.
MOST_IDLE_PAIRS = 100

# With this many unanswered flows, a source looks like a scanner.
_SCAN = 50

Json = dict[str, Any]


def _load(store: Store, actor: Actor) -> tuple[Usage, list[str]]:
    project_id = questions.project_of(actor)
    usage = Usage(store, project_id, Viewer(actor.viewer))
    return usage, flows.blindness(store, project_id)


def _counts(usage: Usage, item: Item) -> Json:
    total = usage.hits.total(item)
    return {
        "count": total.count if total else 0,
        "last": total and durations.iso(total.last_at),
        "is_complete": not usage.hits.is_in_doubt(item, 0),
    }


def _doubts(usage: Usage, since: float) -> list[str]:
    names = [usage.describe(Item(id)) for id in usage.doubtful(since)]
    if not (names and usage.watched(since)):
        return []
    return [
        f"not all traffic was recorded, so some may have used {ranges.listed(names)}"
    ]


def hits(service: Service, actor: Actor) -> Json:
    """What ``hits -f json`` prints."""
    usage, warnings = service.read(lambda store: _load(store, actor))
    return {
        "now": durations.iso(usage.now),
        "watched_seconds": int(usage.watched(0)),
        "rule_sets": [_of_rule_set(usage, id) for id in usage.rule_set_ids()],
        "warnings": warnings + _doubts(usage, 0),
    }


def _of_rule_set(usage: Usage, id: str) -> Json:
    def is_ours(pair: Item) -> bool:
        return usage.is_own(pair.consumer_id) or usage.is_own(pair.provider_id)

    found = usage.hits.totals[id]
    used = [item for item in found if item.kind == "pair" and not item.rule_id]
    others = (pair for pair in usage.hits.pairs(id) if pair not in found)
    idle = list(itertools.islice(filter(is_ours, others), MOST_IDLE_PAIRS + 1))
    pairs = [
        {
            "consumer": usage.parties[pair.consumer_id].name,
            "provider": usage.parties[pair.provider_id].name,
            **_counts(usage, pair),
        }
        for pair in (*filter(is_ours, used), *idle[:MOST_IDLE_PAIRS])
    ]
    return {
        "id": id,
        "name": usage.policy.rule_sets[id]["name"],
        **_counts(usage, Item(id)),
        "rules": [
            {
                "id": clause.rule["id"],
                "name": clause.rule["name"],
                "traffic": str(clause.traffic),
                **_counts(usage, Item(id, clause.rule["id"])),
            }
            for clause in usage.hits.clauses(id)
        ],
        "pairs": sorted(pairs, key=lambda pair: (pair["consumer"], pair["provider"])),
        "has_more_pairs": len(idle) > MOST_IDLE_PAIRS,
    }


def unused(service: Service, actor: Actor, since: object) -> Json:
    """What ``unused -f json`` prints."""
    usage, warnings = service.read(lambda store: _load(store, actor))
    start = arguments.since(since, usage.now)
    warnings += _doubts(usage, start)
    items = []
    for id in usage.rule_set_ids():
        found, has_more = _few_pairs(usage.unused(id, start))
        items += found
        if has_more:
            name = usage.describe(Item(id))
            warnings.append(f"{name} has more unused pairs than are listed")
    return {
        "now": durations.iso(usage.now),
        "since": durations.iso(start),
        "watched_seconds": int(usage.watched(start)),
        "unused": [_as_unused(usage, item, start) for item in items],
        "warnings": warnings,
    }


def _few_pairs(items: Iterator[Item]) -> tuple[list[Item], bool]:
    found: list[Item] = []
    pairs = 0
    for item in items:
        pairs += item.kind == "pair"
        if pairs > MOST_IDLE_PAIRS:
            return found, True
        found.append(item)
    return found, False


def _as_unused(usage: Usage, item: Item, since: float) -> Json:
    policy, parties = usage.policy, usage.parties
    return {
        "kind": item.kind,
        "description": usage.describe(item),
        "rule_set": policy.rule_sets[item.rule_set_id]["name"],
        "rule_set_id": item.rule_set_id,
        "rule": policy.rules[item.rule_id]["name"] if item.rule_id else None,
        "consumer": parties[item.consumer_id].name if item.consumer_id else None,
        "provider": parties[item.provider_id].name if item.provider_id else None,
        "last": _counts(usage, item)["last"],
        "watched_seconds": int(usage.watched_as_it_is(item, since)),
    }


def learned(service: Service, actor: Actor, since: object, tightens: bool) -> Json:
    """The policy file, with its comments beside it."""

    def write(store: Store) -> Json:
        usage, warnings = _load(store, actor)
        start = arguments.since(since, usage.now)
        watched = usage.watched(start)
        if tightens and not watched:
            raise exceptions.Conflict(
                "none of the project's traffic has been recorded in that time, so "
                "everything would look unused"
            )
        if tightens and flows.SWITCHED_OFF in warnings:
            raise exceptions.Conflict(
                f"{flows.SWITCHED_OFF}, so what is in use could look unused"
            )
        exported = export.export(store, service.conf, usage.project_id, actor.viewer)
        rewrite = Rewrite(exported, usage.policy)
        rewrite.notes.append(f"Traffic was recorded for {durations.spelt(watched)}.")
        rewrite.notes += (f"Warning: {warning}." for warning in warnings)
        if tightens:
            tighten.tighten(rewrite, usage, start)
        learn.learn(rewrite, usage, start)
        if exported.losses:
            listed = ranges.listed(exported.losses, 12)
            warnings.append(f"left out, as a file cannot restore them: {listed}")
        return {
            "policy": rewrite.document(),
            "notes": rewrite.notes + _scanners(store, usage.project_id, start),
            "comments": dict(rewrite.comments),
            "warnings": warnings,
        }

    return service.read(write)


def _scanners(store: Store, project_id: str, since: float) -> list[str]:
    """A scan that connects to an open port cannot be told from a client."""
    transaction, attempts = store.transaction, collections.Counter[str]()
    tried = lines.flows(transaction, project_id, since, [[Fate.AUDITED]])
    for flow in tried:
        if flow.project_id == project_id and flow.fate is Fate.AUDITED:
            attempts[flow.source.group] += not flow.is_answered
    for loss, total in lines.losses(transaction, project_id, since).items():
        # What was answered may have been lost too, but fills another bucket.
        if loss.fate is Fate.AUDITED and attempts[loss.source.group] >= _SCAN:
            attempts[loss.source.group] += total.count
    return [
        f"From {f'group {quote(group)}' if group else 'outside'} came about {count:,} "
        "attempts that nothing answered, as from a scan. Check what has been learned "
        "for that source, since an open port answers a scan too."
        for group, count in sorted(attempts.items())
        if count >= _SCAN
    ]
