"""Every command and flag. Imports nothing slow, so that ``--help`` is quick."""

import argparse
from collections.abc import Sequence
from typing import Any

_END = "a group, target, external policy or address"


def _global_options(parser: argparse.ArgumentParser, prefix: str) -> None:
    """They are taken both before and after the command, hence the prefix."""
    options = parser.add_argument_group("configuration")
    for flag, metavar, text in (
        ("config-file", "FILE", "an .ini file; later ones override earlier ones"),
        ("config-dir", "DIR", "a directory of .ini and .conf files"),
    ):
        dest = prefix + flag.replace("-", "_")
        options.add_argument(
            f"--{flag}",
            dest=dest,
            action="append",
            default=[],
            metavar=metavar,
            help=text,
        )
    options.add_argument(
        "--debug",
        dest=f"{prefix}debug",
        action="store_true",
        help="log details and tracebacks",
    )


class _Commands:
    def __init__(
        self, parser: argparse.ArgumentParser, title: str = "commands"
    ) -> None:
        self._parsers = parser.add_subparsers(
            title=title, metavar="COMMAND", required=True
        )

    def add(
        self,
        name: str,
        module: str,
        summary: str,
        *,
        formats: Sequence[str] = ("table", "json"),
        project: bool = False,
    ) -> argparse.ArgumentParser:
        parser = self._parsers.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        parser.set_defaults(module=module, function=f"{name}_command")
        if formats:
            parser.add_argument(
                "-f",
                "--format",
                choices=formats,
                default=formats[0],
                help=f"default: {formats[0]}",
            )
        if project:
            parser.add_argument(
                "--project", help="needed when the database holds several"
            )
        _global_options(parser, "late_")
        return parser

    def group(self, name: str, summary: str) -> "_Commands":
        return _Commands(
            self._parsers.add_parser(name, help=summary, description=summary)
        )


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def _file_commands(commands: _Commands) -> None:
    apply = commands.add("apply", "files", "make a project match a policy file")
    plan = commands.add(
        "plan",
        "files",
        "show what apply would change, and the traffic that would open or close",
    )
    check = commands.add(
        "check", "files", "validate, test and lint a policy file, without a database"
    )
    for parser in (apply, plan, check):
        parser.add_argument(
            "files",
            nargs="+",
            metavar="FILE",
            help="YAML or JSON, or a directory of them",
        )
    for parser in (apply, plan):
        parser.add_argument(
            "--prune",
            action="store_true",
            help="delete what an earlier apply made and the file no longer has",
        )
    apply.add_argument(
        "--if-revision",
        type=_count,
        metavar="N",
        help="refuse unless the database is at the revision that plan printed",
    )
    apply.add_argument(
        "--trace",
        action="store_true",
        help="show each hook call that a last driver would get",
    )
    apply.add_argument(
        "--wait",
        action="store_true",
        help="wait for the agent to catch up, and report its errors",
    )
    plan.add_argument(
        "--detailed-exitcode", action="store_true", help="exit 3 if there are changes"
    )
    commands.add(
        "export",
        "files",
        "write a project as a policy file",
        formats=("yaml", "json"),
        project=True,
    )
    commands.add(
        "schema",
        "files",
        "print the JSON Schema of policy files, for editors",
        formats=(),
    )


def _resource_commands(commands: _Commands) -> None:
    listing = commands.add(
        "list", "resources", "list the resources of one kind", project=True
    )
    listing.add_argument(
        "kind",
        metavar="COLLECTION",
        help="such as groups, targets, l3_policies or ports",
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


def _question_commands(commands: _Commands) -> None:
    why = commands.add(
        "why",
        "questions",
        "say whether traffic passes, and why; exit 1 if it does not",
        project=True,
    )
    why.add_argument("source", metavar="FROM", help=_END)
    why.add_argument("destination", metavar="TO", help=_END)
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


def _operation_commands(commands: _Commands) -> None:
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
    history = commands.add("history", "operations", "show who changed what, and when")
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
        type=_count,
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


def _host_commands(commands: _Commands) -> None:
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
    where.add_argument("--pid", type=_count, help="a process, such as a container's")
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


def _api_commands(commands: _Commands) -> None:
    serve = commands.add("serve", "api", "serve the GBP REST API", formats=())
    serve.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    serve.add_argument("--port", type=_count, metavar="N", help="default: 9696")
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


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib import metadata

        print("gbp-lite", metadata.version("gbp_lite"))
        parser.exit()


def build() -> argparse.ArgumentParser:
    """The parser. Each command sets the ``module`` and ``function`` that run it."""
    parser = argparse.ArgumentParser(
        prog="gbp-lite",
        description="Group Based Policy without the cloud around it.",
        epilog="Exit status: 0 done or yes; 1 refused, failed or no; 2 usage.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--version", action=_Version, nargs=0, help="show the version and exit"
    )
    _global_options(parser, "")
    commands = _Commands(parser)
    _file_commands(commands)
    _question_commands(commands)
    _resource_commands(commands)
    _operation_commands(commands)
    _host_commands(commands)
    _api_commands(commands)
    return parser
