"""Fills in the templates. Text is escaped, and its control characters spelt out."""

import datetime
from typing import Any

import jinja2
import markupsafe

from gbp_lite.model import durations, wording
from gbp_lite.model.text import counted, printable, some
from gbp_lite.plugin import Mark
from gbp_lite.web.drawing import Bundle

#: Each mark has a sign of its own, so that colour is never the only difference.
SIGNS = {
    Mark.SEEN: "\N{CHECK MARK}",
    Mark.UNUSED: "\N{WHITE CIRCLE}",
    Mark.ALLOWED: "",
    Mark.DENIED: "\N{MULTIPLICATION X}",
    Mark.AUDITED: "!",
}


def _harmless(value: object) -> object:
    """A direction override in a name must not turn the rest of a line around."""
    if isinstance(value, str) and not isinstance(value, markupsafe.Markup):
        return printable(value)
    return value


def _when(time: str | float) -> str:
    """A time in UTC, with its date unless that is today."""
    text = time if isinstance(time, str) else durations.iso(time)
    today = f"{datetime.datetime.now(datetime.UTC):%Y-%m-%d}"
    return text[:19].replace("T", " ").removeprefix(f"{today} ")


def _sentence(text: str) -> str:
    """Messages are written to follow "gbp-lite:"."""
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_harmless,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals["SIGNS"] = SIGNS
_TEMPLATES.tests["bundle"] = lambda end: isinstance(end, Bundle)
_TEMPLATES.filters |= {
    "counted": counted,
    "heading": wording.heading,
    "number": "{:,}".format,
    "sentence": _sentence,
    "some": some,
    "spelt": durations.spelt,
    "when": _when,
}


def render(template: str, values: dict[str, Any]) -> str:
    """The HTML of a page."""
    return _TEMPLATES.get_template(f"{template}.html").render(values)
