"""Compares a page's console blocks with output that differs from run to run."""

import doctest
import re

from testtools import matchers

_VARYING = re.compile(
    r"fa:16:3e(:\w\w){3}"  # A MAC address.
    r"|\b[0-9a-f]{64}\b"  # An id of Docker's.
    r"|revision \d+"  # The agent's own commits count too.
    r"|time=\S+|(?<=max = )\S+"  # What ping has measured.
)


def steps(block, prompt="$"):
    """Each command of a console block, with the output that is shown for it."""
    joined = block.replace("\\\n", "")
    for step in re.split(rf"^{re.escape(prompt)} ", joined, flags=re.M)[1:]:
        command, _, shown = step.partition("\n")
        yield command, shown


def like(shown):
    """Matches what a command printed. In ``shown``, three dots stand for any text."""
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return matchers.AfterPreprocessing(
        _steady, matchers.DocTestMatches(_steady(shown), flags)
    )


def _steady(text):
    return _VARYING.sub("*", text)
