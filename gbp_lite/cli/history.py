"""history."""

import argparse
import datetime
from collections.abc import Iterator

from gbp_lite.cli import kind_names, output, session
from gbp_lite.cli.output import Json
from gbp_lite.model import kinds, wording


def history_command(args: argparse.Namespace) -> int:
    """Shows the latest changes of one project, or of all."""
    kind = kind_names.find(args.kind).name if args.kind else None
    with session.opened(args) as plugin:
        read = plugin.history if args.format == "json" else plugin.history_with_names
        logged = read(
            session.request(args.project),
            kind=kind,
            name=args.name or None,
            limit=args.limit,
        )
        if args.project and not logged:
            # It raises for a misspelt name. An emptied project still has a history.
            plugin.project(args.project)
    if args.format == "json":
        output.print_json(logged)
    else:
        rows = [row for change in logged for row in _rows(change)]
        output.table(["rev", "time (UTC)", "user", "change"], rows)
    return 0


def _rows(change: Json) -> Iterator[list[object]]:
    """A row for the change, and one for each value that an update alters."""
    time = datetime.datetime.fromisoformat(change["time"])
    what = f"{change['operation']} {kinds.KINDS[change['kind']].describe(change)}"
    if change["attributes"]:
        what += f": {', '.join(map(wording.heading, change['attributes']))}"
    yield [change["revision"], f"{time:%Y-%m-%d %H:%M:%S}", change["user"] or "-", what]
    for name in change["attributes"]:
        if name in change["new"]:
            values = change["old"][name], change["new"][name]
            old, new = wording.old_and_new(name, *values)
            yield ["", "", "", f"{wording.heading(name)}: {old} -> {new}"]
