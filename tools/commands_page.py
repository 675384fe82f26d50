"""Prints docs/reference/commands.rst, from the declarations of the commands."""

import argparse
from collections.abc import Iterator

import rst

from gbp_lite.cli import parser
from gbp_lite.cli.parser.help import Parser

HEAD = """\
.. Generated from gbp_lite/cli/parser by `tox -e generate`. Do not edit.

Commands
========

This page lists every command of ``gbp-lite``, with its arguments. ``gbp-lite COMMAND
--help`` prints the same text. The examples are for the root of the source tree. Those
on stored policy assume that you have applied ``etc/examples/three-tier.yaml``.

.. contents::
   :local:
   :depth: 2

What all commands share
-----------------------

* Commands act as an admin, since whoever can open the database can change all of it.
* Only ``apply``, ``serve``, ``db upgrade`` and ``install service`` create a database.
* Commands on stored policy take ``--project``. You may leave it out while the database
  holds only one project.
* Commands that print data take ``-f json``.
* A kind goes by its full name, such as ``policy_target_group``, or by the short one
  that messages use, such as ``group``. A resource goes by its name or its id.
* No command creates a single resource. For that, use a
  :doc:`policy file </concepts/policy-files>`, the
  :doc:`Python API </reference/python-api>` or the :doc:`REST API </how-to/rest>`.
* To have Tab complete commands in bash or zsh, see `completion`_.

``gbp-lite --version`` prints the version. These options go before or after the command,
and :doc:`/how-to/configuration` says which files are read without them:"""
EXIT_STATUS = """\
The exit status means the same for every command but ``run``, which passes on that of
its program.

======  ============================================================================
Status  Meaning
======  ============================================================================
0       The command has done its work, or the answer is yes.
1       The command was refused or has failed, or the answer is no.
2       There is a mistake in the command line.
3       ``plan`` or ``diff``, given ``--detailed-exitcode``, has found changes.
130     The command was interrupted by Ctrl-C.
141     Whatever read the output, such as ``head``, closed it early.
======  ============================================================================"""
SHARED = ("--config-file", "--config-dir", "--debug")


def is_own(action: argparse.Action) -> bool:
    return {"--help", *SHARED}.isdisjoint(action.option_strings)


def usage(command: Parser) -> str:
    formatter = argparse.HelpFormatter(command.prog, width=rst.WIDTH - len(rst.INDENT))
    actions = list(filter(is_own, command._actions))
    formatter.add_usage(None, actions, command._mutually_exclusive_groups, prefix="")
    return rst.code("text", formatter.format_help().strip())


def argument(action: argparse.Action) -> str:
    if not action.option_strings:
        term = f"``{action.metavar}``"
    elif action.nargs == 0:
        term = f"``{action.option_strings[0]}``"
    else:
        value = action.metavar or "|".join(action.choices or [action.dest.upper()])
        term = ", ".join(f"``{flag} {value}``" for flag in action.option_strings)
    return rst.definition(term, f"{action.help[0].upper()}{action.help[1:]}.")


def section(command: Parser) -> Iterator[str]:
    if command.subcommands:
        for subcommand in command.subcommands.values():
            yield from section(subcommand)
        return
    yield rst.heading(command.prog.removeprefix("gbp-lite "), "~")
    yield usage(command)
    yield from map(rst.paragraph, command.description.split("\n\n"))
    own = filter(is_own, command._actions)
    yield from map(
        argument, sorted(own, key=lambda action: bool(action.option_strings))
    )
    yield rst.code("sh", "\n".join(command.examples))


def page() -> Iterator[str]:
    program = parser.build()
    yield HEAD
    yield from (argument(program._option_string_actions[flag]) for flag in SHARED)
    yield rst.heading("Exit status", "-")
    yield EXIT_STATUS
    for title, group in program.groups.items():
        yield rst.heading(title, "-")
        for command in group.declared.values():
            yield from section(command)


if __name__ == "__main__":
    print("\n\n".join(page()))
