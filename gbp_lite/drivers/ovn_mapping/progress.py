"""Finds out whether what the northbound database holds is in force.

``ovn-northd`` copies ``nb_cfg`` to ``sb_cfg`` once it has passed on all that came
before, and to ``hv_cfg`` once every chassis has installed it.
"""

import time
from collections.abc import Callable, Collection

from gbp_lite import exceptions
from gbp_lite.drivers.ovn_mapping import operations
from gbp_lite.drivers.ovn_mapping.difference import Stored
from gbp_lite.drivers.ovn_mapping.operations import Operation, Transact

_POLL_SECONDS = 0.02
_LONGEST_POLL_SECONDS = 0.5
_GLOBAL = "NB_Global"
_READ = operations.select(_GLOBAL, [], ["nb_cfg", "sb_cfg", "hv_cfg", "options"])
# northd sets this when it first runs.
_NORTHD_MARK = "svc_monitor_mac"
_NOT_IN_FORCE = "the policy may not be in force"


class Progress:
    """Asks ``ovn-northd`` and the chassis, and waits ``seconds`` for each answer.

    Asking wakes every chassis, so ordinary deliveries do not.
    """

    def __init__(self, transact: Transact, seconds: float) -> None:
        self._transact = transact
        self._seconds = seconds
        self._silent_northd = (
            f"ovn-northd has not caught up in {seconds:g} s, so {_NOT_IN_FORCE}; "
            "see that it and the southbound database are running"
        )

    def has_had_northd(self) -> bool:
        """Whether an ``ovn-northd`` has ever worked on this database."""
        row = self._read()
        return row is not None and _NORTHD_MARK in operations.decode_map(row["options"])

    def wait_for_northd(self) -> None:
        """Until it has passed on all that was written, or else ``RetryLater``."""
        number = self._ask()
        if not self._wait(lambda: self._has_reached("sb_cfg", number)):
            raise exceptions.RetryLater(self._silent_northd)

    def still_bound(self, ports: Collection[str], *, wait: bool) -> set[str]:
        """Those of these ports that their chassis has not released."""
        if wait:
            self._wait(lambda: self._unbound(ports).issuperset(ports))
        return set(ports) - self._unbound(ports)

    def delays(self, attached: Collection[str]) -> list[str]:
        """Wait until everything is in force, or say what is not.

        :param attached: the ports that have a workload, and so must be on a chassis.
        """
        # A database that was wiped shows no trace of the northd that served them.
        if not (attached or self.has_had_northd()):
            return []
        if not self._wait(self.has_had_northd):
            return [self._silent_northd]
        were_unbound = self._unbound(attached)
        if (delays := self._round_trip()) or not were_unbound:
            return delays
        if self._wait(lambda: not self._unbound(attached)):
            # The other chassis have yet to learn where those ports are.
            return self._round_trip()
        return [
            f"port {id} is attached, but no chassis has it; start ovn-controller on "
            "its host, or detach it"
            for id in sorted(self._unbound(attached))
        ]

    def _round_trip(self) -> list[str]:
        number = self._ask()
        if self._wait(lambda: self._has_reached("hv_cfg", number)):
            return []
        if not self._has_reached("sb_cfg", number):
            return [self._silent_northd]
        return [
            f"a chassis has not caught up in {self._seconds:g} s, so {_NOT_IN_FORCE} "
            "there; it has the lowest nb_cfg in `ovn-sbctl list Chassis_Private`"
        ]

    def _ask(self) -> int:
        """Raise ``nb_cfg``, and return it."""
        # At least to the time: after a wipe or a restore, a chassis that is stuck at
        # a higher number would count as having answered.
        now = int(time.time())
        on_global: Operation = {"table": _GLOBAL, "where": []}
        behind = {"where": [["nb_cfg", "<", now]], "row": {"nb_cfg": now}}
        *_, result = self._transact(
            [
                on_global | {"op": "update"} | behind,
                on_global | {"op": "mutate", "mutations": [["nb_cfg", "+=", 1]]},
                _READ,
            ]
        )
        return max((row["nb_cfg"] for row in result["rows"]), default=now)

    def _read(self) -> Stored | None:
        (result,) = self._transact([_READ])
        return next(iter(result["rows"]), None)

    def _has_reached(self, column: str, number: int) -> bool:
        row = self._read()
        # With no chassis, hv_cfg does not wait for the southbound database.
        return row is not None and min(row["sb_cfg"], row[column]) >= number

    def _unbound(self, ports: Collection[str]) -> set[str]:
        if not ports:
            return set()
        is_down = operations.excludes("up", [True])
        (result,) = self._transact(
            [operations.select("Logical_Switch_Port", [is_down], ["name"])]
        )
        return {row["name"] for row in result["rows"] if row["name"] in ports}

    def _wait(self, condition: Callable[[], bool]) -> bool:
        deadline, pause = time.monotonic() + self._seconds, _POLL_SECONDS
        while not condition():
            left = deadline - time.monotonic()
            if left <= 0:
                return False
            time.sleep(min(pause, left))
            pause = min(pause * 1.5, _LONGEST_POLL_SECONDS)
        return True
