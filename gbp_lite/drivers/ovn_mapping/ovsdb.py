"""Transactions on the northbound database, at whichever server can take them."""

import time
from collections.abc import Sequence
from typing import Any

from gbp_lite import exceptions
from gbp_lite.drivers.ovn_mapping import jsonrpc
from gbp_lite.drivers.ovn_mapping.operations import Operation

_DATABASE = "OVN_Northbound"
_ELECTION_POLL_SECONDS = 0.1
_PASSING_ERRORS = ("cluster error", "not leader", "I/O error", "resources exhausted")
_STATUS = {
    "op": "select",
    "table": "Database",
    "where": [["name", "==", _DATABASE]],
    "columns": ["connected", "leader"],
}


class TransactionError(Exception):
    """The server refused a transaction, and applied none of it."""


class ConditionFailed(TransactionError):
    """A ``wait`` operation did not hold."""

    def __init__(self, operation: Operation) -> None:
        super().__init__(f"a condition on {operation['table']} does not hold")
        self.operation = operation


class DuplicateRow(TransactionError):
    """A row with the UUID of an inserted one exists."""


class _NotLeader(jsonrpc.Unavailable):
    """The server is up, and an election may soon make it of use."""


class Servers:
    """The configured servers. The one that served last is tried first."""

    def __init__(self, options: Any) -> None:
        self.timeout: float = options.timeout
        self._remotes: list[str] = list(options.nb_connection)
        self._preferred: str | None = None
        self._probe: float = options.inactivity_probe
        if options.inactivity_probe is None:
            self._probe = self.timeout / 2
        if options.nb_private_key:
            jsonrpc.use_tls(
                options.nb_private_key, options.nb_certificate, options.nb_ca_cert
            )

    def connect(self) -> jsonrpc.Connection:
        """A connection to the leader, or ``RetryLater``."""
        deadline = time.monotonic() + self.timeout
        remotes = sorted(self._remotes, key=lambda remote: remote != self._preferred)
        while True:
            failures: dict[str, jsonrpc.Unavailable] = {}
            for remote in remotes:
                try:
                    return self._connect_to(remote)
                except jsonrpc.Unavailable as failure:
                    failures[remote] = failure
            may_elect = any(isinstance(why, _NotLeader) for why in failures.values())
            if not may_elect or time.monotonic() > deadline:
                raise _retry_later(failures)
            time.sleep(_ELECTION_POLL_SECONDS)

    def _connect_to(self, remote: str) -> jsonrpc.Connection:
        # A frozen server must leave time for the others.
        timeout = self.timeout / len(self._remotes)
        connection = jsonrpc.Connection(remote, timeout, self._probe)
        try:
            (result,) = connection.call("transact", ["_Server", _STATUS], timeout)
            self._check(result["rows"])
        except jsonrpc.Unavailable:
            connection.close()
            raise
        self._preferred = remote
        return connection

    def _check(self, statuses: Sequence[dict[str, bool]]) -> None:
        if not statuses:
            raise jsonrpc.Unavailable(f"it has no database {_DATABASE}")
        if not statuses[0]["connected"]:
            raise _NotLeader("it is cut off from its cluster")
        # A follower passes writes on, which serves when there is no other address.
        if not statuses[0]["leader"] and len(self._remotes) > 1:
            raise _NotLeader("it is not the leader")


def _retry_later(failures: dict[str, jsonrpc.Unavailable]) -> exceptions.RetryLater:
    is_silent = all(isinstance(why, jsonrpc.NoAnswer) for why in failures.values())
    trouble = "does not answer" if is_silent else "cannot be used"
    places = ", ".join(f"{remote} ({why})" for remote, why in failures.items())
    return exceptions.RetryLater(f"OVN {trouble} at {places}")


class Session:
    """One thread's connection. It is made on first use, and again if it was dropped."""

    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        self._connection: jsonrpc.Connection | None = None

    def close(self) -> None:
        """Hang up, if connected."""
        if self._connection:
            self._connection.close()
            self._connection = None

    def transact(self, operations: Sequence[Operation]) -> list[dict[str, Any]]:
        """The result of each operation. After ``RetryLater`` they may yet commit."""
        if self._connection is None or not self._connection.is_open():
            self.close()
            self._connection = self._servers.connect()
        remote, timeout = self._connection.remote, self._servers.timeout
        try:
            results: list[dict[str, Any]] = self._connection.call(
                "transact", [_DATABASE, *operations], timeout
            )
            _check(operations, results)
        except jsonrpc.Unavailable as failure:
            self.close()
            raise _retry_later({remote: failure}) from failure
        return results


def _check(operations: Sequence[Operation], results: list[dict[str, Any]]) -> None:
    # A commit that fails adds a result of its own at the end.
    for index, result in enumerate(results):
        if "error" not in result:
            continue
        error = result["error"]
        if error == "timed out":
            raise ConditionFailed(operations[index])
        text = f"{error}: {result['details']}" if "details" in result else error
        if error in _PASSING_ERRORS:
            raise jsonrpc.Unavailable(text)
        refusal = DuplicateRow if error == "duplicate uuid" else TransactionError
        raise refusal(f"OVN refused a transaction: {text}")
