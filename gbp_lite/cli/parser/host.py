"""The commands that run a host and its workloads."""

from gbp_lite.cli.parser.commands import Commands, count


def declare(commands: Commands) -> None:
    """Add those for the agent, for workloads, and for the lab."""
    _agent_commands(commands)
    _workload_commands(commands)
    _lab_command(commands)


def _agent_commands(commands: Commands) -> None:
    agent = commands.add(
        "agent",
        "host",
        "keep this Linux host's routers, filters and DHCP in step",
        formats=(),
    )
    instead = agent.add_mutually_exclusive_group()
    instead.add_argument(
        "--clean-up",
        action="store_true",
        help="instead, remove all that a stopped agent has made on this host",
    )
    instead.add_argument(
        "--retire",
        action="store_true",
        help="instead, clean up and expect an agent no more",
    )
    install = commands.group("install", "set this host up for containers")
    for name, summary in (
        ("adapters", "install the network plugins for Docker, podman and CNI"),
        ("service", "install and start the agent's systemd unit"),
    ):
        parser = install.add(name, "install", summary, formats=())
        parser.add_argument(
            "--root", metavar="DIR", help="only write the files, and below DIR"
        )
        parser.add_argument("--remove", action="store_true", help="undo that instead")


def _workload_commands(commands: Commands) -> None:
    run = commands.add(
        "run", "run", "run a command inside the policy", formats=(), project=True
    )
    who = run.add_mutually_exclusive_group(required=True)
    who.add_argument("--group", help="as a new target in this group")
    who.add_argument("--target", help="as this target, which must not be attached")
    run.add_argument("--name", help="the new target's (default: after the command)")
    run.add_argument("command", nargs="+", metavar="COMMAND", help="put -- before it")
    attach = commands.add(
        "attach",
        "attach",
        "give workloads their targets' interfaces",
        formats=(),
        project=True,
    )
    detach = commands.add(
        "detach",
        "attach",
        "take targets' interfaces away again",
        formats=(),
        project=True,
    )
    for parser in (attach, detach):
        parser.add_argument("names", nargs="+", metavar="TARGET", help="its name or id")
    where = attach.add_mutually_exclusive_group()
    where.add_argument(
        "--netns",
        metavar="NAME|PATH",
        help="a network namespace (default: the target's name, made if need be)",
    )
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


def _lab_command(commands: Commands) -> None:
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
