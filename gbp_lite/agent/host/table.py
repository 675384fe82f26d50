"""Keeps the agent's table among the host's others, which it leaves alone."""

from gbp_lite.agent import system
from gbp_lite.agent.firewall import script
from gbp_lite.agent.firewall.nftables import Nftables
from gbp_lite.agent.firewall.script import Part
from gbp_lite.agent.journal import Journal


def name_of(mark: str) -> str:
    """Its family and its name."""
    return f"ip {mark.replace('-', '_')}"


def _deletion(name: str) -> str:
    return f"add table {name}\ndelete table {name}\n"


def remove(mark: str) -> None:
    """Delete it, if it is there."""
    system.run("nft", "--file", "-", text=_deletion(name_of(mark)))


class Table:
    """Others change the host's ruleset all the time, so its own text is compared."""

    def __init__(self, mark: str, journal: Journal) -> None:
        self.name = name_of(mark)
        self._journal = journal
        self._nftables = Nftables(system.CURRENT_NAMESPACE)
        self._generation: int | None = None
        self._loaded: Part = {}
        self._listing = ""

    def fileno(self) -> int:
        """Readable from anybody's transaction until ``is_in_doubt`` is read."""
        return self._nftables.fileno()

    def close(self) -> None:
        """Stop listening. The table stays."""
        self._nftables.close()

    @property
    def is_in_doubt(self) -> bool:
        """Whether somebody else has changed the ruleset since the last flush."""
        return self._generation != self._nftables.generation()

    def flush(self, wanted: Part) -> None:
        """Write the difference, or all of it if it has been tampered with."""
        generation, is_in_doubt = self._nftables.generation(), self.is_in_doubt
        self._generation = None
        if not self._loaded or (is_in_doubt and self._list() != self._listing):
            text = _deletion(self.name) + script.difference({}, wanted)
        else:
            text = script.difference(self._loaded, wanted)
        if text:
            self._loaded = {}
            self._nftables.load(text)
            self._listing = self._list()
            self._loaded = wanted if self._listing else {}
            self._journal.add(f"load the table {self.name}")
            generation += 1
        self._generation = generation

    def _list(self) -> str:
        return system.run("nft", "list", "table", *self.name.split(), ok=(0, 1))
