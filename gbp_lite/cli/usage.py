"""hits, unused and learn."""

import argparse
import datetime
import textwrap
from collections.abc import Callable, Iterable, Iterator

from gbp_lite.cli import export, output, session
from gbp_lite.cli.output import Json
from gbp_lite.model import durations, kinds
from gbp_lite.model.text import printable, some

_RULE_SETS = kinds.POLICY_RULE_SET.plural
_COMMENT_WIDTH = 86


def _seconds(earlier: str, later: str) -> float:
    first, last = map(datetime.datetime.fromisoformat, (earlier, later))
    return (last - first).total_seconds()


def _ago(time: str | None, now: str) -> str:
    return f"{durations.spelt(_seconds(time, now))} ago" if time else "never"


def _show(
    args: argparse.Namespace, answer: Json, as_text: Callable[[Json], None]
) -> int:
    if args.format == "json":
        output.print_json(answer)
    else:
        as_text(answer)
    session.report(answer["warnings"])
    return 0


def hits_command(args: argparse.Namespace) -> int:
    """Lists each rule set, with its rules and its pairs."""
    with session.in_project(args) as (plugin, context):
        answer = plugin.hits(context)
    return _show(args, answer, _print_hits)


def _print_hits(answer: Json) -> None:
    rule_sets = answer["rule_sets"]
    rows = [
        [name, part, *_hits(counts, answer["now"])]
        for rule_set in rule_sets
        for name, part, counts in _parts(rule_set)
    ]
    output.table(["rule set", "part", "connections", "last used"], rows)
    print()
    if cut := [each["name"] for each in rule_sets if each["has_more_pairs"]]:
        output.paragraph(f"More pairs were never used of {some(cut, 5)}.")
    watched = durations.spelt(answer["watched_seconds"])
    output.paragraph(f"Traffic has been recorded for {watched} in all.")


def _hits(counts: Json, now: str) -> tuple[str, str]:
    if counts["is_complete"]:
        return f"{counts['count']:,}", _ago(counts["last"], now)
    last = _ago(counts["last"], now) if counts["last"] else "unknown"
    return f"{counts['count']:,} or more", last


def _parts(rule_set: Json) -> Iterator[tuple[str, str, Json]]:
    yield rule_set["name"] or rule_set["id"], "all", rule_set
    for rule in rule_set["rules"]:
        yield "", f"rule {rule['name'] or rule['traffic']}", rule
    for pair in rule_set["pairs"]:
        yield "", f"{pair['consumer']} -> {pair['provider']}", pair


def unused_command(args: argparse.Namespace) -> int:
    """Lists what could be closed, and for how long that has been watched."""
    with session.in_project(args) as (plugin, context):
        answer = plugin.unused(context, since=args.since)
    return _show(args, answer, _print_unused)


def _print_unused(answer: Json) -> None:
    now, watched = answer["now"], answer["watched_seconds"]
    rows = [
        [
            it["description"],
            _ago(it["last"], now),
            durations.spelt(it["watched_seconds"]),
        ]
        for it in answer["unused"]
    ]
    asked = _seconds(answer["since"], now)
    if rows:
        output.table(["unused", "last used", "watched"], rows)
        print()
    elif not watched:
        output.paragraph(
            f"No traffic has been recorded in the last {durations.spelt(asked)}, so "
            "nothing is known to be unused."
        )
        return
    else:
        print("Nothing is known to be unused.")
    output.paragraph(
        f"Of the last {durations.spelt(asked)}, traffic has been recorded for "
        f"{durations.spelt(watched)}."
    )


def learn_command(args: argparse.Namespace) -> int:
    """Prints a policy file. JSON has the file under ``policy``, beside its comments."""
    with session.in_project(args) as (plugin, context):
        answer = plugin.learn(context, since=args.since, tighten=args.tighten)
    return _show(args, answer, _print_file)


def _print_file(answer: Json) -> None:
    _print_comment(answer["notes"], "")
    for key, value in answer["policy"].items():
        if key != _RULE_SETS:
            print(export.as_yaml({key: value}), end="")
            continue
        print(f"{key}:")
        for name, body in value.items():
            _print_comment(answer["comments"].get(name, ()), "  ")
            _, entry = export.as_yaml({key: {name: body}}).split("\n", 1)
            print(entry, end="")


def _print_comment(lines: Iterable[str], indent: str) -> None:
    """A line break in a name would end the comment, and begin an entry."""
    for line in map(printable, lines):
        margin = " " * (len(line) - len(line.lstrip()))
        width = _COMMENT_WIDTH - len(indent)
        for part in textwrap.wrap(
            line, width, subsequent_indent=margin * 2, break_on_hyphens=False
        ):
            print(f"{indent}# {part}")
