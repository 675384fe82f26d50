"""The commands that show or change single resources."""

from gbp_lite.cli.parser.commands import TABLE_OR_JSON, Commands, count
from gbp_lite.cli.parser.help import Parser

TITLE = "Inspect and change single resources"


def declare(commands: Commands) -> None:
    """Add list, show, set, delete and history."""
    for add in (_list, _show, _set, _delete, _history):
        add(commands)


def _list(commands: Commands) -> None:
    parser = commands.add(
        "list",
        "list the resources of one kind",
        """
        The table has the main attributes. It has a column for `tags`, `cidrs`,
        `except`, `domains`, `published_ports`, `intra_ptg_allow` or `enforcement` only
        if some row differs from the default. A target's state says whether it is
        attached, and whether its port is disabled. The JSON is what the Python API
        returns.
        """,
        examples=["gbp-lite list targets", "gbp-lite list groups --tags prod -f json"],
        module="resources",
        formats=TABLE_OR_JSON,
        project=True,
    )
    parser.add_argument(
        "kind",
        metavar="COLLECTION",
        help="the kind, such as `groups`, `targets`, `l3_policies` or `ports`",
    )
    parser.add_argument(
        "--tags", metavar="TAG,...", help="list only those that have all of these tags"
    )


def _show(commands: Commands) -> None:
    parser = commands.add(
        "show",
        "show one resource",
        """
        It prints every attribute, including `created_at` and `updated_at`. The table
        names the resources that this one refers to. The JSON has their ids, and is what
        the Python API returns. See docs/reference/attributes.rst.
        """,
        examples=["gbp-lite show group web", "gbp-lite show target web-1 -f json"],
        module="resources",
        formats=TABLE_OR_JSON,
        project=True,
    )
    _resource(parser)


def _set(commands: Commands) -> None:
    parser = commands.add(
        "set",
        "change attributes of one resource",
        """
        Spell attributes and values as in a policy file, with commas between the entries
        of a list. A list is replaced whole, and `tags=` empties it. It does not take
        `allow`, `targets`, `provided_by` or `consumed_by`, which stand for other
        resources: change those in the file.

        You can change what was created implicitly too, such as a subnet's `gateway_ip`,
        or the `fixed_ips` and `mac_address` of a router's port.

        It waits for the drivers as `apply` does, and shows the resource. It warns of an
        address range or a guardrail that the change leaves without effect.
        """,
        examples=[
            "gbp-lite set group db tags=prod,pci intra_ptg_allow=false",
            "gbp-lite set target web-2 policy_target_group=app",
        ],
        module="resources",
        formats=TABLE_OR_JSON,
        project=True,
    )
    _resource(parser)
    parser.add_argument(
        "assignments",
        nargs="+",
        metavar="ATTRIBUTE=VALUE",
        help="an attribute and its new value",
    )


def _delete(commands: Commands) -> None:
    parser = commands.add(
        "delete",
        "delete one resource",
        """
        It also deletes what was created implicitly for that resource alone, and waits
        for the drivers as `apply` does. It warns of an address range or a guardrail
        that is left without effect.
        """,
        examples=["gbp-lite delete target web-2"],
        module="resources",
        project=True,
    )
    _resource(parser)


def _resource(parser: Parser) -> None:
    parser.add_argument(
        "kind",
        metavar="KIND",
        help="its kind, such as `group`, `target`, `l3_policy` or `port`",
    )
    parser.add_argument("name", metavar="NAME", help="its name or id")


def _history(commands: Commands) -> None:
    parser = commands.add(
        "history",
        "show who changed what, and when",
        """
        Each change has its revision, and an update has the old and the new values. The
        log is kept for `history_days`. See docs/how-to/roll-back.rst.
        """,
        examples=["gbp-lite history --limit 10", "gbp-lite history port gw_default"],
        module="history",
        formats=TABLE_OR_JSON,
    )
    parser.add_argument("kind", metavar="KIND", nargs="?", help="show only this kind")
    parser.add_argument(
        "name",
        metavar="NAME",
        nargs="?",
        help="show only this resource: its name or id, even if it is deleted",
    )
    parser.add_argument("--project", help="show only this project (default: all)")
    parser.add_argument(
        "--limit",
        type=count,
        default=50,
        metavar="N",
        help="show the latest N changes; 0 for all (default: 50)",
    )
