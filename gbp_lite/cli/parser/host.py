"""The commands that run a host and its workloads."""

from gbp_lite.cli.parser.commands import TABLE_OR_JSON, Commands, count, flag
from gbp_lite.cli.parser.help import Parser

TITLE = "Run workloads on this host"


def declare(commands: Commands) -> None:
    """Add those for the agent, and those for workloads."""
    for add in (_agent, _install, _run, _attach, _detach, _leases):
        add(commands)


def _agent(commands: Commands) -> None:
    parser = commands.add(
        "agent",
        "enforce the stored policy on this Linux host",
        """
        The agent builds the host's routers, filters and DHCP, and keeps them in step
        with the policy until it gets SIGTERM or Ctrl-C. What it has built stays when it
        stops. It needs root. See docs/backends/linux-host.rst.
        """,
        examples=["sudo gbp-lite agent", "sudo gbp-lite agent --clean-up"],
        module="host",
    )
    instead = parser.add_mutually_exclusive_group()
    flag(
        instead,
        "--clean-up",
        "instead, remove all that a stopped agent has made on this host",
    )
    flag(
        instead,
        "--retire",
        "instead, clean up, and record that `status` and `apply` are not to expect an "
        "agent any more",
    )


def _install(commands: Commands) -> None:
    install = commands.nest("install", "set this host up for containers")
    adapters = install.add(
        "adapters",
        "install the network plugins for Docker, podman and CNI",
        """
        It writes one small file where each runtime looks for plugins. These pass the
        runtime's calls on to the agent. It needs root, unless you give --root. See
        docs/backends/containers.rst.
        """,
        examples=[
            "sudo gbp-lite install adapters",
            "gbp-lite install adapters --root staging",
        ],
        module="install",
    )
    service = install.add(
        "service",
        "install and start the agent's systemd unit",
        """
        It writes `gbp-lite-agent.service`, creates or upgrades the database, and starts
        or restarts the agent. On a host without configuration, it first writes
        `/etc/gbp-lite/gbp-lite.ini`. It needs root, unless you give --root. See
        docs/backends/containers.rst.
        """,
        examples=[
            "sudo gbp-lite install service",
            "gbp-lite install service --root staging",
        ],
        module="install",
    )
    for parser in (adapters, service):
        parser.add_argument(
            "--root", metavar="DIR", help="only write the files, and put them below DIR"
        )
        flag(parser, "--remove", "instead, uninstall")


def _run(commands: Commands) -> None:
    parser = commands.add(
        "run",
        "run a program inside the policy",
        """
        The program gets a network of its own, as a target, for as long as it runs. Only
        its network is confined. `run` needs root and a running agent, and exits with
        the program's status. See docs/backends/containers.rst.
        """,
        examples=[
            "sudo gbp-lite run --group app -- busybox nc db-1 5432",
            "sudo gbp-lite run --target web-1 -- python3 -m http.server 80",
        ],
        module="run",
        project=True,
    )
    who = parser.add_mutually_exclusive_group(required=True)
    who.add_argument("--group", help="run it as a new target in this group")
    who.add_argument("--target", help="run it as this target, which is not attached")
    parser.add_argument(
        "--name", help="the name of the new target (default: after the program)"
    )
    parser.add_argument(
        "command",
        nargs="+",
        metavar="COMMAND",
        help="the program and its arguments; put `--` before it",
    )


def _attach(commands: Commands) -> None:
    parser = commands.add(
        "attach",
        "connect a namespace, process or virtual machine as a target",
        """
        The workload gets an interface with the target's MAC, addresses and routes.
        Attaching a target again moves it. It needs root, and the agent or OVN on this
        host. See docs/backends/linux-host.rst.
        """,
        examples=[
            "sudo gbp-lite attach web-1 web-2",
            "sudo gbp-lite attach db-1 --tap",
        ],
        module="attach",
        project=True,
    )
    _targets(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--netns",
        metavar="NAME|PATH",
        help="use this network namespace (default: one with the target's name, which "
        "is made if need be)",
    )
    where.add_argument(
        "--pid", type=count, help="use the network namespace of this process"
    )
    flag(where, "--tap", "make a tap device for a virtual machine")
    parser.add_argument(
        "--interface",
        metavar="NAME",
        help="the name of the interface in the workload (default: eth0)",
    )
    flag(parser, "--dhcp", "leave IPv4 to the workload's DHCP client")


def _detach(commands: Commands) -> None:
    parser = commands.add(
        "detach",
        "disconnect a target's workload",
        """
        It takes the interface away, and leaves the namespace and the target. It exits 0
        even if the target was not attached. It needs root.
        """,
        examples=["sudo gbp-lite detach web-2"],
        module="attach",
        project=True,
    )
    _targets(parser)


def _targets(parser: Parser) -> None:
    parser.add_argument(
        "names", nargs="+", metavar="TARGET", help="a target's name or id"
    )


def _leases(commands: Commands) -> None:
    commands.add(
        "leases",
        "list DHCP leases and held addresses",
        """
        An address is held when its port has gone but its lease has not, so that no
        other target gets it meanwhile. See docs/backends/linux-host.rst.
        """,
        examples=["gbp-lite leases"],
        module="leases",
        formats=TABLE_OR_JSON,
        project=True,
    )
