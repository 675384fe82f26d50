"""The words by which the command line knows the kinds."""

from gbp_lite import exceptions
from gbp_lite.model import kinds
from gbp_lite.model.schema import Kind
from gbp_lite.model.text import quote, suggest


def _short(kind: Kind) -> str:
    return kind.label.lower().replace(" ", "_")


def _short_plural(kind: Kind) -> str:
    word = _short(kind)
    if word.endswith("y"):
        return word.removesuffix("y") + "ies"
    return word + ("es" if word.endswith("s") else "s")


SINGULAR = {
    word: kind for kind in kinds.KINDS.values() for word in (kind.name, _short(kind))
} | {"segment": kinds.EXTERNAL_SEGMENT}
PLURAL = {
    word: kind
    for kind in kinds.KINDS.values()
    for word in (kind.plural, _short_plural(kind))
} | {"segments": kinds.EXTERNAL_SEGMENT}


def find(word: str) -> Kind:
    """Takes singular and plural, full names and short ones."""
    key, known = word.lower().replace("-", "_"), SINGULAR | PLURAL
    # A plain s will do for a plural, as in l3_policys.
    if kind := known.get(key) or SINGULAR.get(key.removesuffix("s")):
        return kind
    hint = suggest(key, known) or f"; there are: {', '.join(kinds.KINDS)}"
    raise exceptions.HTTPBadRequest(f"unknown kind {quote(word)}{hint}")
