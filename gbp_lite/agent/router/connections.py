"""Removes tracked connections that a change has made wrong.

The ruleset judges every packet anew. But the kernel remembers which end began a
connection and how it was translated, for as long as its packets keep coming.
"""

import contextlib
import functools
import math
import pathlib
import time
from collections.abc import Callable, Collection, Iterator

from gbp_lite.agent import desired, layout, system
from gbp_lite.agent.journal import Journal
from gbp_lite.agent.kernel.conntrack import Connection, Conntrack
from gbp_lite.agent.router.translator import Translator

# Time for a revoked flow to send a packet, and for its last replies to arrive.
_DENIED_SECONDS = 0.5


class Connections:
    """Those of one router."""

    def __init__(
        self, router: desired.Router, namespace: pathlib.Path, journal: Journal
    ) -> None:
        #: When it wants a flush, even if nothing happens.
        self.due_at = math.inf
        self._router = router
        self._namespace = namespace
        self._journal = journal
        # These three are as of the last flush.
        self._host = desired.Host()
        self._general: object = None
        self._translations: dict[str, tuple[desired.Translation, ...]] = {}

    def forget(self, gone: Collection[str]) -> None:
        """Else the next owner of an address would inherit its connections."""
        if gone:
            ends = set(gone)
            self._delete(
                lambda old: old.original.source in ends or old.reply.source in ends,
                ends,
                "of addresses that have gone",
            )

    def flush(self, changes: desired.Changes, *, is_in_doubt: bool) -> None:
        """Call it once the ruleset and the routes are in place.

        :param is_in_doubt: whether those may have been other than the policy said.
        """
        refloated = self._note_floating(changes) | self._note_relays()
        if self._note_general(changes) or is_in_doubt:
            self._forget_mistranslated(near=())
        elif refloated:
            self._forget_mistranslated(near=refloated)
        if time.monotonic() >= self.due_at:
            self.due_at = math.inf
            self.check()
        if changes:
            self.due_at = time.monotonic() + _DENIED_SECONDS

    def check(self) -> None:
        """Forget the flows that the ruleset has marked as no longer allowed.

        Else one from A to B would shut out an allowed one from B to A between the
        same ports, whose packets would count as its replies.
        """
        with self._table() as table:
            table.delete_marked(layout.DENIED)

    def _note_floating(self, changes: desired.Changes) -> set[str]:
        """Returns the floating and fixed addresses whose translations differ."""
        differing: set[str] = set()
        for port_id in changes.refloated:
            before = self._translations.pop(port_id, ())
            if after := self._router.translations.get(port_id, ()):
                self._translations[port_id] = after
            for _, floating, fixed in (*before, *after):
                differing.update((floating, fixed))
        return differing

    def _note_relays(self) -> set[str]:
        """Returns addresses that all connections to changed published ports have."""
        before, self._host = self._host, self._router.host
        if self._host.relays_like(before):
            return set()
        relays = {*before.relays, *self._host.relays}
        return {
            *before.addresses,
            *self._host.addresses,
            *(relay.via for relay in relays),
        }

    def _note_general(self, changes: desired.Changes) -> bool:
        """Returns whether anything else that bears on translation differs."""
        if not changes.topology:
            return False
        router, before = self._router, self._general
        uplinks = {
            name: (uplink.subnet.cidr, uplink.routes, uplink.source_nat)
            for name, uplink in router.uplinks.items()
        }
        redirects = {
            name: port
            for name, port in router.dns_ports.items()
            if port != desired.DNS_PORT
        }
        self._general = uplinks, redirects, router.topology.pools
        return self._general != before

    def _forget_mistranslated(self, near: Collection[str]) -> None:
        # It takes as long to make as the router is large, and is seldom needed.
        translator = functools.cache(lambda: Translator(self._router))
        self._delete(
            lambda old: not translator().agrees_with(old),
            near,
            "whose translation has changed",
        )

    def _delete(
        self, is_wrong: Callable[[Connection], bool], near: Collection[str], which: str
    ) -> None:
        with self._table() as table:
            wrong = list(filter(is_wrong, table.connections(near)))
            for connection in wrong:
                table.delete(connection)
        if wrong:
            self._journal.add(f"forget the connections {which} ({len(wrong):,})")

    @contextlib.contextmanager
    def _table(self) -> Iterator[Conntrack]:
        try:
            with contextlib.closing(Conntrack(self._namespace)) as table:
                yield table
        except OSError as error:
            raise system.HostError(
                f"cannot forget tracked connections: {error.strerror}"
            ) from error
