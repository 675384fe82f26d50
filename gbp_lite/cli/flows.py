"""flows."""

import argparse
import collections
import datetime
import json
import sys
from collections.abc import Callable, Iterator

from gbp_lite.cli import output, session
from gbp_lite.cli.output import Json
from gbp_lite.model import durations
from gbp_lite.model.text import counted, printable, some
from gbp_lite.plugin import FlowQuery

_FOLLOW_SECONDS = 1
# Flows reach the database a little after their time.
_OVERLAP = datetime.timedelta(seconds=10)
_MOST_OF_A_SOURCE, _SHOWN_OF_A_SCAN = 20, 5


def flows_command(args: argparse.Namespace) -> int:
    """With ``--follow`` it runs until SIGTERM or Ctrl-C."""
    limit = FlowQuery.limit if args.limit is None else args.limit
    with session.in_project(args) as (plugin, context):
        read = plugin.flow_reader(context, args.ovn_log)

        def ask(since: str | None) -> Json:
            return read(FlowQuery(args.denied, args.group, since, limit))

        if args.follow:
            _follow(ask, args)
            return 0
        answer = ask(args.since)
    if args.format == "json":
        output.print_json(answer)
    else:
        _print(answer, is_folded=args.limit is None)
    session.report(answer["warnings"])
    return 0


def _end(end: Json) -> str:
    if end["target"]:
        return f"{end['target']} ({end['group']})"
    known = some(end["external_policies"], 2)
    if not end["address"]:
        return "the outside" if end["outside"] else "former targets"
    return (
        f"{end['address']} ({known or ('outside' if end['outside'] else 'no target')})"
    )


def _verdict(flow: Json) -> str:
    return "unanswered" if flow["answered"] is False else str(flow["verdict"])


def _clock(time: str, now: str) -> str:
    """Today's time of day, or else the date."""
    return time[11:19] if time[:10] == now[:10] else time[:10]


def _print(answer: Json, *, is_folded: bool) -> None:
    flows, folded = _folded(answer["flows"]) if is_folded else (answer["flows"], [])
    rows = [
        [
            _verdict(flow),
            _end(flow["from"]),
            _end(flow["to"]),
            flow["traffic"],
            f"{flow['count']:,}",
            _clock(flow["first"], answer["now"]),
            _clock(flow["last"], answer["now"]),
        ]
        for flow in flows
    ]
    if rows:
        output.table(
            ["verdict", "from", "to", "traffic", "count", "first", "last"], rows
        )
    else:
        print("No such flows have been recorded.")
    remarks = [*_reasons(flows), *folded, *map(_loss, answer["lost"])]
    if answer["omitted"]:
        remarks.append(f"{counted(answer['omitted'], 'flow')} left out; see --limit.")
    if remarks:
        print()
    for remark in remarks:
        output.paragraph(remark, hanging="  ")


def _folded(flows: list[Json]) -> tuple[list[Json], list[str]]:
    """Without most of what looks like a scan, and a sentence for each scan."""
    refused = collections.defaultdict(list)
    for position, flow in enumerate(flows):
        if flow["reason"] and not flow["answered"]:
            source = _end(flow["from"]) if flow["from"]["target"] else "other addresses"
            refused[source, _verdict(flow)].append(position)
    hidden, sentences = set(), []
    for (source, verdict), positions in refused.items():
        if len(positions) > _MOST_OF_A_SOURCE:
            hidden.update(positions[:-_SHOWN_OF_A_SCAN])
            more = counted(len(positions) - _SHOWN_OF_A_SCAN, f"more {verdict} flow")
            sentences.append(f"From {source} there are {more}; --limit 0 lists them.")
    return [flow for at, flow in enumerate(flows) if at not in hidden], sentences


def _reasons(flows: list[Json]) -> Iterator[str]:
    alike: dict[tuple[str, str, str], dict[str, None]] = collections.defaultdict(dict)
    for flow in flows:
        if flow["reason"]:
            source, to = (
                flow[end]["group"] or flow[end]["address"] for end in ("from", "to")
            )
            alike[source, to, flow["reason"]][flow["traffic"]] = None
    for (source, to, reason), traffic in alike.items():
        yield f"{source} -> {to} {some(list(traffic), 5)}: {reason}"


def _loss(loss: Json) -> str:
    connections = counted(loss["count"], f"{loss['verdict']} connection")
    return f"Lost, for want of room: {connections} from {_end(loss['from'])}."


def _follow(ask: Callable[[str | None], Json], args: argparse.Namespace) -> None:
    """Prints a flow, with its count so far, each time that it has had more traffic."""
    stop = session.stop_signal()
    since, printed, warned = args.since or "0s", set[str](), list[str]()
    while not stop.is_set():
        answer = ask(since)
        records = {
            _identity(each): each for each in (*answer["flows"], *answer["lost"])
        }
        for identity, record in records.items():
            if identity not in printed:
                print(json.dumps(record) if args.format == "json" else _line(record))
        if answer["warnings"] != warned:
            warned = answer["warnings"]
            session.report(warned)
        sys.stdout.flush()
        printed = set(records)
        since = _next_since(since, answer, [each["last"] for each in records.values()])
        stop.wait(_FOLLOW_SECONDS)


def _identity(record: Json) -> str:
    return json.dumps(record | {"reason": None})


def _next_since(since: str, answer: Json, times: list[str]) -> str:
    """It never goes back, or what has been printed would be new again."""
    now = datetime.datetime.fromisoformat(answer["now"]).timestamp()
    start = durations.moment(since, now)
    latest = [datetime.datetime.fromisoformat(time) - _OVERLAP for time in times]
    return durations.iso(max([start, *(time.timestamp() for time in latest)]))


def _line(record: Json) -> str:
    time = record["last"][11:19]
    if "to" not in record:
        return printable(f"{time} {_loss(record)}")
    ends = f"{_end(record['from'])} -> {_end(record['to'])}"
    line = f"{time} {_verdict(record)} {ends} {record['traffic']} ({record['count']:,})"
    return printable(f"{line}: {record['reason']}" if record["reason"] else line)
