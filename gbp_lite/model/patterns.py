"""Text that picks groups: a pattern such as ``*-db``, or ``tag:prod``."""

import fnmatch
from collections.abc import Iterable

from gbp_lite.model.schema import Resource

TAG = "tag:"


def is_pattern(text: str) -> bool:
    """Whether it has either form. A resource of exactly that name still comes first."""
    return text.startswith(TAG) or any(wildcard in text for wildcard in "*?[")


def matches(pattern: str, group: Resource) -> bool:
    """``group`` needs its ``name`` and ``tags``. Case matters."""
    if pattern.startswith(TAG):
        return pattern.removeprefix(TAG) in group["tags"]
    return fnmatch.fnmatchcase(group["name"], pattern)


def matching(pattern: str, groups: Iterable[Resource]) -> list[Resource]:
    """The groups that a pattern or tag picks."""
    return [group for group in groups if matches(pattern, group)]
