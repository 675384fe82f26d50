"""How help and mistakes in usage are shown."""

import argparse
import textwrap
from collections.abc import Sequence
from typing import Any, NoReturn

from gbp_lite.model.text import quote, suggest


class _Formatter(argparse.HelpFormatter):
    """Keeps paragraphs apart, and never breaks a line inside a flag or a path."""

    def _split_lines(self, text: str, width: int) -> list[str]:
        return textwrap.wrap(" ".join(text.split()), width, break_on_hyphens=False)

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        paragraphs = (self._split_lines(part, width) for part in text.split("\n\n"))
        return textwrap.indent("\n\n".join(map("\n".join, paragraphs)), indent)


class Parser(argparse.ArgumentParser):
    """A parser whose help ends with examples, and whose errors are short."""

    def __init__(
        self, *, summary: str = "", examples: Sequence[str] = (), **kwargs: Any
    ) -> None:
        super().__init__(allow_abbrev=False, formatter_class=_Formatter, **kwargs)
        #: Its line in the list of commands.
        self.summary = summary
        #: Lines for a shell.
        self.examples = examples
        #: Its own commands by name, as ``user`` has ``add``.
        self.subcommands: dict[str, Parser] = {}

    def format_help(self) -> str:
        return f"{super().format_help()}\n{self.format_examples()}"

    def format_examples(self) -> str:
        """Its own, or else the first of each subcommand."""
        examples = self.examples or [
            command.examples[0] for command in self.subcommands.values()
        ]
        return "examples:\n" + "".join(f"  {example}\n" for example in examples)

    def error(self, message: str) -> NoReturn:
        super().error(f"{message}\nSee `{self.prog} --help`.")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        # argparse would list every command, and has no public way to change that.
        if action.nargs == argparse.PARSER and value not in self.subcommands:
            hint = suggest(value, self.subcommands)
            self.error(f"unknown command {quote(value)}{hint}")
        super()._check_value(action, value)
