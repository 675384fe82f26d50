"""Every command and flag. Imports nothing slow, so that ``--help`` is quick.

Each group of commands has a module, in the order in which the help lists them.
"""

import argparse
from typing import Any

from gbp_lite.cli.parser import files, host, operations, questions, resources, traffic
from gbp_lite.cli.parser.commands import Program

_EXAMPLES = (
    "gbp-lite check etc/examples/three-tier.yaml   # test a policy file",
    "gbp-lite apply etc/examples/three-tier.yaml   # store it in ./gbp-lite.db",
    "gbp-lite why app db tcp/5432                  # ask whether traffic passes",
    "gbp-lite list targets                         # see their addresses",
)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib import metadata

        print("gbp-lite", metadata.version("gbp_lite"))
        parser.exit()


def build() -> Program:
    """The parser. Each command sets the ``module`` and ``function`` that run it."""
    program = Program(
        prog="gbp-lite",
        usage="%(prog)s [--config-file FILE] [--config-dir DIR] [--debug] COMMAND ...",
        description="Group Based Policy without the cloud around it.",
        epilog="Exit status: 0 done or yes; 1 refused, failed or no; 2 usage.\n"
        "`gbp-lite COMMAND --help` explains a command; --version shows the version.",
        examples=_EXAMPLES,
    )
    program.add_argument(
        "--version", action=_Version, nargs=0, help="show the version and exit"
    )
    for module in (files, questions, traffic, resources, host, operations):
        module.declare(program.group(module.TITLE))
    return program
