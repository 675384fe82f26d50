"""What the declarations of all commands share."""

import argparse
from collections.abc import Sequence


def global_options(parser: argparse.ArgumentParser, prefix: str) -> None:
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


class Commands:
    """The subcommands of one parser."""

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
        """A command, which ``NAME_command`` in that module of ``cli`` runs."""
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
        global_options(parser, "late_")
        return parser

    def group(self, name: str, summary: str) -> "Commands":
        """A command that has subcommands of its own."""
        return Commands(
            self._parsers.add_parser(name, help=summary, description=summary)
        )


def count(text: str) -> int:
    """The type of an argument that is a whole number."""
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)
