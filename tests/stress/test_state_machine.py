"""Random calls on every kind, past drivers that fail at random."""

import contextlib
import random

from hypothesis import settings, stateful
from hypothesis import strategies as st

from gbp_lite import PolicyDriver, exceptions
from gbp_lite.model import kinds, references
from gbp_lite.model.schema import Access
from gbp_lite.testing import story
from tests.support import base, order

load_tests = base.load_tests

_SEEDS = st.integers(0, 2**32)
_ADDRESSES = [
    "10.0.0.1",
    "10.0.0.2",
    "10.0.0.77",
    "10.0.1.9",
    "203.0.113.2",
    "203.0.113.129",
    "203.0.113.9",
]
_VALUES = {
    "name": ["default", "other"],
    "shared": [False, False, True],
    "cidr": ["10.0.7.0/24", "198.51.100.0/24", "fd00:1:0:9::/64"],
    "ip_pool": ["172.20.0.0/22", "203.0.113.160/30", "192.0.2.0/28"],
    "gateway_ip": _ADDRESSES,
    "fixed_ips": [[{"ip_address": address}] for address in _ADDRESSES],
    "mac_address": ["02:00:00:00:00:01", None],
    "external_routes": [[], [base.ROUTE], [base.ROUTE | {"nexthop": "203.0.113.9"}]],
    "network_service_params": [
        base.FLOATING,
        [{"type": "ip_single", "name": "x", "value": "nat_pool"}],
    ],
    "router:external": [True, False],
    "subnet_prefix_length": [24, 30],
    "tags": [[], ["x"], ["x", "y"]],
    "intra_ptg_allow": [True, False],
    "cidrs": [[], ["192.0.2.0/25"]],
    "except": [[], ["192.0.2.0/26", "203.0.113.0/24"]],
    "from": ["*", "tag:x", "other", "192.0.2.0/24"],
    "to": ["*", "tag:y", "default", "0.0.0.0/0"],
    "deny": ["any", "udp/9"],
}


class Moody(PolicyDriver):
    chance = 0

    def initialize(self, conf):
        self.rng, self.calls = random.Random(0), []

    def _perhaps(self, scale, *errors):
        if self.rng.random() < self.chance * scale:
            raise self.rng.choice(errors)("moody")

    def precommit(self, context):
        self._perhaps(0.1, OSError)

    def postcommit(self, context):
        self._perhaps(1, OSError, exceptions.RetryLater)
        self.calls.append((context.operation, context.kind, context.current))

    def flush(self, context):
        self._perhaps(0.5, OSError, exceptions.RetryLater)


class Machine(stateful.RuleBasedStateMachine):
    def __init__(self, test):
        super().__init__()
        self.test = test
        test.start({"one": Moody, "two": Moody})
        self.drivers = [test.fixture.drivers[name] for name in ("one", "two")]
        with test.plugin.transaction(test.admin):
            list(story.Story(test.fixture, ()).build())
        self.mood(0.15)

    def mood(self, chance):
        for driver in self.drivers:
            driver.chance = chance

    def ids(self, rng, kind, most):
        found = [
            resource["id"]
            for resource in self.test.plugin.list(self.test.admin, kind, fields=["id"])
        ]
        return rng.sample(found, min(len(found), most))

    def attributes(self, rng, kind, access):
        given = {}
        for name in kind.settable(access):
            reference = kind.references.get(name)
            if (
                not (kind.attributes[name].required and access is Access.CREATE)
                and rng.random() > 0.3
            ):
                continue
            if name in _VALUES:
                given[name] = rng.choice(_VALUES[name])
            elif isinstance(reference, references.One):
                given[name] = next(iter(self.ids(rng, reference.target, 1)), None)
            elif reference:
                ids = self.ids(rng, reference.target, rng.randint(0, 2))
                given[name] = {id: [] for id in ids} if reference.has_addresses else ids
        return given

    def call(self, rng):
        plugin, admin, kind = (
            self.test.plugin,
            self.test.admin,
            rng.choice(list(kinds.KINDS.values())),
        )
        verb, existing = (
            rng.choice(["create", "update", "update", "delete"]),
            self.ids(rng, kind.name, 1),
        )
        if verb == "create" or not existing:
            plugin.create(admin, kind.name, self.attributes(rng, kind, Access.CREATE))
        elif verb == "update":
            plugin.update(
                admin, kind.name, existing[0], self.attributes(rng, kind, Access.UPDATE)
            )
        else:
            plugin.delete(admin, kind.name, existing[0])

    @contextlib.contextmanager
    def refusals_allowed(self):
        try:
            yield
        except exceptions.GroupPolicyError as error:
            assert error.status < 500 or "moody" in str(error), error

    @stateful.rule(seed=_SEEDS)
    def single_calls(self, seed):
        rng = random.Random(seed)
        for _ in range(5):
            with self.refusals_allowed():
                self.call(rng)

    @stateful.rule(seed=_SEEDS)
    def transaction(self, seed):
        rng = random.Random(seed)
        with self.refusals_allowed(), self.test.plugin.transaction(self.test.admin):
            self.call(rng)
            self.call(rng)

    @stateful.rule()
    def recover(self):
        self.mood(0)
        assert self.test.plugin.sync()
        assert self.test.plugin.audit() == []
        stored = order.stored(self.test.everything())
        for driver in self.drivers:
            assert order.replay(driver.calls, supersedes=True) == stored
        self.mood(0.15)

    def teardown(self):
        self.recover()
        self.mood(0)
        for _ in range(3):
            for kind in reversed(kinds.KINDS):
                for resource in self.test.list(kind, implicit=False):
                    with contextlib.suppress(
                        exceptions.ResourceInUse, exceptions.GbpResourceNotFound
                    ):
                        self.test.delete(kind, resource)
        self.recover()
        self.test.assertNothingLeft()


class StateMachineTest(base.EveryDatabase):
    def test_the_invariants_hold(self):
        examples = base.size(3 if self.database == "sqlite" else 2, 40)
        limits = settings(
            max_examples=examples, stateful_step_count=20, phases=["generate"]
        )
        stateful.run_state_machine_as_test(lambda: Machine(self), settings=limits)
