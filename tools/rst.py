"""Turns help texts into reStructuredText. Each function returns one block."""

import re
import textwrap

WIDTH = 88
INDENT = "   "
_MARKUP = re.compile(
    r"`(?P<code>[^`]+)`|(?P<flag>--[a-z][a-z-]*)|docs/(?P<page>[\w/-]+)\.rst"
)


def _marked_up(found: re.Match[str]) -> str:
    if found["page"]:
        return f":doc:`/{found['page']}`"
    return f"``{found['code'] or found['flag']}``"


def paragraph(text: str, indent: str = "") -> str:
    """Flags and what is between backticks become code, and a page's path a link."""
    return textwrap.fill(
        _MARKUP.sub(_marked_up, " ".join(text.split())),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def heading(title: str, underline: str) -> str:
    return f"{title}\n{underline * len(title)}"


def definition(term: str, text: str) -> str:
    return f"{term}\n{paragraph(text, INDENT)}"


def code(language: str, text: str) -> str:
    return f".. code-block:: {language}\n\n{textwrap.indent(text, INDENT)}"
