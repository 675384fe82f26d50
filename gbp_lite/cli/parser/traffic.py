"""The commands that show what traffic has done."""

import argparse

from gbp_lite.cli.parser.commands import Commands, count
from gbp_lite.model import durations


def declare(commands: Commands) -> None:
    """Add flows, hits, unused and learn."""
    _flows(commands)
    commands.add(
        "hits",
        "usage",
        "show how often each rule set, rule and pair has been used",
        project=True,
    )
    unused = commands.add(
        "unused",
        "usage",
        "list what no traffic has used, and could be closed",
        project=True,
    )
    _since(unused, "30d")
    learn = commands.add(
        "learn",
        "usage",
        "write the project's policy file, with rule sets for what audit mode saw",
        formats=("yaml", "json"),
        project=True,
    )
    _since(learn, None)
    learn.add_argument(
        "--tighten", action="store_true", help="also drop what was never used"
    )


def _flows(commands: Commands) -> None:
    flows = commands.add(
        "flows",
        "flows",
        "list the connections that were allowed and denied",
        project=True,
    )
    flows.add_argument(
        "--denied",
        action="store_true",
        help="only those that were denied, or passed only in audit mode",
    )
    flows.add_argument(
        "--group",
        help="only those of this group, target, external policy or address, or of the "
        "groups that match a pattern or tag",
    )
    _since(flows, None)
    flows.add_argument(
        "--follow", action="store_true", help="keep printing new ones until stopped"
    )
    flows.add_argument(
        "--limit",
        type=count,
        metavar="N",
        help="at most N, shared among the sources; 0 for all (default: 10000, and in a "
        "table only a few of a source that has many denied)",
    )
    flows.add_argument(
        "--ovn-log",
        action="append",
        default=[],
        metavar="FILE",
        help="instead, read the denials in this log of ovn-controller; may be repeated",
    )


def _since(parser: argparse.ArgumentParser, default: str | None) -> None:
    parser.add_argument(
        "--since",
        type=_when,
        default=default,
        metavar="WHEN",
        help="such as 15m, 12h, 30d or 2030-01-31T12:00:00Z "
        f"(default: {default or 'all that is kept'})",
    )


def _when(text: str) -> str:
    try:
        durations.moment(text, 0)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text
