from hypothesis import given
from hypothesis import strategies as st

from gbp_lite.db import ranges
from gbp_lite.model import addresses
from tests.support import base

STEPS = st.lists(
    st.tuples(
        st.sampled_from(["lowest", "take", "release"]),
        st.integers(0, 30),
        st.sampled_from([1, 1, 2, 4]),
    ),
    max_size=40,
)


class RunsTest(base.PluginTestCase):
    @given(STEPS)
    def test_runs_agree_with_a_set(self, steps):
        with self.service.writing(dry_run=True) as work:
            books, taken, blocks = (
                ranges.AllocatedRanges(work.store.transaction, "scope"),
                set(),
                [],
            )
            for verb, start, size in steps:
                if verb == "release":
                    block = blocks.pop(start % len(blocks)) if blocks else range(0)
                    taken -= set(block)
                    if block:
                        books.release((block[0], block[-1]))
                    continue
                if verb == "lowest":
                    fitting = (
                        n
                        for n in range(start, 33 - size)
                        if n % size == 0 and taken.isdisjoint(range(n, n + size))
                    )
                    first = next(fitting, None)
                    self.assertEqual(first, books.take_lowest([(start, 31)], size))
                else:
                    first = (
                        start if taken.isdisjoint(range(start, start + size)) else None
                    )
                    self.assertEqual(
                        first is not None, books.take((start, start + size - 1))
                    )
                if first is not None:
                    blocks.append(range(first, first + size))
                    taken |= set(blocks[-1])
            stored = ranges.everything(work.store.transaction).get("scope", [])
        self.assertEqual(addresses.merge((n, n) for n in taken), stored)
