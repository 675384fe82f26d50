"""The commands that show what traffic has done."""

import argparse

from gbp_lite.cli.parser.commands import TABLE_OR_JSON, Commands, count, flag
from gbp_lite.cli.parser.help import Parser
from gbp_lite.model import durations

TITLE = "See the traffic that the agent has recorded"


def declare(commands: Commands) -> None:
    """Add flows, hits, unused and learn."""
    for add in (_flows, _hits, _unused, _learn):
        add(commands)


def _flows(commands: Commands) -> None:
    parser = commands.add(
        "flows",
        "list the connections that were allowed and denied",
        """
        It reads what the Linux agent has recorded. For each denial, it says which rule
        came nearest to allowing it. See docs/concepts/flows.rst.
        """,
        examples=[
            "gbp-lite flows --denied --group db --since 1h",
            "gbp-lite flows --follow",
        ],
        module="flows",
        formats=TABLE_OR_JSON,
        project=True,
    )
    flag(
        parser,
        "--denied",
        "list only the flows that were denied, or passed only in audit mode",
    )
    parser.add_argument(
        "--group",
        help="list only the flows of this group, target, external policy or address, "
        "or of the groups that match a pattern or tag",
    )
    _since(parser)
    flag(parser, "--follow", "keep printing new flows until stopped")
    parser.add_argument(
        "--limit",
        type=count,
        metavar="N",
        help="list at most N flows, shared among the sources; 0 for all (default: "
        "10000, and a table shows only a few of a source with many denials)",
    )
    parser.add_argument(
        "--ovn-log",
        action="append",
        default=[],
        metavar="FILE",
        help="instead, read the denials in this log of ovn-controller; may be repeated",
    )


def _hits(commands: Commands) -> None:
    commands.add(
        "hits",
        "show how often each rule set and rule has been used",
        """
        It counts the connections that the Linux agent has recorded for each rule set,
        rule, and pair of consumer and provider, and says when each was last used. See
        docs/concepts/flows.rst.
        """,
        examples=["gbp-lite hits"],
        module="usage",
        formats=TABLE_OR_JSON,
        project=True,
    )


def _unused(commands: Commands) -> None:
    parser = commands.add(
        "unused",
        "list what no traffic has used, and could be closed",
        """
        It also says for how long the Linux agent has watched each entry, so that you
        can judge whether that is long enough. See docs/concepts/flows.rst.
        """,
        examples=["gbp-lite unused --since 7d"],
        module="usage",
        formats=TABLE_OR_JSON,
        project=True,
    )
    _since(parser, default="30d")


def _learn(commands: Commands) -> None:
    parser = commands.add(
        "learn",
        "propose the rules that the recorded traffic needs",
        """
        It prints the project as a policy file, with rule sets added for the traffic
        that passed only because a group is in audit mode. It stores nothing: review the
        file, and then apply it. See docs/concepts/flows.rst.
        """,
        examples=[
            "gbp-lite learn > learned.yaml",
            "gbp-lite learn --since 7d --tighten",
        ],
        module="usage",
        formats=("yaml", "json"),
        project=True,
    )
    _since(parser)
    flag(parser, "--tighten", "also drop what was never used")


def _since(parser: Parser, default: str | None = None) -> None:
    parser.add_argument(
        "--since",
        type=_when,
        default=default,
        metavar="WHEN",
        help="how far to look back, such as `15m`, `12h`, `30d` or "
        f"`2030-01-31T12:00:00Z` (default: {default or 'all that is kept'})",
    )


def _when(text: str) -> str:
    try:
        durations.moment(text, 0)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text
