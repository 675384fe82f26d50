"""The page that asks ``why``, and the completion of ends."""

import collections
import re
from collections.abc import Collection, Iterator
from typing import Any

from gbp_lite import exceptions
from gbp_lite.model import kinds, patterns
from gbp_lite.plugin import Ref, chart
from gbp_lite.web.pages import common
from gbp_lite.web.visit import Visit

_MOST_COMPLETIONS = 20
_PARTIES = (chart.GROUP, chart.EXTERNAL_POLICY)
_AMONG = {"": (*_PARTIES, chart.TARGET), "parties": _PARTIES}
# What an answer means by a name, going by the words before it.
_KINDS_AFTER = {
    "rule set ": (chart.RULE_SET,),
    "parent ": (chart.RULE_SET,),
    "target ": (chart.TARGET,),
    "group ": (chart.GROUP,),
    "external policy ": (chart.EXTERNAL_POLICY,),
    **dict.fromkeys(
        ("rule ", "classifier ", "segment ", "direction ", "L3 policy ", "pool "), ()
    ),
}

Json = dict[str, Any]
#: Some text, and the resource that it names, if any.
Piece = tuple[str, Ref | None]


def load(visit: Visit) -> Json:
    """The form, and the answer once it has been filled in."""
    visit.require("get_why")
    source, destination = (
        visit.inspector.end(visit.given(end)) if visit.given(end) else (None, "")
        for end in ("from", "to")
    )
    form = {"from": source[1], "to": destination[1], "traffic": visit.given("traffic")}
    values: Json = {"form": form, "answer": None}
    if not all(form.values()):
        return values
    try:
        answer, named = visit.inspector.why(*form.values())
    except common.MISTAKES as error:
        return values | {"error": error}
    return values | {
        "answer": answer,
        "source": source[0],
        "destination": destination[0],
        "reasons": [list(pieces(line, named)) for line in answer["reasons"]],
        "remarks": [list(pieces(line, named)) for line in answer["remarks"]],
    }


def pieces(line: str, named: Collection[Ref]) -> Iterator[Piece]:
    """A line, cut at each name in quotes. One that is in doubt gets no link."""
    quoted = collections.defaultdict(list)
    for ref in named:
        if repr(ref.name) in line:
            quoted[repr(ref.name)].append(ref)
    longest_first = sorted(quoted, key=len, reverse=True)
    pattern = "|".join(map(re.escape, longest_first)) or "(?!)"
    *parts, rest = re.split(f"({pattern})", line)
    expected: Collection[str] = _PARTIES
    for before, name in zip(parts[::2], parts[1::2], strict=True):
        if before not in (" and ", ", "):
            expected = _kinds_after(before)
        meant = [ref for ref in quoted[name] if ref.kind in expected]
        yield before, None
        yield name, meant[0] if len(meant) == 1 else None
    yield rest, None


def _kinds_after(text: str) -> Collection[str]:
    for words, expected in _KINDS_AFTER.items():
        if text.endswith(words):
            return expected
    return _PARTIES


def complete(visit: Visit) -> Json:
    """The ends that a text could become, for a field to offer."""
    if visit.given("among") not in _AMONG:
        raise exceptions.HTTPBadRequest("among: give parties, or leave it out")
    text = visit.given("q")
    found = [
        ref
        for kind in _AMONG[visit.given("among")]
        for ref in visit.search(kind, text, _MOST_COMPLETIONS)
    ]
    uses = collections.Counter(ref.name for ref in found)
    offered = {}
    for ref in found:
        is_shared = uses[ref.name] > 1 and not visit.given("among")
        offered[ref.prefixed if is_shared else ref.name] = kinds.KINDS[ref.kind].label
    offered |= {tag: "tag" for tag in _tags(visit) if text.lower() in tag.lower()}
    ends = sorted(offered, key=lambda end: not end.lower().startswith(text.lower()))
    return {
        "ends": [
            {"text": end, "kind": offered[end]} for end in ends[:_MOST_COMPLETIONS]
        ]
    }


def _tags(visit: Visit) -> list[str]:
    if not visit.may(*common.CHART_RULES):
        return []
    own = {"project_id": [visit.project_id]}
    groups = visit.plugin.list(visit.context, chart.GROUP, own, ["tags"])
    return sorted({patterns.TAG + tag for group in groups for tag in group["tags"]})
