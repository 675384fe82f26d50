"""Finds out whether an uplink's addresses are free, before the router takes them."""

import pathlib

from gbp_lite.agent.kernel.links import Link
from gbp_lite.agent.router import frames
from gbp_lite.agent.router.probe import Probe


class Claim:
    """For as long as one uplink stays on one bridge. Call ``survey``, then ``ask``."""

    def __init__(self, namespace: pathlib.Path) -> None:
        #: The addresses that the router wants and must not use yet.
        self.withheld: set[str] = set()
        #: By address, the MAC of the other machine that has it.
        self.clashes: dict[str, str] = {}
        self.probe: Probe | None = None
        self._namespace = namespace
        self._asked: set[str] = set()
        self._doubted: set[str] = set()
        self._mac = ""

    def close(self) -> None:
        """Give up any probe."""
        if self.probe:
            self.probe.close()
        self.probe = None

    @property
    def is_settled(self) -> bool:
        """Whether each address is either the router's or known to be another's."""
        return self.withheld <= self.clashes.keys()

    def doubt(self, addresses: set[str]) -> None:
        """Have these probed again. Any that the router has, it keeps."""
        self._doubted |= addresses

    def survey(self, wanted: set[str], held: set[str]) -> None:
        """Bring ``withheld`` up to date. The caller takes the other addresses now."""
        free = self._conclude()
        self.withheld = wanted - held - free
        self.clashes = {at: mac for at, mac in self.clashes.items() if at in wanted}
        self._doubted &= wanted

    def _conclude(self) -> set[str]:
        """Returns the addresses that a probe has just found free."""
        if not self.probe:
            return set()
        self.probe.advance()
        if not self.probe.is_over:
            return set()
        for address in self._asked:
            self.clashes.pop(address, None)
        for address, mac in filter(None, map(frames.claim_in, self.probe.heard)):
            if address in self._asked and mac != self._mac:
                self.clashes[address] = mac
        self.close()
        return self._asked - self.clashes.keys()

    def ask(self, link: Link) -> None:
        """Prepare a probe, if one is needed and none is under way.

        It is first sent at the next flush. By then any router of ours that is
        handing an address over has had its turn, and has let go of it.
        """
        open_questions = (self.withheld - self.clashes.keys()) | self._doubted
        if open_questions and not self.probe:
            self._asked, self._doubted, self._mac = open_questions, set(), link.mac
            questions = [frames.who_has(address, link.mac) for address in self._asked]
            self.probe = Probe(self._namespace, link.name, questions)
