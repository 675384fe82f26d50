"""Keeps a ``State`` in step with the kernel, from one dump and then its events."""

import contextlib
import errno
import socket
from typing import Any

from pyroute2.netlink import (
    NLM_F_DUMP,
    NLM_F_DUMP_INTR,
    NLM_F_MULTI,
    NLM_F_REQUEST,
    rtnl,
)
from pyroute2.netlink.rtnl.fibmsg import fibmsg
from pyroute2.netlink.rtnl.ifaddrmsg import ifaddrmsg
from pyroute2.netlink.rtnl.ifinfmsg import ifinfmsg
from pyroute2.netlink.rtnl.marshal import MarshalRtnl
from pyroute2.netlink.rtnl.ndmsg import ndmsg
from pyroute2.netlink.rtnl.rtmsg import rtmsg
from pyroute2.netlink.rtnl.tcmsg import tcmsg

from gbp_lite.agent.kernel import links, qdiscs
from gbp_lite.agent.kernel.state import State

_OF_LINKS = (rtnl.RTM_NEWLINK, rtnl.RTM_DELLINK)
_OF_RULES = (rtnl.RTM_NEWRULE, rtnl.RTM_DELRULE)
_RULES = (rtnl.RTM_GETRULE, fibmsg, socket.AF_UNSPEC)
_LINKS = (rtnl.RTM_GETLINK, ifinfmsg, socket.AF_UNSPEC)
_ROUTES = (rtnl.RTM_GETROUTE, rtmsg, socket.AF_UNSPEC)
_EVERYTHING = (
    _LINKS,
    (rtnl.RTM_GETADDR, ifaddrmsg, socket.AF_UNSPEC),
    _ROUTES,
    _RULES,
    (rtnl.RTM_GETQDISC, tcmsg, socket.AF_UNSPEC),
    (rtnl.RTM_GETNEIGH, ndmsg, socket.AF_UNSPEC),
    (rtnl.RTM_GETNEIGH, ndmsg, socket.AF_BRIDGE),
)
_OF_THE_HOST = (_LINKS, (rtnl.RTM_GETADDR, ifaddrmsg, socket.AF_INET))
_HOST_GROUPS = rtnl.RTMGRP_LINK | rtnl.RTMGRP_IPV4_IFADDR
_ALL_GROUPS = (
    rtnl.RTMGRP_LINK
    | rtnl.RTMGRP_NEIGH
    | rtnl.RTMGRP_IPV4_IFADDR
    | rtnl.RTMGRP_IPV6_IFADDR
    | rtnl.RTMGRP_IPV4_ROUTE
    | rtnl.RTMGRP_IPV6_ROUTE
    | rtnl.RTMGRP_IPV4_RULE
    | rtnl.RTMGRP_IPV6_RULE
    | rtnl.RTMGRP_TC
)
_SO_RCVBUFFORCE = 33
_QUEUE_BYTES = 32 << 20
_MESSAGE_BYTES = 1 << 16
_MOST_DUMPS = 3


class _Marshal(MarshalRtnl):  # type: ignore[misc]
    def get_parser(self, key: int, flags: int, sequence_number: int) -> Any:
        if key in _OF_LINKS:
            return links.parse_message
        if key in (rtnl.RTM_NEWQDISC, rtnl.RTM_DELQDISC):
            return qdiscs.parse_message
        return super().get_parser(key, flags, sequence_number)


class Mirror:
    """Follows the namespace in which it was made, or the host's links and addresses.

    Dumps and events come through one socket, so they arrive in their true order.
    """

    def __init__(self, *, is_host: bool = False) -> None:
        self.state = State()
        self._dumps = _OF_THE_HOST if is_host else _EVERYTHING
        self._marshal = _Marshal()
        self._is_lost = True
        self._stale_links: set[int] = set()
        self._has_stale_rules = False
        self._is_dumping = False
        self._socket = socket.socket(
            socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE
        )
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _QUEUE_BYTES)
        # Only the host's own root may go past the system's limit.
        with contextlib.suppress(PermissionError):
            self._socket.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, _QUEUE_BYTES)
        self._socket.bind((0, _HOST_GROUPS if is_host else _ALL_GROUPS))

    def fileno(self) -> int:
        """Readable while there is something to catch up on."""
        return self._socket.fileno()

    def close(self) -> None:
        """Stop following, and let go of the namespace."""
        self._socket.close()

    def catch_up(self) -> None:
        """Bring ``state`` up to the present."""
        self._read()
        while self._is_lost or self._stale_links or self._has_stale_rules:
            if self._is_lost:
                self._is_lost = False
                self.state.clear()
                for dump in self._dumps:
                    self._dump(*dump)
            elif self._has_stale_rules:
                self._has_stale_rules = False
                self.state.clear_rules()
                self._dump(*_RULES)
            else:
                request = ifinfmsg()
                request["index"] = self._stale_links.pop()
                self._ask(rtnl.RTM_GETLINK, request, 0)

    def read_routes(self) -> None:
        """Dump the routes again. Events tell too little of those with several hops."""
        self.state.clear_routes()
        self._dump(*_ROUTES)
        self.catch_up()

    def _dump(self, kind: int, message_class: Any, family: int) -> None:
        # A dump during which something changed may skip an entry.
        self._is_dumping = True
        for _ in range(_MOST_DUMPS):
            request = message_class()
            request["family"] = family
            if not self._ask(kind, request, NLM_F_DUMP) & NLM_F_DUMP_INTR:
                break
        self._is_dumping = False

    def _ask(self, kind: int, request: Any, flags: int) -> int:
        request["header"].update(type=kind, flags=NLM_F_REQUEST | flags)
        request.encode()
        self._socket.send(request.data)
        # The kernel answers as we read, so an empty socket is the answer's end.
        return self._read()

    def _read(self) -> int:
        """Apply all that is waiting. Returns the flags that its headers had."""
        flags = 0
        while True:
            try:
                data = self._socket.recv(_MESSAGE_BYTES)
            except BlockingIOError:
                return flags
            except OSError as error:
                if error.errno != errno.ENOBUFS:
                    raise
                self._is_lost = True
                continue
            if not self._is_lost:
                for message in self._marshal.parse(data):
                    flags |= message["header"]["flags"]
                    self._apply(message)

    def _apply(self, message: Any) -> None:
        header = message["header"]
        is_rule_event = (
            header["type"] in _OF_RULES and not header["flags"] & NLM_F_MULTI
        )
        if is_rule_event and (header["type"] == rtnl.RTM_DELRULE or self._is_dumping):
            # Rules can be alike, so only a dump of its own tells how many there are.
            self._has_stale_rules = True
        elif "link" in message and message["family"] == socket.AF_BRIDGE:
            # A bridge's word on its port is in another form, and only a part.
            self._stale_links.add(message["link"].index)
        else:
            self.state.apply(message)
