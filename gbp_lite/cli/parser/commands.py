"""What the declarations of all commands share."""

import argparse
from collections.abc import Sequence
from typing import Any

from gbp_lite.cli.parser.help import Parser

TABLE_OR_JSON = ("table", "json")


class Commands:
    """Declares some of the subcommands of one parser."""

    def __init__(
        self, parent: Parser, choices: "argparse._SubParsersAction[Parser]"
    ) -> None:
        self._parent = parent
        self._choices = choices
        #: Those that have been declared here, by name.
        self.declared: dict[str, Parser] = {}

    def add(
        self,
        name: str,
        summary: str,
        details: str,
        *,
        examples: Sequence[str],
        module: str,
        formats: Sequence[str] = (),
        project: bool = False,
    ) -> Parser:
        """A command, which ``NAME_command`` in that ``module`` of ``cli`` runs.

        The ``summary`` is its line in the list of commands, and the first sentence of
        its help. In ``details``, the manual makes code of what is between backticks,
        and a link of a path such as docs/concepts/model.rst.
        """
        parser = self._declare(name, summary, details, examples)
        parser.set_defaults(module=module, function=f"{name}_command")
        if formats:
            parser.add_argument(
                "-f",
                "--format",
                choices=formats,
                default=formats[0],
                help=f"the format of the output (default: {formats[0]})",
            )
        if project:
            parser.add_argument(
                "--project", help="the project, if the database holds several"
            )
        _global_options(parser, "late_")
        return parser

    def nest(self, name: str, summary: str) -> "Commands":
        """A command that only has subcommands."""
        parser = self._declare(name, summary)
        return Commands(parser, _choices(parser))

    def _declare(
        self, name: str, summary: str, details: str = "", examples: Sequence[str] = ()
    ) -> Parser:
        parser = self._choices.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.\n\n{details}".strip(),
            summary=summary,
            examples=examples,
        )
        self.declared[name] = self._parent.subcommands[name] = parser
        return parser


class Program(Parser):
    """The parser of ``gbp-lite`` itself, whose help lists the commands by purpose."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        _global_options(self, "")
        self._choices = _choices(self)
        #: The commands under each heading.
        self.groups: dict[str, Commands] = {}

    def group(self, title: str) -> Commands:
        """Begin the commands that are listed under one heading."""
        self.groups[title] = Commands(self, self._choices)
        return self.groups[title]

    def format_help(self) -> str:
        width = max(map(len, self.subcommands))
        lines = [self.format_usage(), f"{self.description}\n"]
        for title, group in self.groups.items():
            lines.append(f"{title}:")
            for name, command in group.declared.items():
                lines.append(f"  {name:{width}}  {command.summary}")
        return "\n".join([*lines, f"\n{self.epilog}\n", self.format_examples()])


def _choices(parser: Parser) -> "argparse._SubParsersAction[Parser]":
    return parser.add_subparsers(
        title="commands",
        metavar="COMMAND",
        required=True,
        prog=parser.prog,
        parser_class=Parser,
    )


def _global_options(parser: Parser, prefix: str) -> None:
    """They are taken both before and after the command, hence the prefix."""
    options = parser.add_argument_group("configuration")
    options.add_argument(
        "--config-file",
        dest=f"{prefix}config_file",
        action="append",
        default=[],
        metavar="FILE",
        help="read this .ini file; later ones override earlier ones",
    )
    options.add_argument(
        "--config-dir",
        dest=f"{prefix}config_dir",
        action="append",
        default=[],
        metavar="DIR",
        help="read the .ini and .conf files in this directory",
    )
    options.add_argument(
        "--debug",
        dest=f"{prefix}debug",
        action="store_true",
        help="log details and tracebacks",
    )


def flag(parser: argparse._ActionsContainer, name: str, help: str) -> None:
    """Add an option that takes no value."""
    parser.add_argument(name, action="store_true", help=help)


def count(text: str) -> int:
    """The type of an argument that is a whole number."""
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)
