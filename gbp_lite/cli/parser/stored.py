"""The commands that ask about the stored policy, or change one resource of it."""

from gbp_lite.cli.parser.commands import Commands

_END = (
    "a group, target or external policy; an address, or a CIDR outside; or the groups "
    "that match a pattern such as '*-db' or a tag such as tag:prod"
)


def declare(commands: Commands) -> None:
    """Add why, matrix and graph; and list, show, set and delete."""
    _question_commands(commands)
    _resource_commands(commands)


def _question_commands(commands: Commands) -> None:
    why = commands.add(
        "why",
        "questions",
        "say whether traffic passes, and why; exit 1 if it does not",
        project=True,
    )
    why.add_argument("source", metavar="FROM", help=_END)
    why.add_argument("destination", metavar="TO", help="likewise")
    why.add_argument(
        "traffic", metavar="TRAFFIC", help="such as tcp/80, udp/5000-5010, icmp or any"
    )
    for name, summary, formats in (
        ("matrix", "list who may reach whom", ("table", "json", "csv")),
        ("graph", "draw who may reach whom", ("dot", "mermaid", "svg")),
    ):
        parser = commands.add(name, "questions", summary, formats=formats, project=True)
        parser.add_argument(
            "--group", help="only the traffic of this group or external policy"
        )


def _resource_commands(commands: Commands) -> None:
    listing = commands.add(
        "list", "resources", "list the resources of one kind", project=True
    )
    listing.add_argument(
        "kind",
        metavar="COLLECTION",
        help="such as groups, targets, l3_policies or ports",
    )
    listing.add_argument(
        "--tags", metavar="TAG,...", help="only those that have all of these tags"
    )
    show = commands.add("show", "resources", "show one resource", project=True)
    change = commands.add(
        "set", "resources", "change attributes of one resource", project=True
    )
    delete = commands.add(
        "delete", "resources", "delete one resource", formats=(), project=True
    )
    for parser in (show, change, delete):
        parser.add_argument(
            "kind", metavar="KIND", help="such as group, target, l3_policy or port"
        )
        parser.add_argument("name", metavar="NAME", help="its name or id")
    change.add_argument(
        "assignments",
        nargs="+",
        metavar="ATTRIBUTE=VALUE",
        help="spelt as in a policy file",
    )
