"""The schema: tables derived from the kinds, and the core's own."""

import json
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from gbp_lite.model import kinds, references, values
from gbp_lite.model.schema import Attribute, Kind

METADATA = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    }
)

# ``json.dumps`` would make one for each value.
_ENCODER = json.JSONEncoder(separators=(",", ":"))


class ExactText(sa.TypeDecorator[str]):
    """Text that compares and sorts by code point on every database."""

    impl = sa.String
    cache_ok = True

    def __init__(self, length: int) -> None:
        super().__init__(length)
        self.length = length

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        collations = {"postgresql": "C", "mysql": "utf8mb4_nopad_bin"}
        return sa.String(self.length, collation=collations.get(dialect.name))


class Json(sa.TypeDecorator[Any]):
    """JSON kept as text, which no database reorders or rejects."""

    impl = sa.Text
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        return mysql.LONGTEXT() if dialect.name == "mysql" else sa.Text()

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        if value is None:
            return None
        # Most values are empty lists, such as a resource's tags.
        return "[]" if value == [] else _ENCODER.encode(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        if value is None:
            return None
        return [] if value == "[]" else json.loads(value)


class NamedValues(Json):
    """A dict, in which each value is itself JSON text.

    So no value can look like an entry, and a filter is a search for text.
    """

    cache_ok = True

    @staticmethod
    def spelt(value: Any) -> str:
        """A value as its entry has it."""
        return json.dumps(value)

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        entries = {name: self.spelt(value[name]) for name in value} if value else None
        return super().process_bind_param(entries, dialect)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        if value is None:
            return None
        return {name: json.loads(text) for name, text in json.loads(value).items()}


def column_name(attribute: str) -> str:
    """The attribute's name with "_" for ":", as in ``router_external``."""
    return attribute.replace(":", "_")


def _table(name: str, *items: sa.schema.SchemaItem) -> sa.Table:
    return sa.Table(name, METADATA, *items, mysql_engine="InnoDB")


def _key(name: str, type: Any, *more: Any) -> sa.Column[Any]:
    return sa.Column(name, type, *more, primary_key=True, autoincrement=False)


def _required(name: str, type: Any, *more: Any, index: bool = False) -> sa.Column[Any]:
    return sa.Column(name, type, *more, nullable=False, index=index)


def _number(name: str, type: Any) -> sa.Column[Any]:
    return sa.Column(name, type, nullable=False, server_default="0")


def _foreign(kind: str, ondelete: str | None = None) -> sa.ForeignKey:
    return sa.ForeignKey(f"{kinds.KINDS[kind].plural}.id", ondelete=ondelete)


#: The column of a resource that has the values of its extension attributes.
EXTENSION_VALUES = "extension_values"

_ID = ExactText(36)
_ADDRESS = ExactText(64)
_DRIVER = ExactText(128)


def _column(attribute: Attribute) -> sa.Column[Any]:
    name, declared = column_name(attribute.name), attribute.type
    nullable = attribute.may_be_null
    if isinstance(declared, references.One):
        return sa.Column(
            name,
            _ID,
            _foreign(declared.target),
            nullable=nullable,
            index=True,
            unique=declared.exclusive,
        )
    stored: sa.types.TypeEngine[Any] = Json()
    if isinstance(declared, values.Text):
        stored = ExactText(declared.length)
    elif isinstance(declared, values.Integer):
        stored = sa.Integer()
    elif isinstance(declared, values.Boolean):
        stored = sa.Boolean()
    return sa.Column(
        name,
        stored,
        nullable=nullable,
        primary_key=name == "id",
        index=attribute.indexed,
    )


def _resource_table(kind: Kind) -> sa.Table:
    return _table(
        kind.plural,
        *(_column(kind.attributes[name]) for name in kind.columns),
        # The resource whose precommit made this one, while it still needs it.
        sa.Column("made_for", _ID, index=True),
        # The ids of its first and latest entries in the change log.
        _required("first_change", sa.BigInteger, index=True),
        _required("last_change", sa.BigInteger),
        # What ``apply`` remembers: did it make this, and what did the file give.
        sa.Column("applied", Json),
        sa.Column(EXTENSION_VALUES, NamedValues),
        sa.Index(None, "name", "project_id"),
        sa.Index(None, "project_id"),
        *(sa.UniqueConstraint(*columns) for columns in kind.unique),
    )


def _link_table(kind: Kind, name: str, link: references.Many) -> sa.Table:
    table = f"{kind.name}_{name}".replace("policy_rule_sets", "rule_sets")
    items: list[sa.schema.SchemaItem] = [
        _key("source_id", _ID, _foreign(kind.name, "CASCADE")),
        _key("position", sa.Integer),
        _required("target_id", _ID, _foreign(link.target)),
    ]
    if link.has_addresses:
        items.append(sa.Column("ip_address", _ADDRESS))
        items.append(sa.Index(None, "target_id", "ip_address", unique=True))
    else:
        items.append(sa.Index(None, "target_id", unique=link.exclusive))
    return _table(table, *items)


RESOURCES = {name: _resource_table(kind) for name, kind in kinds.KINDS.items()}
LINKS = {
    (kind.name, name): _link_table(kind, name, link)
    for kind in kinds.KINDS.values()
    for name, link in kind.links.items()
}

# One row. Locking it makes a transaction the only writer.
STATE = _table(
    "state",
    _key("id", sa.Integer),
    _required("revision", sa.BigInteger),
    _required("last_change", sa.BigInteger),
    _required("trimmed_to", sa.BigInteger),
    # For SQLite, the fingerprint of the file that the backends have reported to.
    sa.Column("file", ExactText(255)),
)


def _change_columns() -> list[sa.Column[Any]]:
    return [
        _required("revision", sa.BigInteger),
        _required("kind", ExactText(64)),
        _required("operation", ExactText(8)),
        _required("resource_id", _ID),
        _required("snapshot", Json),
        sa.Column("caller", Json),
    ]


CHANGES = _table(
    "changes",
    _key("id", sa.BigInteger),
    *_change_columns(),
    _required("at", sa.Double),
    _required("project_id", ExactText(255)),
    _required("user_name", ExactText(255)),
    _required("request_id", ExactText(255)),
    sa.Index(None, "resource_id"),
)

# How far each driver has read the log, and who delivers to it now.
CURSORS = _table(
    "driver_cursors",
    _key("driver", _DRIVER),
    _required("position", sa.BigInteger),
    sa.Column("claim", _ID),
    _required("claim_expires", sa.Double),
    _required("needs_repair", sa.Boolean),
    # After a repair that failed, when to try the next.
    _number("repair_at", sa.Double),
    # [resource id, change id] of the calls that have ended without their claim.
    sa.Column("late_calls", Json),
    sa.Column("last_check", Json),
)

# Those without a cursor that once had one, and whose backends may hold anything.
RETIRED = _table("retired_drivers", _key("driver", _DRIVER))

# Changes behind a driver's cursor that it has not taken yet.
HELD = _table(
    "held_changes",
    _key("driver", _DRIVER),
    _key("id", sa.BigInteger),
    *_change_columns(),
    _required("needs", Json),
    _required("attempts", sa.Integer),
    _required("retry_at", sa.Double),
    _required("failed", sa.Boolean),
    _required("message", ExactText(1024)),
    # Whether it failed with BackendConflict.
    sa.Column("is_conflict", sa.Boolean, nullable=False, server_default=sa.false()),
    # The held change that this one waits for.
    sa.Column("blocked_by", sa.BigInteger, index=True),
    sa.Index(None, "resource_id"),
    sa.Index(None, "driver", "retry_at"),
)

# The other resources that a held change bears on, so that none takes a scan to find.
HELD_LINKS = _table(
    "held_links",
    _key("driver", _DRIVER),
    _key("change_id", sa.BigInteger),
    _key("role", ExactText(8)),
    _key("resource_id", _ID),
    sa.Index(None, "resource_id", "role"),
)

DRIVER_DATA = _table(
    "driver_data",
    _key("resource_id", _ID),
    _key("driver", _DRIVER),
    _required("data", Json),
    sa.Column("reported", NamedValues),
)

# Maximal runs of taken addresses, within a subnet or an L3 policy. Bounds are
# fixed-width hexadecimal, since no database compares 128-bit integers.
RUNS = _table(
    "address_runs",
    _key("scope_id", _ID),
    _key("high", ExactText(33)),
    _required("low", ExactText(33)),
)

# DHCP leases. One whose port is gone holds its address until ``held_until``.
LEASES = _table(
    "leases",
    _key("subnet_id", _ID, _foreign("subnet", "CASCADE")),
    _key("ip_address", _ADDRESS),
    _required("mac_address", ExactText(17)),
    _required("seconds", sa.Integer),
    sa.Column("held_until", sa.Double),
)

# The named namespaces and the containers that the agent's targets are attached to.
ATTACHMENTS = _table(
    "attachments",
    _key("target_id", _ID, _foreign("policy_target", "CASCADE")),
    _required("namespace", ExactText(1024)),
    _required("interface", ExactText(15)),
    _required("dhcp", sa.Boolean),
    _required("needs_process", sa.Boolean),
)

# Docker tells a network's options only once, when it makes the network.
DOCKER_NETWORKS = _table(
    "docker_networks", _key("id", ExactText(128)), _required("options", Json)
)

# How far the host's agent has got.
AGENTS = _table(
    "agents",
    _key("host", ExactText(255)),
    _required("position", sa.BigInteger),
    _required("errors", Json),
    # Requests for a report are numbered: the latest, the latest that wants a full
    # check first, and the latest that the agent has answered.
    _number("asked", sa.BigInteger),
    _number("check_asked", sa.BigInteger),
    _number("answered", sa.BigInteger),
)

# Signs of life, written without the write lock. SQLite keeps them in files instead.
PULSES = _table("pulses", _key("name", ExactText(255)), _required("at", sa.Double))


def _totals(name: str) -> sa.Table:
    return _table(
        name,
        _key("id", ExactText(32)),
        _required("project_id", ExactText(255), index=True),
        _required("bucket", ExactText(128), index=True),
        _required("subject", sa.Text),
        _required("connections", sa.BigInteger),
        _required("first_at", sa.Double),
        _required("last_at", sa.Double, index=True),
    )


# What traffic has done. Only the agent writes them, and no change is logged.
TOTALS = {
    name: _totals(name)
    for name in ("flows", "flow_losses", "flow_uses", "flow_watches", "flow_counts")
}
