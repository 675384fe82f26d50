"""The commands that ask what the stored policy allows."""

from gbp_lite.cli.parser.commands import TABLE_OR_JSON, Commands, count, flag
from gbp_lite.cli.parser.help import Parser

TITLE = "Ask what the policy allows"


def declare(commands: Commands) -> None:
    """Add why, matrix, graph and ui."""
    for add in (_why, _matrix, _graph, _ui):
        add(commands)


def _why(commands: Commands) -> None:
    parser = commands.add(
        "why",
        "say whether traffic passes, and why",
        """
        If all of the traffic passes, it names the rule that allows it and exits 0.
        Otherwise it says what part passes, or which rule comes nearest, and exits 1.
        See docs/concepts/questions.rst.
        """,
        examples=[
            "gbp-lite why app db tcp/5432",
            "gbp-lite why app-1 198.51.100.7 tcp/443",
        ],
        module="questions",
        formats=TABLE_OR_JSON,
        project=True,
    )
    parser.add_argument(
        "source",
        metavar="FROM",
        help="who opens the connection: a group, target or external policy; an "
        "address, or a CIDR outside; or the groups that match a pattern such as "
        "`'*-db'` or a tag such as `tag:prod`",
    )
    parser.add_argument(
        "destination",
        metavar="TO",
        help="who receives it, in the same way or as a domain name",
    )
    parser.add_argument(
        "traffic",
        metavar="TRAFFIC",
        help="what is sent, such as `tcp/80`, `udp/5000-5010`, `icmp` or `any`",
    )


def _matrix(commands: Commands) -> None:
    parser = commands.add(
        "matrix",
        "list who may reach whom",
        """
        Each row has a source, a destination, and the traffic that may pass. The table
        sums up large sets of pairs, while JSON and CSV list every pair. See
        docs/concepts/questions.rst.
        """,
        examples=["gbp-lite matrix", "gbp-lite matrix --group db -f csv"],
        module="questions",
        formats=(*TABLE_OR_JSON, "csv"),
        project=True,
    )
    _group(parser)


def _graph(commands: Commands) -> None:
    parser = commands.add(
        "graph",
        "draw who may reach whom",
        """
        It prints what `matrix` lists as a picture, for Graphviz or Mermaid to render.
        For SVG, Graphviz must be installed. See docs/concepts/questions.rst.
        """,
        examples=[
            "gbp-lite graph > policy.dot",
            "gbp-lite graph --group db -f mermaid",
        ],
        module="questions",
        formats=("dot", "mermaid", "svg"),
        project=True,
    )
    _group(parser)


def _group(parser: Parser) -> None:
    parser.add_argument(
        "--group", help="show only the traffic of this group or external policy"
    )


def _ui(commands: Commands) -> None:
    parser = commands.add(
        "ui",
        "see the policy, its traffic and its health in a browser",
        """
        It serves the web console on 127.0.0.1 until you press Ctrl-C, and opens your
        browser there. The console changes nothing. It needs the `web` extra. See
        docs/how-to/console.rst.
        """,
        examples=[
            "gbp-lite ui etc/examples/company.yaml",
            "gbp-lite ui --no-browser --port 8080",
        ],
        module="ui",
    )
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs="*",
        help="show these policy files or directories, and not the database",
    )
    parser.add_argument(
        "--project",
        help="the project to show first; with files, use it in place of the one that "
        "they name",
    )
    parser.add_argument(
        "--port",
        type=count,
        default=0,
        metavar="N",
        help="the port to listen on (default: any that is free)",
    )
    flag(parser, "--no-browser", "print the address, and open no browser")
