"""Keeps a router's ruleset, with one transaction for each flush."""

import contextlib
import pathlib
from collections.abc import Callable, Collection, Iterator, Mapping

from gbp_lite.agent import desired, system
from gbp_lite.agent.firewall import script
from gbp_lite.agent.firewall.nftables import Nftables
from gbp_lite.agent.firewall.ruleset import Ruleset
from gbp_lite.agent.journal import Journal
from gbp_lite.model.text import quote

# That of release 1.0.
_FORMER_RECEIPT = "ruleset"


class Firewall:
    """nft lists a ruleset in other words than it was given, and slowly. So the
    kernel is known to hold what was loaded for as long as its generation stays the
    same. A receipt carries that knowledge over a restart."""

    def __init__(
        self,
        router: desired.Router,
        nftables: Nftables,
        directory: pathlib.Path,
        journal: Journal,
    ) -> None:
        #: Is called before the kernel's sets are emptied, with all that they noted.
        self.before_emptying: Callable[[], None] = lambda: None
        self._ruleset = Ruleset(router)
        self._nftables = nftables
        self._receipt = directory / "firewall"
        self._journal = journal
        self._generation: int | None = None
        self._loaded_digest = 0
        self._foreign_tables: list[str] = []

    @property
    def problems(self) -> list[str]:
        """A table that belongs to a running program cannot be deleted."""
        return [
            f"another program keeps the nftables table {quote(name)} in the router; "
            "end that program"
            for name in self._foreign_tables
        ]

    @property
    def is_current(self) -> bool:
        """Whether the kernel holds what it was last given."""
        return self._generation == self._nftables.generation()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[int]:
        """For a block that makes one, which alters no verdict, on this generation."""
        generation = self._generation or 0
        yield generation
        self._note(generation + 1)

    def flush(
        self,
        changes: desired.Changes,
        plugged: Mapping[str, desired.Port],
        port_ids: Collection[str],
    ) -> bool:
        """Returns whether the kernel may have held something else than it was given.

        See ``Ruleset.update`` for the arguments.
        """
        difference, labels = self._ruleset.update(changes, plugged, port_ids)
        is_in_doubt = not self.is_current
        if self._generation is None:
            self._adopt()
        elif is_in_doubt:
            self.before_emptying()
            self._replace("load the filter again, as somebody else has run nft")
        elif difference:
            self._load(difference, self._generation)
            for label in labels:
                self._journal.add(f"update the filter for {label}")
        if is_in_doubt or self._foreign_tables:
            self._foreign_tables = self._nftables.foreign_tables()
        return is_in_doubt

    def _adopt(self) -> None:
        generation = self._nftables.generation()
        loaded, _, digest = system.read_file(self._receipt).partition(" ")
        if loaded == str(generation) and digest == f"{self._ruleset.digest:x}":
            self._generation, self._loaded_digest = generation, self._ruleset.digest
            return
        self.before_emptying()
        if loaded == str(generation):
            # Whatever they hold now, each is emptied and then filled or deleted.
            old = dict.fromkeys(self._nftables.holders(), "?")
            with contextlib.suppress(system.HostError):
                self._load(script.difference(old, self._ruleset.whole()), generation)
                self._journal.add("bring the filter up to date")
                return
        former = self._receipt.with_name(_FORMER_RECEIPT)
        self._replace(
            "take over from release 1.0" if former.exists() else "load the filter"
        )
        former.unlink(missing_ok=True)

    def _replace(self, deed: str) -> None:
        """This mends any damage and deletes others' tables, but can lose a packet."""
        whole = script.difference({}, self._ruleset.whole())
        self._load(f"flush ruleset\n{whole}", self._nftables.generation())
        self._journal.add(deed)

    def _load(self, text: str, generation: int) -> None:
        self._nftables.load(text)
        if self._nftables.generation() != generation + 1:
            raise system.HostError("somebody else is changing the ruleset")
        self._loaded_digest = self._ruleset.digest
        self._note(generation + 1)

    def _note(self, generation: int) -> None:
        self._generation = generation
        system.write_file(self._receipt, f"{generation} {self._loaded_digest:x}")
