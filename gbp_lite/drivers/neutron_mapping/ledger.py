"""Makes the writes of one pass, and keeps account of differences and failures."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from http import HTTPStatus
from typing import Any, NamedTuple, TypeVar

from gbp_lite import exceptions
from gbp_lite.drivers.neutron_mapping import objects
from gbp_lite.drivers.neutron_mapping.api import Api, Json, NeutronError, member
from gbp_lite.drivers.neutron_mapping.objects import Claim, Key, Mirror, Wanted
from gbp_lite.drivers.neutron_mapping.pairing import Leftover, Pairing

_Wanted = TypeVar("_Wanted", bound=Wanted)

# A port takes Neutron some tenths of a second, and a call must end within its time-out.
_BULK_SIZE = 20
_WITHOUT_BULK = (objects.ROUTERS, objects.ADDRESS_GROUPS, objects.FLOATING_IPS)
_ADDRESS_CONFLICTS = ("IpAddressAlreadyAllocated", "IpAddressInUse")
_UNORDERED = ("allocation_pools", "host_routes", "routes", "fixed_ips")


class Obstacle(Exception):
    """Something that keeps one object from being written."""


class AddressTaken(Obstacle):
    """An address that Neutron would accept, but which is somebody else's."""


class _Missing(Obstacle):
    """An object that another needs."""


class Contest(NamedTuple):
    """An address that could not be had on this subnet of Neutron's."""

    claim: Claim
    subnet: Json


class Ledger:
    """Without ``repair`` it only notes findings, and writes nothing."""

    def __init__(self, api: Api, pairing: Pairing, repair: bool) -> None:
        self.api = api
        self.repair = repair
        self.marks = pairing.marks
        self.desired = pairing.desired
        self.inventory = pairing.inventory
        self.actual = pairing.actual
        self.leftovers = pairing.leftovers
        self.lost_ids = pairing.lost_ids
        self.project_ids = pairing.project_ids
        self.findings: list[str] = []
        #: By resource id, the first reason why it is not as it should be.
        self.failures: dict[str, object] = {}
        #: The same for leftovers, whose resources may be long gone.
        self.stuck: dict[str, object] = {}
        #: What is wrong, and for others to mend.
        self.foreign: list[str] = []
        self.contests: list[Contest] = []
        self.created: set[Key] = set()
        #: What resources are to show, apart from the ids of wanted objects.
        self.mirrored: dict[Mirror, str | None] = {}
        self._blocked = dict(pairing.blocked)
        for key, reason in pairing.blocked.items():
            self.fail(self.desired.objects[key].blamed, reason)
        for id, reason in self.desired.refusals.items():
            self.fail([id], reason)

    def present(self, type: type[_Wanted]) -> Iterator[tuple[_Wanted, Json]]:
        """The wanted objects of a class that Neutron has, each with its state there."""
        for key, wanted in self.desired.objects.items():
            if isinstance(wanted, type) and key in self.actual:
                yield wanted, self.actual[key]

    def has(self, key: Key) -> bool:
        """Whether others may refer to the object."""
        return key in self.actual and key not in self._blocked

    def is_blocked(self, key: Key) -> bool:
        """Whether something keeps the object from being as it should be."""
        return key in self._blocked

    def block(self, key: Key, reason: object) -> None:
        """Let nothing refer to the object from now on."""
        self._blocked[key] = str(reason)

    def id_of(self, key: Key) -> str:
        """Neutron's id. It raises what ``attempt`` catches, if there is none."""
        if not self.has(key):
            raise _Missing(self._blocked.get(key, "something that it needs is missing"))
        return str(self.actual[key]["id"])

    def must_write(self, finding: str) -> bool:
        """Note a difference, and say whether to mend it."""
        self.findings.append(finding)
        return self.repair

    def fail(self, resource_ids: Iterable[str], reason: object) -> None:
        """Have these resources show ``ERROR``, and be tried again."""
        for id in resource_ids:
            self.failures.setdefault(id, reason)

    @contextlib.contextmanager
    def attempt(
        self,
        wanted: Wanted,
        blamed: Sequence[str] = (),
        contests: Sequence[Contest] = (),
    ) -> Iterator[None]:
        """A failure in the block ends it, and holds up only the resources to blame.

        :param contests: the addresses that the block asks Neutron for.
        """
        try:
            yield
        except _Missing as error:
            # In an audit, what is missing is a finding by itself.
            if self.repair:
                self.fail(blamed or wanted.blamed, str(error))
        except (NeutronError, Obstacle) as error:
            self.fail(blamed or wanted.blamed, _reason(wanted.label, error))
            if isinstance(error, AddressTaken) or (
                isinstance(error, NeutronError) and error.type in _ADDRESS_CONFLICTS
            ):
                self.contests += contests

    @contextlib.contextmanager
    def removing(self, leftover: Leftover) -> Iterator[None]:
        """The same for the removal of a leftover."""
        try:
            yield
        except (NeutronError, Obstacle) as error:
            reason = _reason(leftover.label, error)
            self.stuck.setdefault(leftover.key.resource_id, reason)

    def remove(
        self, collection: str, prepare: Callable[[Json], None] = lambda found: None
    ) -> None:
        """Delete a collection's leftovers, calling ``prepare`` before each."""
        for leftover in self.leftovers[collection]:
            key, found = leftover
            self.mirrored[Mirror(member(collection), key.resource_id)] = None
            if self.must_write(f"{leftover.label} is left over"):
                with self.removing(leftover):
                    prepare(found)
                    # Nova may have bound a port since it was read.
                    is_port = collection == objects.PORTS
                    revision = found.get("revision_number") if is_port else None
                    self.api.delete(collection, found["id"], revision)

    def create_missing(
        self,
        collection: str,
        more: Callable[[Any], Json] = lambda wanted: {},
        contests: Callable[[Any], Sequence[Contest]] = lambda wanted: (),
    ) -> None:
        """Create what Neutron lacks of a collection.

        :param more: gives a wanted object's further attributes, or raises.
        :param contests: gives the addresses that it asks for.
        """
        ready = []
        for wanted in self.desired.of(collection):
            if wanted.key in self.actual or wanted.key in self._blocked:
                continue
            if self.must_write(f"{wanted.label} is missing"):
                with self._creating(wanted, contests(wanted)):
                    ready.append((wanted, self._body(wanted) | more(wanted)))
        size = 1 if collection in _WITHOUT_BULK else _BULK_SIZE
        for start in range(0, len(ready), size):
            some = ready[start : start + size]
            if len(some) > 1:
                # One refusal undoes them all, and does not say whose it was.
                with contextlib.suppress(NeutronError):
                    self._create(collection, some)
                    continue
            for wanted, body in some:
                with self._creating(wanted, contests(wanted)):
                    self._create(collection, [(wanted, body)])

    @contextlib.contextmanager
    def _creating(self, wanted: Wanted, contests: Sequence[Contest]) -> Iterator[None]:
        with self.attempt(wanted, contests=contests):
            try:
                yield
            except (NeutronError, Obstacle) as error:
                is_own = not isinstance(error, _Missing)
                self.block(
                    wanted.key, _reason(wanted.label, error) if is_own else error
                )
                raise

    def _body(self, wanted: Wanted) -> Json:
        fixed = {
            name: self.id_of(value) if isinstance(value, Key) else value
            for name, value in wanted.fixed.items()
        }
        return {
            **fixed,
            **wanted.settable,
            "description": self.marks.of(wanted.key),
            "project_id": self.project_ids[wanted.project],
        }

    def _create(self, collection: str, some: Sequence[tuple[Wanted, Json]]) -> None:
        keys = {body["description"]: wanted.key for wanted, body in some}
        for made in self.api.create(collection, [body for _, body in some]):
            self.actual[keys[made["description"]]] = made
            self.created.add(keys[made["description"]])

    def update_all(self, collection: str) -> None:
        """Mend the plain attributes of a collection's objects."""
        for wanted in self.desired.of(collection):
            if found := self.actual.get(wanted.key):
                assumed = {
                    name: value
                    for name, value in wanted.assumed.items()
                    if name in found
                }
                with self.attempt(wanted):
                    self.update(wanted, wanted.settable | assumed)

    def update(self, wanted: Wanted, attributes: Json) -> None:
        """Send those of the attributes that differ, if any do."""
        found = self.actual[wanted.key]
        differing = {
            name: value
            for name, value in attributes.items()
            if _comparable(name, value) != _comparable(name, found.get(name))
        }
        if differing and self.must_write(
            f"{wanted.label} differs in {', '.join(differing)}"
        ):
            found |= self.api.update(wanted.key.collection, found["id"], differing)


def _comparable(name: str, value: Any) -> Any:
    if name in _UNORDERED:
        return sorted(sorted(entry.items()) for entry in value or ())
    if name == "security_groups":
        return sorted(value or ())
    return value


def _reason(label: str, error: Exception) -> object:
    is_conflict = isinstance(error, AddressTaken) or (
        isinstance(error, NeutronError) and error.status == HTTPStatus.CONFLICT
    )
    words = f"{label}: {error}"
    return exceptions.BackendConflict(words) if is_conflict else words
