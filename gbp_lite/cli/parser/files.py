"""The commands on whole policy files."""

import argparse

from gbp_lite.cli.parser.commands import Commands, count

_FILES = "YAML or JSON, or a directory of them"
_FOR_REVIEW = ("table", "json", "markdown")


def declare(commands: Commands) -> None:
    """Add apply, plan, check, diff, export and schema."""
    _apply(commands)
    _plan(commands)
    _check(commands)
    _diff(commands)
    _export(commands)
    commands.add(
        "schema",
        "files",
        "print the JSON Schema of policy files, for editors",
        formats=(),
    )


def _apply(commands: Commands) -> None:
    parser = commands.add("apply", "files", "make a project match a policy file")
    _files(parser)
    _prune(parser)
    parser.add_argument(
        "--if-revision",
        type=count,
        metavar="N",
        help="refuse if policy has changed since the revision that plan printed",
    )
    parser.add_argument(
        "--trace",
        action="store_true",
        help="show each hook call that a last driver would get",
    )
    parser.add_argument(
        "--wait",
        action="store_true",
        help="wait for the agent to catch up, and report its errors",
    )


def _plan(commands: Commands) -> None:
    parser = commands.add(
        "plan",
        "files",
        "show what apply would change, the traffic that would open or close, and "
        "what the project has besides the file",
        formats=_FOR_REVIEW,
    )
    _files(parser)
    _prune(parser)
    _detailed_exitcode(parser)
    parser.add_argument(
        "--strict",
        action="store_true",
        help="exit 1 on a pattern or guardrail end that matches nothing, or on "
        "traffic that is kept open by what the file does not have",
    )


def _check(commands: Commands) -> None:
    parser = commands.add(
        "check", "check", "validate, test and lint a policy file, without a database"
    )
    _files(parser)
    parser.add_argument(
        "--strict",
        action="store_true",
        help="exit 1 on an unknown name, a pattern or guardrail end that matches "
        "nothing, or a skipped expectation",
    )


def _diff(commands: Commands) -> None:
    parser = commands.add(
        "diff",
        "files",
        "show the resources and traffic that differ between two policy files, "
        "without a database",
        formats=_FOR_REVIEW,
    )
    parser.add_argument("old", metavar="OLD", help=f"{_FILES}; /dev/null for none")
    parser.add_argument("new", metavar="NEW", help="likewise")
    _project(parser)
    _detailed_exitcode(parser)


def _export(commands: Commands) -> None:
    parser = commands.add(
        "export",
        "export",
        "write a project as a policy file",
        formats=("yaml", "json"),
        project=True,
    )
    parser.add_argument(
        "--revision",
        type=count,
        metavar="N",
        help="as it was at this revision; apply that with --prune to roll back",
    )


def _files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help=_FILES)
    _project(parser)


def _project(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", help="in place of the one that the file names")


def _prune(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--prune",
        action="store_true",
        help="delete what an earlier apply made and the file no longer has",
    )


def _detailed_exitcode(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--detailed-exitcode", action="store_true", help="exit 3 if there are changes"
    )
