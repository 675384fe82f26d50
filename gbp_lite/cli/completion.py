"""completion."""

import argparse

import shtab

from gbp_lite.cli import kind_names, parser
from gbp_lite.cli.parser.help import Parser

# An argument's metavar says what it takes.
_PATHS = dict.fromkeys(("FILE", "OLD", "NEW", "PATH"), shtab.FILE) | {"DIR": shtab.DIR}
_WORDS = {"KIND": kind_names.SINGULAR, "COLLECTION": kind_names.PLURAL}


def completion_command(args: argparse.Namespace) -> int:
    """Prints a script that has all it needs, and so never calls ``gbp-lite``."""
    program = parser.build()
    _add_hints(program)
    print(shtab.complete(program, args.shell))
    return 0


def _add_hints(command: Parser) -> None:
    for action in command._actions:
        if action.metavar in _PATHS:
            action.complete = _PATHS[action.metavar]  # type: ignore[attr-defined]
        elif action.metavar in _WORDS:
            action.choices = sorted(_WORDS[action.metavar])
    for subcommand in command.subcommands.values():
        _add_hints(subcommand)
