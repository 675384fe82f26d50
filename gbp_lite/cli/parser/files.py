"""The commands on whole policy files."""

from gbp_lite.cli.parser.commands import TABLE_OR_JSON, Commands, count, flag
from gbp_lite.cli.parser.help import Parser

TITLE = "Work with policy files"

_FILES = "a policy file in YAML or JSON, or a directory of them"
_FOR_REVIEW = (*TABLE_OR_JSON, "markdown")


def declare(commands: Commands) -> None:
    """Add them in the order in which a change goes through them."""
    for add in (_check, _lab, _diff, _plan, _apply, _export, _schema):
        add(commands)


def _check(commands: Commands) -> None:
    parser = commands.add(
        "check",
        "validate, test and lint a policy file, without a database",
        """
        It validates the file, runs the drivers' precommit hooks, and tests the
        guardrails and the expectations under `expect`. It exits 1 on an error.

        It warns of rule sets without a provider or a consumer, rules that are covered
        or silenced by others, isolated groups, unused next hops, address ranges without
        effect, groups in audit mode, and patterns that match nothing. A name that the
        file does not define is a warning too, and the expectations that depend on it
        are skipped. Warnings leave the exit status 0, unless you give --strict.

        Before the warnings come notes of all that is open to the outside. JSON lists
        those among `warnings`, with the `level` `note`.
        """,
        examples=[
            "gbp-lite check etc/examples/three-tier.yaml",
            "gbp-lite check etc/examples/company.yaml --strict -f json",
        ],
        module="check",
        formats=TABLE_OR_JSON,
    )
    _files(parser)
    _project(parser)
    flag(
        parser,
        "--strict",
        "exit 1 on an unknown name, a pattern or guardrail end that matches nothing, "
        "or a skipped expectation",
    )


def _lab(commands: Commands) -> None:
    parser = commands.add(
        "lab",
        "test a policy file with real packets, in private namespaces",
        """
        It builds a throwaway copy of the policy, and sends packets between its hosts.
        That includes packets for the file's expectations, even those with a CIDR, a
        pattern or a tag. It prints what got through beside what the policy predicts,
        and exits 1 if they differ. It needs no root where user namespaces are allowed.
        See docs/backends/linux-host.rst.
        """,
        examples=[
            "gbp-lite lab etc/examples/three-tier.yaml",
            "gbp-lite lab etc/examples/three-tier.yaml --backend ovn --shell",
        ],
        module="lab",
        formats=TABLE_OR_JSON,
    )
    _files(parser)
    parser.add_argument(
        "--backend",
        choices=("linux", "ovn"),
        default="linux",
        help="what enforces the policy (default: linux)",
    )
    flag(parser, "--dhcp", "give the targets their addresses by DHCP")
    flag(parser, "--shell", "open a shell in the lab before removing it")


def _diff(commands: Commands) -> None:
    parser = commands.add(
        "diff",
        "show how two policy files differ, without a database",
        """
        It lists the resources that differ, and the traffic that would open or close
        if NEW replaced OLD. See docs/how-to/review.rst.
        """,
        examples=["gbp-lite diff /dev/null etc/examples/three-tier.yaml -f markdown"],
        module="files",
        formats=_FOR_REVIEW,
    )
    parser.add_argument(
        "old", metavar="OLD", help=f"the policy before: {_FILES}; /dev/null for none"
    )
    parser.add_argument("new", metavar="NEW", help="the policy after, in the same way")
    _project(parser)
    _detailed_exitcode(parser)


def _plan(commands: Commands) -> None:
    parser = commands.add(
        "plan",
        "show what apply would change, and store nothing",
        """
        It runs `apply` with the drivers' precommit hooks, and rolls that back. It shows
        the resources that would change, and the traffic that would open or close, as
        in `+ web -> db tcp/5432`, with when closing traffic was last used. It also
        shows what the project has besides the file, and the database's revision. See
        docs/how-to/review.rst.
        """,
        examples=[
            "gbp-lite plan etc/examples/three-tier.yaml",
            "gbp-lite plan etc/examples/three-tier.yaml --prune -f markdown",
        ],
        module="files",
        formats=_FOR_REVIEW,
    )
    _files(parser)
    _project(parser)
    _prune(parser)
    _detailed_exitcode(parser)
    flag(
        parser,
        "--strict",
        "exit 1 on a pattern or guardrail end that matches nothing, or on traffic that "
        "is kept open by what the file does not have",
    )


def _apply(commands: Commands) -> None:
    parser = commands.add(
        "apply",
        "make a project match a policy file",
        """
        It stores all of the file or none of it, and creates the database if there is
        none. See docs/concepts/policy-files.rst.

        It then waits for the drivers, and gives up after `postcommit_wait` seconds in
        which none of them works. It exits 1 if the file is refused. It also exits 1 if
        the policy is stored, but a driver has not taken it or the agent is dead.

        With --wait, a dead agent has `[agent] wait_seconds` in which to come back. If
        the database has never had an agent, `apply` waits for one only if the chain has
        no other backend.
        """,
        examples=[
            "gbp-lite apply etc/examples/three-tier.yaml",
            "gbp-lite apply etc/examples/three-tier.yaml --prune --if-revision 1",
        ],
        module="files",
        formats=TABLE_OR_JSON,
    )
    _files(parser)
    _project(parser)
    _prune(parser)
    parser.add_argument(
        "--if-revision",
        type=count,
        metavar="N",
        help="refuse if any policy has changed since revision N, which `plan` printed",
    )
    flag(
        parser,
        "--trace",
        "show the calls that a driver at the end of the chain would get",
    )
    flag(
        parser,
        "--wait",
        "also wait for the agent to have done its work, and report its errors",
    )


def _export(commands: Commands) -> None:
    parser = commands.add(
        "export",
        "print a project as a policy file",
        """
        It warns of anything that it leaves out because a file cannot restore it. To
        roll back, export an earlier revision and apply that with --prune. See
        docs/how-to/roll-back.rst.
        """,
        examples=["gbp-lite export", "gbp-lite export --revision 1 > before.yaml"],
        module="export",
        formats=("yaml", "json"),
        project=True,
    )
    parser.add_argument(
        "--revision",
        type=count,
        metavar="N",
        help="print the project as it was at this revision",
    )


def _schema(commands: Commands) -> None:
    commands.add(
        "schema",
        "print the JSON Schema of policy files, for editors",
        """
        The schema includes the attributes that the configured drivers add. It needs no
        database.
        """,
        examples=["gbp-lite schema > policy-file.schema.json"],
        module="files",
    )


def _files(parser: Parser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help=_FILES)


def _project(parser: Parser) -> None:
    parser.add_argument(
        "--project", help="use this project in place of the one that the file names"
    )


def _prune(parser: Parser) -> None:
    flag(
        parser,
        "--prune",
        "delete what an earlier `apply` made and the file no longer has",
    )


def _detailed_exitcode(parser: Parser) -> None:
    flag(parser, "--detailed-exitcode", "exit 3 if there are changes")
