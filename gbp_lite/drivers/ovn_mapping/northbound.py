"""The connection to OVN's northbound database."""

import collections
import concurrent.futures
import contextlib
import functools
import threading
import uuid
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

from ovs import stream
from ovsdbapp import exceptions as ovsdb_errors
from ovsdbapp.backend.ovs_idl import connection, transaction

from gbp_lite import exceptions
from gbp_lite.drivers.ovn_mapping.difference import (
    OWNER,
    REPLICATED,
    SCOPE,
    TABLES,
    Editor,
    Key,
)
from gbp_lite.drivers.ovn_mapping.rows import Ref, Row

_T = TypeVar("_T")
Step = Callable[[Editor], str | None]

_FENCE = Ref("Address_Set", "fence")
_ROWS_AT_ONCE = 1000


class _Replica(connection.OvsdbIdl):  # type: ignore[misc]
    """Indexes marked rows by scope, so that no change has to scan a table."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.scopes: dict[tuple[str, str], set[Key]] = collections.defaultdict(set)
        self._scope_of: dict[Key, tuple[str, str]] = {}
        super().__init__(*args, **kwargs)

    def notify(self, event: str, row: Any, updates: Any = None) -> None:
        marks, key = row.external_ids, Key(row._table.name, row.uuid)
        if old := self._scope_of.pop(key, None):
            self.scopes[old].discard(key)
            if not self.scopes[old]:
                del self.scopes[old]
        if event != "delete" and SCOPE in marks:
            scope = self._scope_of[key] = marks.get(OWNER), marks[SCOPE]
            self.scopes[scope].add(key)


class _Command:
    """Runs a function on ovsdbapp's thread, where the replica holds still."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self.result: Any = None

    def run_idl(self, staged: Any) -> None:
        self.result = self._function(staged)

    def post_commit(self, staged: Any) -> None:
        """Nothing is read back."""


def _expulsions(rows: Sequence[Row]) -> list[Step]:
    """Steps that leave in each port group only those of ``rows`` that belong."""
    members: dict[Ref, list[Ref]] = {
        row.ref: [] for row in rows if row.ref.table == "Port_Group"
    }
    for row in rows:
        for group in row.port_groups:
            members[group].append(row.ref)
    return [
        functools.partial(Editor.expel_strangers, group=group, members=own)
        for group, own in members.items()
    ]


class Northbound:
    """Connects on first use. Calls raise ``RetryLater`` while OVN does not answer."""

    def __init__(self, options: Any) -> None:
        self._options = options
        self._owner: str = options.owner
        self._lock = threading.Lock()
        self._connecting: concurrent.futures.Future[Any] | None = None
        if options.nb_private_key:
            stream.Stream.ssl_set_private_key_file(options.nb_private_key)
            stream.Stream.ssl_set_certificate_file(options.nb_certificate)
            stream.Stream.ssl_set_ca_cert_file(options.nb_ca_cert)

    def _connect(self, future: concurrent.futures.Future[Any]) -> None:
        try:
            replica = _Replica.from_server(
                ",".join(self._options.nb_connection),
                "OVN_Northbound",
                helper_tables=REPLICATED,
            )
            # Nobody waits this long for the first download, but it may finish.
            made = connection.Connection(replica, timeout=600)
            made.start()
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(made)

    def _connection(self) -> Any:
        """Made on a thread of its own, as a frozen server would block it for ever."""
        with self._lock:
            future = self._connecting
            if future is None or (future.done() and future.exception()):
                future = self._connecting = concurrent.futures.Future()
                threading.Thread(
                    target=self._connect, args=[future], daemon=True
                ).start()
        try:
            return future.result(self._options.timeout)
        except Exception as error:
            raise self._unavailable() from error

    def _unavailable(self) -> exceptions.RetryLater:
        return exceptions.RetryLater(
            f"OVN does not answer at {','.join(self._options.nb_connection)}"
        )

    def _run(self, function: Callable[[Any, Any], _T]) -> _T:
        """``function`` gets the replica, and the transaction for its edits."""
        made = self._connection()
        command = _Command(functools.partial(function, made.idl))
        sending = transaction.Transaction(
            made, made, self._options.timeout, check_error=True, log_errors=False
        )
        sending.add(command)
        try:
            sending.commit()
        except ovsdb_errors.TimeoutException as error:
            raise self._unavailable() from error
        result: _T = command.result
        return result

    def begin(self) -> str:
        """Write a new token in the fence row, before the policy is read.

        The round trip proves that the replica is current. And since each write
        checks the token, an earlier one that timed out can no longer commit.
        """
        token = str(uuid.uuid4())

        def write(replica: Any, staged: Any) -> None:
            fence = Editor(replica.tables, self._owner).find(_FENCE)
            if fence is None:
                fence = staged.insert(
                    replica.tables[_FENCE.table],
                    _FENCE.uuid(self._owner),
                    persist_uuid=True,
                )
                fence.name = f"{self._owner}_fence"
            fence.external_ids = {OWNER: self._owner, "gbp:token": token}

        self._run(write)
        return token

    def lacks(self, refs: Collection[Ref]) -> bool:
        """Whether any of these rows is missing from the database."""
        return self._run(
            lambda replica, _: any(
                Editor(replica.tables, self._owner).find(ref) is None for ref in refs
            )
        )

    def _marked(self, replica: Any, scopes: Collection[str] | None) -> set[Key]:
        if scopes is None:
            scopes = [scope for owner, scope in replica.scopes if owner == self._owner]
        wanted = [(self._owner, scope) for scope in scopes]
        return {key for scope in wanted for key in replica.scopes.get(scope, ())}

    def converge(
        self,
        token: str,
        rows: Sequence[Row],
        scopes: Collection[str] | None,
        repair: bool,
    ) -> list[str]:
        """Make these scopes, or with None all of ours, hold exactly ``rows``."""
        wanted = {Key(row.ref.table, row.ref.uuid(self._owner)) for row in rows}
        order = list(TABLES)
        stale = sorted(
            self._run(lambda replica, _: self._marked(replica, scopes)) - wanted,
            key=lambda key: order.index(key.table),
        )
        remove = functools.partial(Editor.remove, doomed={key.id for key in stale})
        sets = [key for key in stale if key.table == "Address_Set"]
        others = [key for key in stale if key.table != "Address_Set"]
        # What closes traffic goes before what opens it. Address sets go last, when
        # no match names them: one that does not parse is ignored, even a drop.
        phases: list[Sequence[Step]] = [
            [functools.partial(remove, key=key) for key in others],
            _expulsions(rows) if scopes is None else [],
            [functools.partial(Editor.ensure, row=row) for row in rows],
            [functools.partial(remove, key=key) for key in sets],
        ]
        return [
            finding for steps in phases for finding in self._take(token, steps, repair)
        ]

    def _take(self, token: str, steps: Sequence[Step], repair: bool) -> list[str]:
        def take(some: Sequence[Step], replica: Any, staged: Any) -> list[str]:
            editor = Editor(replica.tables, self._owner, staged if repair else None)
            fence = editor.find(_FENCE)
            if fence is None or fence.external_ids.get("gbp:token") != token:
                raise exceptions.RetryLater(
                    "another writer has overtaken this one in OVN"
                )
            findings = [finding for step in some if (finding := step(editor))]
            if findings and repair:
                fence.verify("external_ids")
                # The library sends a check only for a row that is also written.
                fence.external_ids = dict(fence.external_ids)
            return findings

        all_findings: list[str] = []
        for start in range(0, len(steps), _ROWS_AT_ONCE):
            batch = steps[start : start + _ROWS_AT_ONCE]
            all_findings += self._run(functools.partial(take, batch))
        return all_findings

    def close(self) -> None:
        """Disconnect in the background, once any attempt to connect has ended."""

        def stop(future: concurrent.futures.Future[Any]) -> None:
            with contextlib.suppress(Exception):
                # It blocks while a write is stuck.
                threading.Thread(target=future.result().stop, daemon=True).start()

        if self._connecting:
            self._connecting.add_done_callback(stop)
