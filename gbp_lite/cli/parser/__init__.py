"""Every command and flag. Imports nothing slow, so that ``--help`` is quick."""

import argparse
from typing import Any

from gbp_lite.cli.parser import files, operations, stored, traffic
from gbp_lite.cli.parser.commands import Commands, global_options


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
    global_options(parser, "")
    commands = Commands(parser)
    for module in (files, stored, traffic, operations):
        module.declare(commands)
    return parser
