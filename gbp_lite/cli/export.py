"""export."""

import argparse
import sys
from typing import Any

import yaml

from gbp_lite.cli import output, session
from gbp_lite.cli.output import Json
from gbp_lite.model.text import some

_MOST_LOSSES = 12
# YAML allows 1,024 characters on the line of the value.
_LONGEST_KEY = 1000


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
            "left out, as a file cannot restore them: " + some(losses, _MOST_LOSSES)
        )
    if args.revision is not None and document.keys() <= {"version", "project"}:
        session.warn(
            f"the project had nothing at revision {args.revision}, so applying this "
            "with --prune empties it"
        )
    if args.format == "json":
        output.print_json(document)
    else:
        print(as_yaml(document), end="")
    return 0


def as_yaml(mapping: Json) -> str:
    """Text for standard output, in which each of its keys begins a line."""
    is_flat = not any(isinstance(value, dict | list) for value in mapping.values())
    return yaml.dump(
        mapping,
        Dumper=_Dumper,
        sort_keys=False,
        default_flow_style=False if is_flat else None,
        allow_unicode=str(sys.stdout.encoding).lower() == "utf-8",
    )


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Only double quotes keep odd line breaks, and keep them off the terminal.
        return self.represent_scalar(
            "tag:yaml.org,2002:str", data, None if data.isprintable() else '"'
        )

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        # PyYAML would let direction overrides and the like through as they are.
        allowed = self.allow_unicode
        self.allow_unicode = allowed and text.isprintable()
        super().write_double_quoted(text, split)
        self.allow_unicode = allowed

    def check_simple_key(self) -> bool:
        # PyYAML measures a key before escaping it, and a reader afterwards.
        key = getattr(self.event, "value", "")
        return len(ascii(key)) < _LONGEST_KEY and bool(super().check_simple_key())


_Dumper.add_representer(str, _Dumper.represent_str)
