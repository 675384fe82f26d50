"""The commands that run the service, a host and the REST API."""

from gbp_lite.cli.parser.commands import Commands, count


def declare(commands: Commands) -> None:
    """Add those for drivers and the database, for the host, and for the API."""
    _operation_commands(commands)
    _host_commands(commands)
    _api_commands(commands)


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


def _host_commands(commands: Commands) -> None:
    agent = commands.add(
        "agent",
        "host",
        "keep this Linux host's routers, filters and DHCP in step",
        formats=(),
    )
    agent.add_argument(
        "--retire",
        action="store_true",
        help="instead, remove a stopped agent's routers and expect it no more",
    )
    attach = commands.add(
        "attach",
        "host",
        "give a workload a target's interface",
        formats=(),
        project=True,
    )
    detach = commands.add(
        "detach",
        "host",
        "take a target's interface away again",
        formats=(),
        project=True,
    )
    for parser in (attach, detach):
        parser.add_argument("name", metavar="TARGET", help="its name or id")
    where = attach.add_mutually_exclusive_group(required=True)
    where.add_argument("--netns", metavar="NAME|PATH", help="a network namespace")
    where.add_argument("--pid", type=count, help="a process, such as a container's")
    where.add_argument(
        "--tap", action="store_true", help="make a tap device for a virtual machine"
    )
    attach.add_argument(
        "--interface", metavar="NAME", help="its name in the workload (default: eth0)"
    )
    attach.add_argument(
        "--dhcp", action="store_true", help="leave IPv4 to the workload's DHCP client"
    )
    commands.add(
        "leases", "leases", "list DHCP leases and held addresses", project=True
    )
    lab = commands.add(
        "lab",
        "lab",
        "build a policy in private namespaces, and test it with real packets",
    )
    lab.add_argument("files", nargs="+", metavar="FILE", help="as for apply")
    lab.add_argument(
        "--backend", choices=("linux", "ovn"), default="linux", help="default: linux"
    )
    lab.add_argument("--dhcp", action="store_true", help="address the targets by DHCP")
    lab.add_argument(
        "--shell",
        action="store_true",
        help="open a shell in the lab before removing it",
    )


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
