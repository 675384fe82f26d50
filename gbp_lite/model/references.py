"""The types of attributes that tie resources together."""

import enum
from collections.abc import Iterable, Mapping
from typing import Any

from gbp_lite.model import values
from gbp_lite.model.text import quote

# The id referred to, and the address that the referrer has there, if any.
Referent = tuple[str, str | None]


class OnDelete(enum.Enum):
    """What deleting a resource does about one that refers to it."""

    REFUSE = enum.auto()
    DETACH = enum.auto()
    CASCADE = enum.auto()


class Reference(values.Type):
    """Points at resources of the kind ``target``.

    :param shared: a shared referrer needs a shared target.
    :param owned: only the target's project, or an admin, may link to it.
    :param exclusive: a target has at most one such referrer.
    """

    def __init__(
        self,
        target: str,
        *,
        on_delete: OnDelete = OnDelete.REFUSE,
        shared: bool = False,
        owned: bool = False,
        exclusive: bool = False,
    ) -> None:
        self.target = target
        self.on_delete = on_delete
        self.shared = shared
        self.owned = owned
        self.exclusive = exclusive

    def ids(self, value: Any) -> list[str]:
        """The ids that a value points at, each once."""
        raise NotImplementedError

    def without(self, value: Any, target_id: str) -> Any:
        """A new value that no longer points at ``target_id``, as this one does."""
        raise NotImplementedError


class One(Reference):
    """One id, kept in a column."""

    schema = values.ID.schema

    def parse(self, value: Any) -> Any:
        return values.ID.parse(value)

    def ids(self, value: Any) -> list[str]:
        return [value] if value else []

    def without(self, value: Any, target_id: str) -> Any:
        return None


class Many(Reference):
    """A list of ids, kept in a link table."""

    schema = values.ListOf(values.ID).schema
    has_addresses = False

    def parse(self, value: Any) -> Any:
        return list(dict.fromkeys(map(values.ID.parse, values.sequence(value))))

    def settle(self, asked: Any, stored: Any) -> Any:
        return stored if set(asked) == set(stored) else asked

    def links(self, value: Any) -> list[Referent]:
        """The value as (target id, address), one for each row of the link table."""
        return [(target_id, None) for target_id in value]

    def from_links(self, links: Iterable[Referent]) -> Any:
        """The reverse of ``links``."""
        return [target_id for target_id, _ in links]

    def ids(self, value: Any) -> list[str]:
        return list(dict.fromkeys(id for id, _ in self.links(value) if id))

    def without(self, value: Any, target_id: str) -> Any:
        return self.from_links(
            (id, address) for id, address in self.links(value) if id != target_id
        )


class RuleSets(Many):
    """Clients send these ids as the keys of a dict whose values mean nothing."""

    schema = Many.schema | {"type": ["array", "object", "null"]}

    def parse(self, value: Any) -> Any:
        return super().parse(list(value) if isinstance(value, Mapping) else value)


class SegmentAddresses(Many):
    """``{segment id: [address, ...]}``, where no address asks for any."""

    _ADDRESSES = values.ListOf(values.ADDRESS)
    schema = {"type": ["object", "null"]} | {"additionalProperties": _ADDRESSES.schema}
    has_addresses = True

    def parse(self, value: Any) -> Any:
        if not isinstance(value, Mapping | None):
            raise ValueError(
                f"expected a mapping of segments to addresses, not {quote(value)}"
            )
        return {
            values.ID.parse(segment_id): self._ADDRESSES.parse(
                [
                    address
                    for address in values.sequence(given)
                    if address not in (None, "")
                ]
            )
            for segment_id, given in values.sequence(list((value or {}).items()))
        }

    def settle(self, asked: Any, stored: Any) -> Any:
        return {key: given or stored.get(key, []) for key, given in asked.items()}

    def links(self, value: Any) -> list[Referent]:
        return [
            (key, address)
            for key, given in value.items()
            for address in given or [None]
        ]

    def from_links(self, links: Iterable[Referent]) -> Any:
        value: dict[str, list[str]] = {}
        for segment_id, address in links:
            on_segment = value.setdefault(segment_id, [])
            if address:
                on_segment.append(address)
        return value


class FixedIps(Many):
    """A port's ``[{subnet_id, ip_address}, ...]``. A request may omit either."""

    schema = values.ListOf(values.FIXED_IP).schema
    has_addresses = True

    def parse(self, value: Any) -> Any:
        return [values.FIXED_IP.parse(entry) for entry in values.sequence(value)]

    def settle(self, asked: Any, stored: Any) -> Any:
        named = {entry["ip_address"] for entry in asked}
        spare = [entry for entry in stored if entry["ip_address"] not in named]
        settled = []
        for entry in asked:
            candidates = stored if entry["ip_address"] else spare
            kept = next((old for old in candidates if satisfies(old, entry)), entry)
            if kept in spare:
                spare.remove(kept)
            settled.append(kept)
        return settled

    def links(self, value: Any) -> list[Referent]:
        return [(entry["subnet_id"], entry["ip_address"]) for entry in value]

    def from_links(self, links: Iterable[Referent]) -> Any:
        return [{"subnet_id": key, "ip_address": address} for key, address in links]


def satisfies(fixed_ip: Mapping[str, Any], asked: Mapping[str, Any]) -> bool:
    """Whether a fixed address has all that was asked. None asks for any."""
    return all(asked[key] in (None, fixed_ip[key]) for key in asked)


class Referrers(values.Type):
    """The resources of kind ``source`` whose ``attribute`` points here."""

    def __init__(self, source: str, attribute: str, *, single: bool = False) -> None:
        self.source = source
        self.attribute = attribute
        self.single = single
        self.schema = One.schema if single else Many.schema

    def from_links(self, links: Iterable[Referent]) -> Any:
        """The referrers' ids, each once; if ``single``, the first or None."""
        ids = list(dict.fromkeys(source_id for source_id, _ in links))
        return next(iter(ids), None) if self.single else ids
