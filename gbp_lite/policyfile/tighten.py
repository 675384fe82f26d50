"""Takes out of a policy file what recorded traffic has never used."""

import itertools

from gbp_lite.flows import cover
from gbp_lite.flows.hits import Item
from gbp_lite.flows.usage import Usage
from gbp_lite.model import durations, kinds
from gbp_lite.model.schema import Resource
from gbp_lite.policyfile.rewrite import CONSUMES, PROVIDES, RULE_SET, Rewrite
from gbp_lite.reach import ranges

_RULE_LISTS = ("allow", "policy_rules")
_MOST_NOTES = 20


def tighten(rewrite: Rewrite, usage: Usage, since: float) -> None:
    """A rule that is used at all stays as wide as it is."""
    doubtful = usage.doubtful(since)
    notes: list[str] = []
    for id in usage.rule_set_ids():
        if id in doubtful:
            continue
        found = usage.unused(id, since)
        if not _is_self_contained(usage, id):
            found = iter(_drop_users(rewrite, usage, id, since))
        unused = list(itertools.islice(found, _MOST_NOTES + 1))
        for item in unused[:_MOST_NOTES]:
            watched = durations.spelt(usage.watched_as_it_is(item, since))
            notes.append(f"  {usage.describe(item)}, watched for {watched}")
        if unused[_MOST_NOTES:]:
            notes.append(f"  and more of {usage.describe(Item(id))}")
        if unused and _is_self_contained(usage, id):
            _rebuild(rewrite, usage, id, since)
    heading = "Dropped as unused:" if notes else "Nothing has been dropped as unused."
    rewrite.notes += [heading, *notes]
    if doubtful:
        names = [usage.describe(Item(id)) for id in doubtful]
        rewrite.notes.append(
            f"Kept, as not all their traffic was recorded: {ranges.listed(names)}."
        )


def _is_self_contained(usage: Usage, id: str) -> bool:
    """Whether nothing but the file's own parties could miss it, or a part of it."""
    rule_set = usage.policy.rule_sets[id]
    if rule_set["shared"] or rule_set["parent_id"] or usage.has_children(id):
        return False
    users = itertools.chain(*usage.hits.users(id))
    return usage.owns(id) and all(map(usage.is_own, users))


def _drop_users(rewrite: Rewrite, usage: Usage, id: str, since: float) -> list[Item]:
    """Returns the project's own that have not used it, and now leave it."""
    name, dropped = rewrite.key(RULE_SET, id), []
    for item in usage.hits.idle_users(id, since):
        party_id = item.consumer_id or item.provider_id
        if usage.is_own(party_id):
            side = CONSUMES if item.consumer_id else PROVIDES
            rewrite.leave(rewrite.party(party_id), side, name)
            dropped.append(item)
    return dropped


def _rebuild(rewrite: Rewrite, usage: Usage, id: str, since: float) -> None:
    """Put in its place the fewest rule sets that have just what is used of it."""
    hits, name = usage.hits, rewrite.key(RULE_SET, id)
    for side, ids in zip((CONSUMES, PROVIDES), hits.users(id), strict=True):
        for party_id in ids:
            rewrite.leave(rewrite.party(party_id), side, name)
    cells = [
        (
            item.consumer_id,
            item.provider_id,
            rewrite.key(kinds.POLICY_RULE, item.rule_id),
        )
        for item in hits.totals[id]
        if all(item) and not hits.is_idle(item, since)
    ]
    groups = usage.policy.groups
    boxes = cover.cover(cells, {id for id in groups if groups[id]["intra_ptg_allow"]})
    entries = rewrite.entries(RULE_SET)
    body = entries[name]
    if not boxes:
        del entries[name]
    in_force = {
        rewrite.key(kinds.POLICY_RULE, it.rule["id"]) for it in hits.clauses(id)
    }
    for position, (consumers, providers, used) in enumerate(boxes):
        part, narrowed = name, _without_rules(body, in_force - used)
        if position:
            part = rewrite.add(RULE_SET, name, narrowed)
            rewrite.comments[part].append(
                f"Split from {name}, to leave out the unused."
            )
        else:
            entries[name] = narrowed
        rewrite.join(map(rewrite.party, consumers), CONSUMES, part)
        rewrite.join(map(rewrite.party, providers), PROVIDES, part)


def _without_rules(body: Resource, names: set[str]) -> Resource:
    narrowed = dict(body)
    for key in body.keys() & _RULE_LISTS:
        narrowed[key] = [name for name in body[key] if name not in names]
        if not narrowed[key]:
            del narrowed[key]
    return narrowed
