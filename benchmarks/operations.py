"""Single calls, with a small policy stored and with a large one."""

import collections
import contextlib
import itertools
import time
import uuid

import sqlalchemy as sa

from benchmarks import common
from gbp_lite import Plugin, RequestContext

ROUNDS = 60
BASELINE = "Baseline: 4 reads and 4 inserts"
ADMIN = RequestContext(project_id="default", is_admin=True)
_BARE = sa.Table(
    "bare",
    sa.MetaData(),
    sa.Column("id", sa.String(36), primary_key=True),
    sa.Column("name", sa.String(128)),
)


class Subject:
    def __init__(self, config):
        self.plugin = Plugin.from_config_files([config])
        self.service = self.plugin._service
        self.seconds = collections.defaultdict(list)
        self.statements = {}
        self._serial = itertools.count()
        _BARE.create(self.service.database.engine)
        self._keys = [""] * 4
        self._rule_set = self._create("policy_rule_set", policy_rules=[self._rule()])[
            "id"
        ]
        for side in ("provided", "consumed") * 10:
            self._create(
                "policy_target_group", **{f"{side}_policy_rule_sets": [self._rule_set]}
            )
        for _ in range(49):
            self._create("policy_target_group", project_id="fifty")
        (self._group,) = self.plugin.list(ADMIN, "policy_target_group", {"name": "g7"})

    def _create(self, kind, **attributes):
        return self.plugin.create(ADMIN, kind, attributes)

    def _rule(self):
        self._classifier = self._create(
            "policy_classifier", protocol="tcp", port_range=1
        )["id"]
        return self._create("policy_rule", policy_classifier_id=self._classifier)["id"]

    @contextlib.contextmanager
    def _measuring(self, name):
        """The first round counts statements, and the others are timed."""
        if name in self.statements:
            start = time.perf_counter()
            yield
            self.seconds[name].append(time.perf_counter() - start)
            return
        seen = []

        def note(connection, cursor, statement, *_):
            seen.append(statement)

        sa.event.listen(self.service.database.engine, "before_cursor_execute", note)
        yield
        sa.event.remove(self.service.database.engine, "before_cursor_execute", note)
        self.statements[name] = sum(not one.startswith("BEGIN") for one in seen)

    def _baseline(self):
        with self.service.database.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            for key in self._keys:
                connection.execute(sa.select(_BARE).where(_BARE.c.id == key)).all()
            self._keys = [str(uuid.uuid4()) for _ in range(4)]
            for key in self._keys:
                connection.execute(_BARE.insert(), {"id": key, "name": "x"})

    def round(self):
        plugin, measuring, group = self.plugin, self._measuring, self._group
        with measuring(BASELINE):
            self._baseline()
        for name, kind, project_id in (
            ("L3 policy on the implicit segment", "l3_policy", "new"),
            ("A project's first group", "policy_target_group", "new"),
            ("Its 50th group", "policy_target_group", "fifty"),
        ):
            with measuring(name):
                made = self._create(kind, project_id=project_id)
            plugin.delete(ADMIN, kind, made["id"])
        with measuring("Create a target"):
            made = self._create("policy_target", policy_target_group_id=group["id"])
        with measuring("Delete a target"):
            plugin.delete(ADMIN, "policy_target", made["id"])
        provided = group["provided_policy_rule_sets"]
        with measuring("A group with 10 targets provides a rule set"):
            plugin.update(
                ADMIN,
                "policy_target_group",
                group["id"],
                {"provided_policy_rule_sets": [*provided, self._rule_set]},
            )
        plugin.update(
            ADMIN,
            "policy_target_group",
            group["id"],
            {"provided_policy_rule_sets": provided},
        )
        with measuring("Change a classifier under 10 and 10 groups"):
            plugin.update(
                ADMIN,
                "policy_classifier",
                self._classifier,
                {"port_range": 2 + next(self._serial)},
            )
        with measuring("why"):
            assert plugin.why(ADMIN, "t1-1", "g2", "tcp/1002")["allowed"]


def measure(directory):
    """Applies both policies, and then uses those databases."""
    applied = {}
    for groups in (common.SMALL, common.LARGE):
        config = common.write_config(directory, str(groups))
        applied[groups] = common.run(
            command := common.gbp_lite(
                config, "apply", common.write_policy(directory, groups)
            )
        )
    (first, megabytes), again = applied[common.LARGE], common.run(command)[0]
    yield "apply, 1,000 targets", f"{applied[common.SMALL][0]:.1f} s"
    yield (
        "apply, 10,000 targets",
        f"{first:.1f} s ({first / applied[common.SMALL][0]:.1f}x), {megabytes:.0f} MB",
    )
    yield "apply again, unchanged", f"{again:.1f} s ({again / first:.2f}x)"
    small, large = (Subject(directory / f"{groups}.ini") for groups in applied)
    for _ in range(ROUNDS):
        small.round()
        large.round()
    baseline = common.ms(small.seconds[BASELINE])
    for name, count in small.statements.items():
        one, other = common.ms(small.seconds[name]), common.ms(large.seconds[name])
        ratios = f"{one / baseline:.2f}x the baseline; large {other / one:.2f}x"
        yield name, f"{count} statements, {one:.2f} ms, {ratios}"
    for subject in (small, large):
        subject.plugin.close()


def fill(directory):
    with contextlib.closing(
        Plugin.from_config_files([common.write_config(directory, "fill")])
    ) as plugin:
        plugin.create(
            ADMIN, "l3_policy", {"name": "default", "subnet_prefix_length": 16}
        )
        target = {
            "policy_target_group_id": plugin.create(ADMIN, "policy_target_group", {})[
                "id"
            ]
        }
        with plugin.transaction(ADMIN):
            seconds = [
                common.timed(plugin.create, ADMIN, "policy_target", target)
                for _ in range(2**16 - 3)
            ]
    yield (
        "Filling a /16: first and last 1,000 targets",
        f"{common.ms(seconds[:1000]):.2f} ms, {common.ms(seconds[-1000:]):.2f} ms each",
    )


def huge(directory):
    seconds, megabytes = common.run(
        common.gbp_lite(
            common.write_config(directory, "huge"),
            "apply",
            common.write_policy(directory, common.HUGE),
        )
    )
    yield "apply, 100,000 targets", f"{seconds:.0f} s, {megabytes:.0f} MB"
