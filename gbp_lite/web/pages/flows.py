"""The page of flows, and the same table on other pages."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from gbp_lite.model.text import some
from gbp_lite.plugin import FlowQuery, Ref, chart
from gbp_lite.web.pages import common
from gbp_lite.web.visit import Visit

FILTERS = ("verdict", "traffic", "since")
MOST_SHOWN, MOST_RECENT = 50, 10

# The database applies some filters only roughly.
_READ_FOR_EACH = 10
# Each costs a question of its own.
_MOST_REASONS = 15
_MOST_LOSSES = 10
_PERIODS = {
    "": "Any time",
    "5m": "Last 5 minutes",
    "1h": "Last hour",
    "24h": "Last 24 hours",
}

Json = dict[str, Any]


class End(NamedTuple):
    """One end of a flow. A target that is gone has no id."""

    target: Ref | None
    group: Ref | None
    address: str
    #: For an end that is no target: its external policies, or what it is.
    remark: str
    #: What to ask ``why`` about, for the answer to be about this flow.
    asked: str


class Row(NamedTuple):
    """A flow, or connections that were lost, which have no destination."""

    record: Json
    source: End
    destination: End | None = None


class Table(NamedTuple):
    """Flows, the latest first."""

    rows: list[Row]
    lost: list[Row]
    omitted: int
    #: Whether more may match than ``omitted`` says.
    is_cut: bool
    warnings: list[str]


def load(visit: Visit) -> Json:
    """Those that the form's filters pick."""
    visit.require("get_flows")
    ends = {name: visit.given(name) for name in ("of", "from", "to")}
    query = FlowQuery(
        group=ends["of"] or None,
        source=ends["from"] or None,
        destination=ends["to"] or None,
        verdict=visit.given("verdict"),
        traffic=visit.given("traffic").strip(),
        since=visit.given("since") or None,
    )
    form = {name: text and visit.inspector.end(text)[1] for name, text in ends.items()}
    form |= {name: visit.given(name) for name in FILTERS}
    values = {"form": form, "periods": {form["since"]: form["since"]} | _PERIODS}
    try:
        return values | {"flows": _table(visit, query, MOST_SHOWN)}
    except common.MISTAKES as error:
        return values | {"error": error}


def recent(visit: Visit, query: FlowQuery) -> Table | None:
    """The latest few, or None where there are no flows to be seen."""
    if visit.files or not visit.may("get_flows"):
        return None
    return _table(visit, query, MOST_RECENT)


def _table(visit: Visit, query: FlowQuery, limit: int) -> Table:
    query = dataclasses.replace(
        query, limit=limit, most_read=limit * _READ_FOR_EACH, most_reasons=_MOST_REASONS
    )
    answer = visit.inspector.flows(query)
    flows = answer["flows"][::-1]
    lost = sorted(answer["lost"], key=lambda loss: -loss["count"])[:_MOST_LOSSES]
    ends = [
        record[end]
        for record in (*flows, *lost)
        for end in ("from", "to")
        if end in record
    ]
    ids = {end["target_id"] for end in ends if end["target_id"]}
    group_ids = {
        target["id"]: target["policy_target_group_id"]
        for target in visit.list(chart.TARGET, {"id": sorted(ids)})
    }
    return Table(
        [
            Row(flow, _end(flow["from"], group_ids), _end(flow["to"], group_ids))
            for flow in flows
        ],
        [Row(loss, _end(loss["from"], group_ids)) for loss in lost],
        answer["omitted"],
        answer["is_cut"],
        answer["warnings"],
    )


def _end(end: Json, group_ids: Mapping[str, str]) -> End:
    """``group_ids`` are those that the targets which still exist are in now."""
    address = end["address"] or ""
    if not end["target"]:
        nobody = "outside" if end["outside"] else "no target"
        remark = some(end["external_policies"], 3) or nobody
        return End(None, None, address, remark, address)
    id, group_id = end["target_id"], end["group_id"] or ""
    target = Ref(chart.TARGET, id if id in group_ids else "", end["target"])
    # One that has gone or moved since is asked about as its group.
    asked = id if group_ids.get(id) == group_id else group_id or address
    return End(target, Ref(chart.GROUP, group_id, end["group"]), address, "", asked)
