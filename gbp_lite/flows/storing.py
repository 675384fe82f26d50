"""Adds a tally to the stored totals, within their limits.

All is worked out before the write begins, which on SQLite needs the one lock.
"""

import collections
import dataclasses
import time
from collections.abc import Iterable
from typing import NamedTuple

from gbp_lite.db import totals
from gbp_lite.db.engine import Database, Transaction
from gbp_lite.db.totals import Line, Stored, Totals
from gbp_lite.flows import lines
from gbp_lite.flows.uses import Use
from gbp_lite.model import flows
from gbp_lite.model.flows import Flow, Tally, Total

#: For each source and fate. Once that is reached, a tally replaces only a few.
FLOWS_OF_A_SOURCE, _REPLACED_AT_ONCE = 500, 50
#: For each direction and fate.
USES_OF_A_PAIR, USES_OF_A_GROUP = 500, 5000
USE_DAYS = 400

_SECONDS_A_DAY = 86400


class Retention(NamedTuple):
    """How long idle flows are kept, and how many in all."""

    days: float
    most_flows: int


def store(database: Database, tally: Tally, retention: Retention) -> None:
    """All of it or none, and from one process. Its times are by this host's clock."""
    with database.read() as transaction:
        now = transaction.now
        plan = _Plan(transaction, tally, retention.most_flows)
    writing = database.write() if database.path else database.write_aside()
    with writing as transaction:
        totals.FLOWS.delete(transaction, plan.evicted)
        for table, found in plan.totals.items():
            table.write(transaction, found, plan.new[table])
        for table in (totals.FLOWS, totals.LOSSES):
            table.expire(transaction, now - retention.days * _SECONDS_A_DAY)
        for table in (totals.USES, totals.WATCHES):
            table.expire(transaction, now - USE_DAYS * _SECONDS_A_DAY)


class _Plan:
    def __init__(self, transaction: Transaction, tally: Tally, most_flows: int) -> None:
        self.totals: dict[Totals, dict[Line, Total]] = collections.defaultdict(dict)
        self.new: dict[Totals, set[Line]] = {}
        self.evicted: dict[str, Stored] = {}
        self._transaction = transaction
        self._clock_offset = transaction.now - time.time()
        self._dropped = Tally()
        self._add_flows(tally.flows, most_flows)
        self._add_uses(tally)
        for flow, total in tally.flows.items():
            self._add(totals.COUNTS, [lines.of_count(flow.fate, is_lost=False)], total)
        for loss, total in tally.losses.items():
            self._add(totals.COUNTS, [lines.of_count(loss.fate, is_lost=False)], total)
        for loss, total in (*tally.losses.items(), *self._dropped.losses.items()):
            if total.count:
                self._add(totals.LOSSES, lines.of_loss(loss), total)
                self._add(
                    totals.COUNTS, [lines.of_count(loss.fate, is_lost=True)], total
                )
        for watch, total in tally.watches.items():
            self._add(totals.WATCHES, [lines.of_watch(watch)], total)
        for table, found in self.totals.items():
            if table not in self.new:
                self.new[table] = table.missing(transaction, found)
        self._count_the_long_lived()

    def _add(self, table: Totals, found: Iterable[Line], total: Total) -> None:
        offset = self._clock_offset
        timed = Total(total.count, total.first_at + offset, total.last_at + offset)
        for line in found:
            self.totals[table][line] = timed + self.totals[table].get(line)

    def _count_the_long_lived(self) -> None:
        """A connection counts even if it was open before anybody watched."""
        for table in (totals.FLOWS, totals.USES):
            found = self.totals[table]
            for line in self.new[table]:
                if not found[line].count:
                    found[line] = dataclasses.replace(found[line], count=1)

    def _add_flows(self, seen: dict[Flow, Total], most_flows: int) -> None:
        table, transaction = totals.FLOWS, self._transaction
        of_lines = {line: flow for flow in seen for line in lines.of_flow(flow)}
        missing = table.missing(transaction, of_lines)
        arrivals = collections.defaultdict(list)
        for line, flow in of_lines.items():
            if line in missing:
                arrivals[line.bucket].append(line)
            else:
                self._add(table, [line], seen[flow])
        new = self.new[table] = set()
        for bucket, found in arrivals.items():
            # What is repeated is likelier to be meant than part of a scan.
            found.sort(key=lambda line: seen[of_lines[line]].count, reverse=True)
            room = FLOWS_OF_A_SOURCE - table.size(transaction, bucket)
            taken = min(max(room, _REPLACED_AT_ONCE), len(found), most_flows - len(new))
            self._evict(taken - room, bucket)
            for line in found[:taken]:
                new.add(line)
                self._add(table, [line], seen[of_lines[line]])
            for line in found[taken:]:
                self._drop(line.project_id, of_lines[line], seen[of_lines[line]])
        if new:
            size = table.size(transaction) + len(new) - len(self.evicted)
            self._evict(size - most_flows)
        self._drop_the_evicted(seen)

    def _evict(self, number: int, bucket: str | None = None) -> None:
        if number <= 0:
            return
        spare = 0 if bucket else len(self.evicted)
        oldest = totals.FLOWS.oldest(self._transaction, number + spare, bucket)
        others = [line for line in oldest if line.id not in self.evicted]
        self.evicted |= {line.id: line for line in others[:number]}

    def _drop_the_evicted(self, seen: dict[Flow, Total]) -> None:
        now = time.time()
        for _, project_id, subject, total in self.evicted.values():
            flow = lines.flow(subject)
            self._drop(project_id, flow, Total(total.count, now, now) + seen.get(flow))

    def _drop(self, project_id: str, flow: Flow, total: Total) -> None:
        # A guest's copy is not counted again.
        if project_id == flow.project_id:
            self._dropped.lose(flows.loss_of(flow, hides_use=False), total)

    def _add_uses(self, tally: Tally) -> None:
        waiting: dict[Use, Total] = {}
        for flow, total in tally.flows.items():
            if use := Use.of(flow):
                waiting[use] = total + waiting.get(use)
        for loss, total in tally.losses.items():
            if loss.hides_use:
                use = Use.hidden_by(loss)
                waiting[use] = total + waiting.get(use)
        self.new[totals.USES] = set()
        sizes = _Sizes(self._transaction)
        while waiting:
            waiting = self._admit(waiting, sizes)

    def _admit(self, waiting: dict[Use, Total], sizes: "_Sizes") -> dict[Use, Total]:
        """Returns those for which there is no room, with less detail."""
        table, new = totals.USES, self.new[totals.USES]
        of_uses = {use: lines.of_use(use) for use in waiting}
        missing = table.missing(self._transaction, of_uses.values()) - new
        left: dict[Use, Total] = {}
        for use, line in of_uses.items():
            if line in missing and not sizes.take(use):
                left[use.coarser()] = waiting[use] + left.get(use.coarser())
                continue
            if line in missing:
                new.add(line)
            self._add(table, [line], waiting[use])
        return left


class _Sizes:
    """How full the buckets of uses are."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._sizes: dict[str, int] = {}

    def _of(self, buckets: str) -> int:
        if buckets not in self._sizes:
            self._sizes[buckets] = totals.USES.size(self._transaction, buckets)
        return self._sizes[buckets]

    def take(self, use: Use) -> bool:
        """Whether there was room for one more. For a vague one there always is."""
        if use.traffic is None:
            return True
        group, pair = use.buckets
        if self._of(group) >= USES_OF_A_GROUP or self._of(pair) >= USES_OF_A_PAIR:
            return False
        self._sizes[group] += 1
        self._sizes[pair] += 1
        return True
