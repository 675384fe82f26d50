import random
import tracemalloc

from hypothesis import given, settings

from gbp_lite import Plugin, Traffic
from gbp_lite.model import json_stream
from gbp_lite.reach import blocks
from gbp_lite.reach.blocks import Party
from gbp_lite.reach.differences import Differences
from gbp_lite.reach.matrix import Access, Matrix
from tests.support import base, policies


class MeshTest(base.PluginTestCase):
    def traffic_lines(self, policy):
        lines = self.cli("plan", self.write(policy), "--prune").out.splitlines()
        return [line for line in lines if line.startswith(("+", "-"))]

    def test_tables_summarise_and_json_keeps_its_pairs(self):
        policy = base.mesh(12)
        self.assertEqual(
            ["+ 12 groups -> 12 groups tcp/22"], self.traffic_lines(policy)
        )
        plan = self.cli("plan", self.write(policy), "-f", "json").json
        self.assertEqual(12 * 11, len(plan["traffic"]))
        policy["policy_rule_sets"]["sql"] = {"allow": "tcp/5432"}
        policy["policy_target_groups"]["g1"]["provides"] = ["ssh", "sql"]
        policy["policy_target_groups"]["g2"]["consumes"] = ["ssh", "sql"]
        self.apply(policy)
        self.assertEqual(
            ["12 groups  12 groups  tcp/22", "g2         g1         tcp/5432"],
            self.cli("matrix").out.splitlines()[1:3],
        )
        pairs = self.cli("matrix", "-f", "json").json
        self.assertEqual(12 * 11, len(pairs))
        self.assertIn(
            {"from": "g2", "to": "g1", "allow": ["tcp/22", "tcp/5432"]}, pairs
        )
        self.assertEqual(
            1 + 12 * 11, len(self.cli("matrix", "-f", "csv").out.splitlines())
        )
        self.assertEqual(
            1 + 2 * 11, len(self.cli("matrix", "--group", "g1").out.splitlines())
        )

    def test_equal_counts_are_told_apart(self):
        policy = base.mesh(11)
        policy["policy_rule_sets"]["other"] = {"allow": "tcp/22"}
        contracts = {"provides": "other", "consumes": "other"}
        policy["policy_target_groups"] |= {f"h{n}": contracts for n in range(11)}
        self.assertEqual(
            [
                f"+ 11 groups ({name}, ...) -> 11 groups ({name}, ...) tcp/22"
                for name in ("g0", "h0")
            ],
            self.traffic_lines(policy),
        )

    def test_a_plan_names_only_what_differs(self):
        self.apply(base.mesh(101))
        self.assertEqual(
            ["+ 101 groups -> g101 tcp/22", "+ g101 -> 101 groups tcp/22"],
            self.traffic_lines(base.mesh(102)),
        )
        self.assertEqual(
            ["- 101 groups -> 101 groups tcp/22", "+ 101 groups -> 101 groups tcp/23"],
            self.traffic_lines(
                base.mesh(101, policy_rule_sets={"ssh": {"allow": "tcp/23"}})
            ),
        )

    def test_small_answers_never_spell_out_the_mesh(self):
        policy, spelt, real = base.mesh(40), [], blocks.pairs

        def counting(*args):
            for pair in real(*args):
                spelt.append(pair)
                yield pair

        self.apply(policy)
        self.patch(blocks, "pairs", counting)
        policy["policy_target_groups"]["g0"]["targets"] = "more"
        self.cli("check", self.write(policy))
        self.cli("plan", self.write(policy), "-f", "json")
        self.cli("matrix")
        self.assertEqual([], spelt)
        self.cli("matrix", "--group", "g0")
        self.assertEqual(2 * 39, len(spelt))

    def test_others_can_write_while_a_plan_is_worked_out(self):
        self.start(group_policy={"lock_timeout": 0.2})
        other, real = Plugin.from_config_files([self.fixture.config_file]), Matrix.of
        self.addCleanup(other.close)

        def write_first(*args, **named):
            other.create(self.admin, "policy_action", {})
            return real(*args, **named)

        self.patch(Matrix, "of", write_first)
        self.assertEqual(6, len(self.plugin.plan(self.admin, base.mesh(3))["traffic"]))
        self.assertEqual(2, len(self.list("policy_action")))


def matrix_of(found):
    return Matrix(found, {}, ())


class PropertyTest(base.TestCase):
    def test_json_is_streamed(self):
        parties = [Party(f"g{n}", False) for n in range(200)]
        mesh = matrix_of(blocks.block(parties, parties, Access((Traffic(),))))
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        written = sum(map(len, json_stream.chunks(mesh.as_json())))
        self.assertLess(tracemalloc.get_traced_memory()[1], written)

    @settings(max_examples=base.size(100, 2000))
    @given(policies.SEEDS)
    def test_differences_of_blocks_are_those_of_their_pairs(self, seed):
        rng = random.Random(seed)
        parties, ports = [Party(name, False) for name in "abcdef"], (20, 22, 24)

        def random_blocks():
            found = []
            for _ in range(rng.randrange(5)):
                ends = [rng.sample(parties, rng.randint(1, 6)) for _ in range(2)]
                port = rng.choice(ports)
                found += blocks.block(*ends, Access((Traffic("tcp", (port, port)),)))
            return found

        def opened(found):
            return {
                (source.name, destination.name, str(block.fact.allow[0]))
                for block in found
                for source in block.sources
                for destination in block.destinations
                if source != destination
            }

        common = random_blocks()
        before, after = common + random_blocks(), common + random_blocks()
        rows = list(Differences.between(matrix_of(before), matrix_of(after)).as_json())
        for key, expected in (
            ("open", opened(after) - opened(before)),
            ("close", opened(before) - opened(after)),
        ):
            found = [
                (row["from"], row["to"], text) for row in rows for text in row[key]
            ]
            self.assertEqual(sorted(expected), found)
