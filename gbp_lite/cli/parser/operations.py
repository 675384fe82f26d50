"""The commands that run the service, a host, the REST API and the console."""

from gbp_lite.cli.parser import host
from gbp_lite.cli.parser.commands import Commands, count


def declare(commands: Commands) -> None:
    """Add those for drivers and the database, the host, the API and the console."""
    _operation_commands(commands)
    host.declare(commands)
    _api_commands(commands)
    _console_command(commands)


def _operation_commands(commands: Commands) -> None:
    commands.add(
        "status",
        "status",
        "show what each backend enforces; exit 1 unless all have caught up",
    )
    drivers = commands.add(
        "drivers",
        "operations",
        "show the driver chain, with each backlog and last error",
    )
    drivers.add_argument(
        "--retire",
        metavar="NAME",
        help="instead, forget a driver that has left the chain",
    )
    new = commands.group("driver", "write a driver").add(
        "new",
        "scaffold",
        "write the package of a new driver, with its tests",
        formats=(),
    )
    new.add_argument("name", metavar="NAME", help="as in policy_drivers")
    new.add_argument(
        "--directory", metavar="DIR", help="a new or empty one (default: ./NAME)"
    )
    history = commands.add(
        "history", "history", "show who changed what and when, with old and new values"
    )
    history.add_argument("kind", metavar="KIND", nargs="?", help="only this kind")
    history.add_argument(
        "name",
        metavar="NAME",
        nargs="?",
        help="only this resource: its name, or its id if deleted",
    )
    history.add_argument("--project", help="only this project")
    history.add_argument(
        "--limit",
        type=count,
        default=50,
        metavar="N",
        help="the latest N changes; 0 for all (default: 50)",
    )
    sync = commands.add(
        "sync", "operations", "deliver what is pending to the drivers", formats=()
    )
    sync.add_argument(
        "--watch",
        action="store_true",
        help="keep delivering and checking until stopped",
    )
    audit = commands.add(
        "audit", "operations", "find leaks and backend drift; exit 1 on a finding"
    )
    audit.add_argument("--repair", action="store_true", help="mend what is found")
    database = commands.group("db", "manage the database")
    database.add(
        "upgrade", "operations", "create the schema, or bring it up to date", formats=()
    )


def _console_command(commands: Commands) -> None:
    ui = commands.add(
        "ui",
        "ui",
        "see the policy, its traffic and its health in a browser",
        formats=(),
    )
    ui.add_argument(
        "files",
        metavar="FILE",
        nargs="*",
        help="show these policy files or directories, and not the database",
    )
    ui.add_argument("--project", help="the one to begin with, or to read the files as")
    ui.add_argument(
        "--port", type=count, default=0, metavar="N", help="default: any that is free"
    )
    ui.add_argument("--no-browser", action="store_true", help="only print the address")


def _api_commands(commands: Commands) -> None:
    serve = commands.add("serve", "api", "serve the GBP REST API", formats=())
    serve.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    serve.add_argument("--port", type=count, metavar="N", help="default: 9696")
    serve.add_argument(
        "--openrc",
        metavar="PATH",
        help="where the first start writes the admin's login (default: openrc)",
    )
    users = commands.group("user", "manage the API's local users")
    add = users.add(
        "add",
        "api",
        "add a user, whose password is asked for or read from standard input",
        formats=(),
    )
    add.add_argument("--project", required=True)
    add.add_argument(
        "--role",
        choices=("admin", "member", "reader"),
        default="member",
        help="default: member",
    )
    for parser in (
        add,
        users.add(
            "remove", "api", "remove a user, and so end their tokens", formats=()
        ),
    ):
        parser.add_argument("name", metavar="NAME")
    users.add("list", "api", "list the users")
