"""What the tests of ``ovn_mapping`` share."""

import collections

import fixtures

from gbp_lite.drivers.ovn_mapping import northbound, ovsdb
from tests.drivers.ovn_mapping.central import Central
from tests.support import base, programs


class OvnTestCase(base.PluginTestCase):
    northd = False

    def setUp(self):
        super().setUp()
        self.use(Central(northd=self.northd))

    def use(self, central, **options):
        self.central = self.useFixture(central)
        chain = {"policy_drivers": "implicit_policy,resource_mapping,ovn_mapping"}
        self.start(group_policy=chain, ovn_mapping=central.options | options)

    def assertInStep(self):
        programs.eventually(self.plugin.sync, "delivery")
        self.assertEqual([], self.plugin.audit())


class Meter(fixtures.Fixture):
    """Records what the driver renders, reads and writes. The fence is left out."""

    def _setUp(self):
        self.rendered, self.read, self.transactions = [], [], []
        transact, compare = ovsdb.Session.transact, northbound.Northbound.compare

        def transacting(session, operations):
            results = transact(session, operations)
            self.read += [row for result in results for row in result.get("rows", ())]
            if writes := list(filter(_is_write, operations)):
                self.transactions.append(writes)
            return results

        def comparing(database, rows, *args, **kwargs):
            self.rendered += rows
            return compare(database, rows, *args, **kwargs)

        self.useFixture(
            fixtures.MockPatchObject(ovsdb.Session, "transact", transacting)
        )
        self.useFixture(
            fixtures.MockPatchObject(northbound.Northbound, "compare", comparing)
        )

    @property
    def written(self):
        """How many operations of each kind went to each table."""
        return collections.Counter(
            f"{operation['op']} {operation['table']}"
            for transaction in self.transactions
            for operation in transaction
        )


def _is_write(operation):
    is_on_fence = "gbp:token" in str(operation) or "gbp:layout" in str(operation)
    return operation["op"] not in ("select", "wait") and not is_on_fence
