"""export."""

import argparse
import sys
from typing import Any

import yaml

from gbp_lite.cli import output, session

_MOST_LOSSES = 12


def export_command(args: argparse.Namespace) -> int:
    """Prints the project as a policy file, and warns of what that leaves out."""
    with session.opened(args) as plugin:
        if args.revision is None:
            project_id = plugin.project(args.project)
        else:
            project_id = plugin.project_at(args.project, args.revision)
        context = session.request(project_id)
        document, losses = plugin.export_with_losses(context, args.revision)
    if losses:
        session.warn(
            "left out, as a file cannot restore them: "
            + output.some(losses, _MOST_LOSSES)
        )
    if args.format == "json":
        output.print_json(document)
    else:
        is_utf8 = str(sys.stdout.encoding).lower() == "utf-8"
        yaml.dump(
            document,
            sys.stdout,
            _Dumper,
            sort_keys=False,
            default_flow_style=None,
            allow_unicode=is_utf8,
        )
    return 0


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Only double quotes keep odd line breaks, and keep them off the terminal.
        return self.represent_scalar(
            "tag:yaml.org,2002:str", data, None if data.isprintable() else '"'
        )


_Dumper.add_representer(str, _Dumper.represent_str)
