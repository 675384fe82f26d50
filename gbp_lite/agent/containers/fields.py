"""Reads the JSON objects that runtimes send."""

from collections.abc import Collection, Mapping
from typing import Any

from gbp_lite import exceptions
from gbp_lite.model import published_ports, values
from gbp_lite.model.text import quote, suggest

TEXT, WORD = values.Text(1024), values.Text(100, may_be_empty=False)
PORT = values.Integer(0, 65535)


class Fields:
    """One object, of which null is an empty one. Bad input is ``BadRequest``."""

    def __init__(self, given: object, label: str) -> None:
        if not isinstance(given, Mapping | None):
            raise exceptions.BadRequest(
                f"{label} must be an object, not {quote(given)}"
            )
        self.given: Mapping[str, Any] = given or {}
        self._label = label

    def get(self, key: str, type: values.Type = TEXT) -> Any:
        """A value, or None if it is absent or empty."""
        value = self.given.get(key)
        try:
            return None if value in (None, "", []) else type.parse(value)
        except ValueError as error:
            raise exceptions.BadRequest(f"{self._label}: {key}: {error}") from None

    def require(self, key: str, type: values.Type = TEXT) -> Any:
        """A value that must be there."""
        if (value := self.get(key, type)) is None:
            raise exceptions.BadRequest(f"{self._label}: {key} is missing")
        return value

    def within(self, key: str, label: str = "") -> "Fields":
        """The object under a key."""
        return Fields(self.given.get(key), label or key)

    def each(self, key: str) -> list["Fields"]:
        """The objects in the list under a key."""
        try:
            return [Fields(item, key) for item in values.sequence(self.given.get(key))]
        except ValueError as error:
            raise exceptions.BadRequest(f"{self._label}: {key}: {error}") from None

    def texts(self, key: str) -> list[str]:
        """Those in the list under a key, each once. podman repeats some on a reload."""
        try:
            found = map(TEXT.parse, values.sequence(self.given.get(key)))
            return list(dict.fromkeys(found))
        except ValueError as error:
            raise exceptions.BadRequest(f"{self._label}: {key}: {error}") from None

    def allow_only(self, known: Collection[str], *prefixes: str) -> None:
        """Refuse any other key that has a value, since it would do nothing."""
        for key, value in self.given.items():
            if value and key not in known and not key.startswith(prefixes):
                raise exceptions.BadRequest(
                    f"{self._label}: {quote(key)} is not supported{suggest(key, known)}"
                )


def published(
    host_ip: str | None, host_port: int | None, port: int, protocol: str
) -> str:
    """A runtime's port mapping as an entry of ``published_ports``."""
    if not host_port:
        raise exceptions.BadRequest(
            f"give port {port} one port of the host, as in -p 8080:{port}"
        )
    host = f"{host_ip}:" if host_ip else ""
    try:
        return str(published_ports.TYPE.parse(f"{host}{host_port}:{port}/{protocol}"))
    except ValueError as error:
        raise exceptions.BadRequest(str(error)) from None
