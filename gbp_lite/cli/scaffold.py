"""``driver new``."""

import argparse
import pathlib

from gbp_lite import scaffold
from gbp_lite.model.text import printable


def new_command(args: argparse.Namespace) -> int:
    """Write a driver's package, and list its files."""
    directory = pathlib.Path(args.directory or args.name)
    for path in scaffold.write(args.name, directory):
        print(printable(str(path)))
    print(printable(f"Run its tests with tox, in {directory}."))
    return 0
