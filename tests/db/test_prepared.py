"""The short cuts to SQLite give what SQLAlchemy and the general filters give."""

import random
from unittest import mock

import sqlalchemy as sa

from gbp_lite import exceptions
from gbp_lite.db import queries, tables
from gbp_lite.db.prepared import Prepared
from gbp_lite.model import kinds
from tests.support import base

load_tests = base.load_tests


class PreparedTest(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.cli("apply", base.ROOT / "etc/examples/company.yaml")

    def test_rows_are_converted_as_sqlalchemy_would(self):
        for kind in kinds.KINDS.values():
            table = tables.RESOURCES[kind.name]
            names = table.c.project_id.in_(sa.bindparam("projects", expanding=True))
            select = sa.select(table).where(names).order_by(table.c.id).limit(3)
            for projects in ([], ["acme"], ["x", "acme", "y"], [*"abcdefghi", "acme"]):
                with self.service.database.read() as transaction:
                    usual, direct = (
                        transaction.rows(statement, {"projects": projects})
                        for statement in (select, Prepared(select))
                    )
                # The spelling tells True from 1.
                self.assertEqual(repr([*map(list, usual)]), repr([*map(list, direct)]))

    def test_a_failure_is_a_database_error(self):
        insert = Prepared(tables.RUNS.insert())
        for scope, words in (("twice", "UNIQUE"), ("\ud800", "surrogates")):
            row = {"scope_id": scope, "low": "0", "high": "1"}
            with self.service.database.write() as transaction:
                self.refused(
                    exceptions.DatabaseError,
                    words,
                    transaction.execute,
                    insert,
                    [row, row],
                )

    def test_a_transaction_that_has_ended_cannot_use_its_connection(self):
        with self.service.database.read() as transaction:
            pass
        keys = {"network": "", "mac": ""}
        self.refused(
            exceptions.DatabaseError, "closed", transaction.rows, queries.MAC, keys
        )


class KeysTest(base.EveryDatabase):
    def test_a_list_by_keys_is_the_general_list(self):
        self.cli("apply", base.ROOT / "etc/examples/company.yaml")
        chance, by_keys = random.Random(1), 0
        with self.service.snapshot() as store:
            stored = {name: store.list(name) for name in kinds.KINDS}
            for _ in range(base.size(150, 3000)):
                kind = kinds.KINDS[chance.choice([k for k in stored if stored[k]])]
                filters = {
                    name: self.values(chance, kind, name, stored[kind.name])
                    for name in chance.sample(
                        sorted(queries._key_types(kind)), chance.randint(1, 2)
                    )
                }
                arguments = kind.name, filters, None, chance.choice([None, "acme", "x"])
                found = store.list(*arguments)
                with mock.patch.object(queries, "are_keys", return_value=False):
                    self.assertEqual(store.list(*arguments), found, arguments)
                by_keys += bool(found and queries.are_keys(kind, filters))
        self.assertGreater(by_keys, 20)

    def values(self, chance, kind, name, resources):
        some = [chance.choice(resources)[name] for _ in range(chance.randint(0, 10))]
        if name in kind.links:
            return [id for value in some for id in kind.links[name].ids(value)]
        return some
