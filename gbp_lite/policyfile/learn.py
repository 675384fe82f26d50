"""Adds the rule sets that allow what audit mode has seen answered."""

import collections
import functools
import itertools
import operator
from collections.abc import Collection, Iterable, Mapping

from gbp_lite.flows import cover
from gbp_lite.flows.cover import Box, Cell
from gbp_lite.flows.usage import Usage
from gbp_lite.flows.uses import Use
from gbp_lite.model import addresses, kinds, traffic
from gbp_lite.model.flows import Total
from gbp_lite.model.schema import Kind, Resource, timestamp
from gbp_lite.model.text import counted
from gbp_lite.model.traffic import Traffic
from gbp_lite.policyfile import reader
from gbp_lite.policyfile.document import ALLOW
from gbp_lite.policyfile.rewrite import CONSUMES, PROVIDES, RULE_SET, Rewrite
from gbp_lite.reach import ranges

_MOST_EXAMPLES = 5
_MOST_UNANSWERED_PAIRS = 100
_MOST_PORTS = 10
_PORT_ZERO = (0, 0)


def learn(rewrite: Rewrite, usage: Usage, since: float) -> None:
    """An outside end is opened for just the addresses that were seen."""
    _Lesson(rewrite, usage, since).write()


class _Lesson:
    """In a cell, an end is a group's id or an outside address."""

    def __init__(self, rewrite: Rewrite, usage: Usage, since: float) -> None:
        self._rewrite = rewrite
        self._usage = usage
        self._groups = usage.policy.groups
        self._answered: dict[Cell, Total] = {}
        self._unanswered: dict[Cell, Total] = {}
        self._vague: set[str] = set()
        self._enforced: set[str] = set()
        self._actions: dict[bool, str] = {}
        self._outsiders: dict[object, Resource] = {}
        for use, total in usage.uses.items():
            if use.is_audited and total.last_at >= since and self._is_wanting(use):
                self._sort(use, total)

    def _is_wanting(self, use: Use) -> bool:
        """Whether it is between groups that are still there, and no rule allows it."""
        ids = [side.group_id for side in (use.source, use.destination) if side.group_id]
        permits = self._usage.hits.permits.get(use.l3_policy_id)
        if use.project_id != self._usage.project_id or permits is None:
            return False
        if not all(id in self._groups for id in ids):
            return False
        return not (use.traffic and permits.allows(use))

    def _sort(self, use: Use, total: Total) -> None:
        sides = use.source, use.destination
        ends = [side.group_id or side.address for side in sides]
        groups = (self._groups[end] for end in ends if end in self._groups)
        if not all(map(kinds.is_audited, groups)):
            # It may have been shut on purpose, and a guardrail may deny it by now.
            if use.is_needed and use.traffic:
                self._enforced.add(
                    f"{' -> '.join(map(self._name, ends))} {use.traffic}"
                )
        elif not (use.traffic and all(ends)):
            if use.is_needed:
                self._vague.add(" -> ".join(map(self._name, ends)))
        elif use.traffic.ports != _PORT_ZERO:
            found = self._answered if use.is_needed else self._unanswered
            cell = (*ends, str(use.traffic))
            found[cell] = total + found.get(cell)

    def _name(self, end: str) -> str:
        return self._usage.parties[end].name if end in self._groups else end or "others"

    def write(self) -> None:
        open_groups = {id for id, it in self._groups.items() if it["intra_ptg_allow"]}
        boxes = cover.cover(self._answered, open_groups)
        for box in sorted(boxes, key=self._title):
            self._add(box)
        notes = self._rewrite.notes
        connections = sum(total.count for total in self._answered.values())
        notes.append(
            f"Learned {counted(len(boxes), 'rule set')} from "
            f"{counted(connections, 'answered connection')} in audit mode."
        )
        if self._vague:
            notes.append(
                "There was no room to record all that was answered, so rules may be "
                f"missing for {ranges.listed(sorted(self._vague))}."
            )
        if self._enforced:
            notes.append(
                "Left out, as its groups are no longer in audit mode: "
                f"{ranges.listed(sorted(self._enforced), _MOST_PORTS)}."
            )
        self._note_unanswered()

    def _side_name(self, ends: Collection[str]) -> str:
        """Empty for several groups."""
        names = {self._name(end) if end in self._groups else "outside" for end in ends}
        return names.pop() if len(names) == 1 else ""

    def _title(self, box: Box) -> str:
        consumers, providers, entries = box
        source, destination = self._side_name(consumers), self._side_name(providers)
        if source and destination:
            return f"{source}-to-{destination}"
        if source or destination:
            return f"from-{source}" if source else f"to-{destination}"
        return f"common-{_simplified(entries)[0]}"

    def _add(self, box: Box) -> None:
        rewrite, (consumers, providers, entries) = self._rewrite, box
        groups = (
            self._groups[id] for id in self._groups.keys() & (consumers | providers)
        )
        is_shared = any(group["shared"] for group in groups)
        body = self._body(_simplified(entries), is_shared)
        name = rewrite.add(RULE_SET, self._title(box), body)
        rewrite.comments[name] += self._evidence(box)
        if is_shared:
            rewrite.comments[name].append(
                "A shared group can use only shared rule sets."
            )
        for side, ends, others in (
            (CONSUMES, consumers, providers),
            (PROVIDES, providers, consumers),
        ):
            parties = [rewrite.party(end) for end in ends if end in self._groups]
            if outside := frozenset(end for end in ends if end not in self._groups):
                parties.append(self._outsider(name, outside, others))
            rewrite.join(parties, side, name)

    def _body(self, entries: Iterable[Traffic], is_shared: bool) -> Resource:
        """``allow`` would mean the entries with its names, which may say otherwise."""
        entries_of = self._rewrite.entries
        taken = {*entries_of(kinds.POLICY_RULE), *entries_of(kinds.POLICY_CLASSIFIER)}
        action = entries_of(kinds.POLICY_ACTION).get(ALLOW)
        is_in_the_way = is_shared and action is not None and not action.get("shared")
        body = collections.defaultdict(list)
        for entry in entries:
            if is_in_the_way or str(entry) in taken:
                body["policy_rules"].append(self._rule(entry, is_shared))
            else:
                body["allow"].append(str(entry))
        return {**_sharing(is_shared), **body}

    def _rule(self, entry: Traffic, is_shared: bool) -> str:
        """Spells one out, with a classifier and an action that nothing else uses."""

        def add(kind: Kind, name: str, body: Resource) -> str:
            return self._rewrite.add(kind, name, _sharing(is_shared) | body)

        if is_shared not in self._actions:
            self._actions[is_shared] = add(kinds.POLICY_ACTION, "allow-learned", {})
        matches = {key: it for key, it in reader.classifier_of(entry).items() if it}
        name = f"learned-{entry}"
        rule = {
            "policy_classifier": add(kinds.POLICY_CLASSIFIER, name, matches),
            "policy_actions": [self._actions[is_shared]],
        }
        return add(kinds.POLICY_RULE, name, rule)

    def _outsider(
        self, rule_set: str, outside: frozenset[str], group_ids: Iterable[str]
    ) -> Resource:
        """The entry of a new external policy, for just these addresses."""
        l3_policies = self._usage.policy.l3_policies
        segment_ids = frozenset(
            segment_id
            for id in group_ids
            for segment_id in l3_policies[self._groups[id]["l3_policy_id"]][
                "external_segments"
            ]
        )
        if (outside, segment_ids) not in self._outsiders:
            key = functools.partial(self._rewrite.key, kinds.EXTERNAL_SEGMENT)
            body = self._outsiders[outside, segment_ids] = {
                "external_segments": sorted(map(key, segment_ids)),
                "cidrs": addresses.prefixes(map(addresses.point, outside)),
            }
            self._rewrite.add(kinds.EXTERNAL_POLICY, f"seen-{rule_set}", body)
        return self._outsiders[outside, segment_ids]

    def _evidence(self, box: Box) -> list[str]:
        cells = self._answered.keys() & itertools.product(*box)
        totals = {self._spelt(cell): self._answered[cell] for cell in cells}
        whole = functools.reduce(operator.add, totals.values())
        busiest = sorted(totals, key=lambda text: (-totals[text].count, text))
        lines = [
            f"Learned from {counted(whole.count, 'answered connection')}, "
            f"{timestamp(whole.first_at)} to {timestamp(whole.last_at)}:",
            *(
                f"  {text} ({totals[text].count:,})"
                for text in busiest[:_MOST_EXAMPLES]
            ),
        ]
        if more := len(busiest[_MOST_EXAMPLES:]):
            lines.append(f"  and {more:,} more")
        return lines

    def _spelt(self, cell: Cell) -> str:
        source, destination, entry = cell
        return f"{self._name(source)} -> {self._name(destination)} {entry}"

    def _note_unanswered(self) -> None:
        by_pair: dict[str, dict[str, Total]] = collections.defaultdict(dict)
        for cell in self._unanswered.keys() - self._answered.keys():
            source, destination, entry = cell
            pair = f"{self._name(source)} -> {self._name(destination)}"
            by_pair[pair][entry] = self._unanswered[cell]
        if not by_pair:
            return
        notes = self._rewrite.notes
        notes.append(
            "These were sent but never answered, and are not allowed below. Add those "
            "that are meant, such as logs:"
        )
        pairs = sorted(by_pair, key=lambda pair: (len(by_pair[pair]), pair))
        notes += (
            f"  {pair} {_ports(by_pair[pair])}"
            for pair in pairs[:_MOST_UNANSWERED_PAIRS]
        )
        if more := len(pairs[_MOST_UNANSWERED_PAIRS:]):
            notes.append(f"  and {counted(more, 'more pair')}")


def _sharing(is_shared: bool) -> Resource:
    return {"shared": True} if is_shared else {}


def _simplified(entries: Iterable[str]) -> list[Traffic]:
    return traffic.simplify(map(Traffic.parse, entries))


def _ports(totals: Mapping[str, Total]) -> str:
    busiest = sorted(totals, key=lambda entry: (-totals[entry].count, entry))
    counts = [f"{entry} ({totals[entry].count:,})" for entry in busiest]
    if len(counts) <= _MOST_PORTS:
        return ", ".join(counts)
    return f"{ranges.listed(counts, 3)}, which looks like a scan"
