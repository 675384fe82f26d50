import itertools
import random

from hypothesis import given, settings

from gbp_lite.flows.cover import cover
from tests.support import base, policies


def cells_of(boxes, open_groups=()):
    cells = {cell for box in boxes for cell in itertools.product(*box)}
    return {
        cell for cell in cells if not (cell[0] == cell[1] and cell[0] in open_groups)
    }


class CoverTest(base.TestCase):
    @settings(max_examples=base.size(100, 3000))
    @given(policies.SEEDS)
    def test_it_is_exact_and_no_longer_than_a_few_hidden_rule_sets(self, seed):
        rng = random.Random(seed)
        groups, open_groups = "abcdefgh", rng.sample("abcdefgh", 5)
        hidden = [
            [*(rng.sample(groups, rng.randint(1, 5)) for _ in "st"), entries]
            for entries in (["1", "2"], ["3"], ["4"], ["5", "6"])
        ]
        cells = cells_of(hidden, open_groups)
        boxes = cover(cells, open_groups)
        self.assertEqual(cells, cells_of(boxes, open_groups))
        if all(set(box[0]) & set(box[1]) <= set(open_groups) for box in hidden):
            self.assertLessEqual(len(boxes), len(hidden))
        noise = set(rng.sample(sorted(cells), len(cells) // 2))
        self.assertEqual(noise, cells_of(cover(noise, open_groups), open_groups))

    def test_a_mesh_of_open_groups_is_one_rule_set(self):
        cells = cells_of([("abcd", "abcd", "1")], "abcd")
        self.assertEqual(1, len(cover(cells, "abcd")))
        self.assertEqual(cells, cells_of(cover(cells, "abc"), "abc"))

    def test_shared_services_stay_whole_beside_what_overlaps_them(self):
        hidden = [("m", "abcd", "1"), ("ab", "c", "12"), ("cd", "a", "3")]
        self.assertEqual(3, len(cover(cells_of(hidden), "abcdm")))
        self.assertEqual([], cover([], ()))
