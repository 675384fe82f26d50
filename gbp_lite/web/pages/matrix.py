"""The matrix: who may reach whom, as a grid."""

from typing import Any

from gbp_lite.plugin import chart
from gbp_lite.web.pages import common
from gbp_lite.web.visit import Visit

ROWS_A_PAGE = 30
COLUMNS_A_PAGE = 30


def load(visit: Visit) -> dict[str, Any]:
    """If not all columns fit, it has only those that these rows reach."""
    whole = common.chart_of(visit)
    joined = whole.joined()
    sources, destinations = (
        chart.matching(visit.given(end), joined) for end in ("from", "to")
    )
    rows = visit.window(sources, "rows", ROWS_A_PAGE)
    is_narrowed = len(destinations) > COLUMNS_A_PAGE
    if is_narrowed:
        destinations = chart.in_order(whole.reached(rows.shown) & set(destinations))
    columns = visit.window(destinations, "columns", COLUMNS_A_PAGE)
    passages = whole.passages(rows.shown, columns.shown)
    return {
        "is_empty": not joined,
        "rows": rows,
        "columns": columns,
        "is_narrowed": is_narrowed,
        "cells": {
            (passage.source, passage.destination): passage.access
            for passage in passages
        },
        "has_partly": any(passage.access.partly for passage in passages),
    }
