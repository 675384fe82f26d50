"""The file of local users."""

import contextlib
import dataclasses
import fcntl
import json
import os
import pathlib
import secrets
import tempfile
import threading
from collections.abc import Iterator
from typing import NamedTuple

import argon2

from gbp_lite import exceptions
from gbp_lite.model import values
from gbp_lite.model.text import quote, suggest

# Each role includes the ones after it.
ROLES = ("admin", "member", "reader")

_SHORTEST_PASSWORD = 8
_HASHER = argon2.PasswordHasher()
# A hash takes 64 MiB, so a flood of logins must queue.
_HASHING = threading.BoundedSemaphore(2)


@dataclasses.dataclass(frozen=True)
class User:
    """``id`` is new with each add, so that a namesake inherits no tokens."""

    id: str
    name: str
    project: str
    role: str
    password_hash: str = dataclasses.field(repr=False)

    @property
    def roles(self) -> list[str]:
        """The user's role, and those that it includes."""
        return list(ROLES[ROLES.index(self.role) :])


@dataclasses.dataclass(frozen=True)
class Contents:
    """The key that signs tokens, and the users by name."""

    signing_key: str = dataclasses.field(repr=False)
    users: dict[str, User]


class _Parsed(NamedTuple):
    raw: bytes
    contents: Contents


def write_private(path: pathlib.Path, text: str) -> None:
    """Whole or not at all, and never readable by others."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.")
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError, PermissionError):
            # Root must not take the file away from the server's user.
            os.fchown(file.fileno(), path.stat().st_uid, path.stat().st_gid)
    os.replace(draft, path)


class UsersFile:
    """A missing file has no users. Edits hold a lock, and replace the file whole."""

    def __init__(self, path: str) -> None:
        self.path = pathlib.Path(path).absolute()
        self._parsed: _Parsed | None = None

    def read(self) -> Contents:
        """As it is now, so that a removed user is out at once."""
        try:
            raw = self.path.read_bytes()
        except FileNotFoundError:
            return Contents(secrets.token_hex(32), {})
        parsed = self._parsed
        if parsed is None or parsed.raw != raw:
            try:
                stored = json.loads(raw)
                contents = Contents(
                    stored["signing_key"],
                    {user["name"]: User(**user) for user in stored["users"]},
                )
            except (ValueError, KeyError, TypeError):
                raise exceptions.ConfigurationError(
                    f"{self.path} is not a users file"
                ) from None
            parsed = self._parsed = _Parsed(raw, contents)
        return parsed.contents

    @contextlib.contextmanager
    def _editing(self) -> Iterator[dict[str, User]]:
        directory = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(directory, fcntl.LOCK_EX)
            contents = self.read()
            users = dict(contents.users)
            yield users
            stored = {
                "signing_key": contents.signing_key,
                "users": [dataclasses.asdict(user) for user in users.values()],
            }
            write_private(self.path, json.dumps(stored, indent=2) + "\n")
        finally:
            os.close(directory)

    def add(self, name: str, password: str, project: str, role: str) -> None:
        """Raises ``Conflict`` if the name is taken. Makes the file if there is none."""
        if not (is_name(name) and is_name(project)):
            raise exceptions.BadRequest(
                "a user's name and project are 1 to 255 printable characters"
            )
        if len(password) < _SHORTEST_PASSWORD:
            raise exceptions.BadRequest(
                f"a password needs at least {_SHORTEST_PASSWORD} characters"
            )
        with self._editing() as users:
            if name in users:
                raise exceptions.Conflict(
                    f"user {quote(name)} exists; to change it, remove it first"
                )
            users[name] = User(
                secrets.token_hex(16),
                name,
                project,
                role,
                _HASHER.hash(_bytes(password)),
            )

    def remove(self, name: str) -> None:
        """Raises ``GbpResourceNotFound`` if there is no such user."""
        with self._editing() as users:
            if users.pop(name, None) is None:
                raise exceptions.GbpResourceNotFound(
                    f"no user {quote(name)}{suggest(name, users)}"
                )

    def verify(self, name: str, password: str) -> User | None:
        """The user, or None if the name or the password is wrong."""
        user = self.read().users.get(name)
        with (
            _HASHING,
            contextlib.suppress(
                argon2.exceptions.VerificationError, argon2.exceptions.InvalidHashError
            ),
        ):
            if user is None:
                # As slow as for a real user, so that names cannot be guessed.
                _HASHER.hash(_bytes(password))
            elif _HASHER.verify(user.password_hash, _bytes(password)):
                return user
        return None


def is_name(text: object) -> bool:
    """Whether it can name a user or a project: 1 to 255 printable characters."""
    return (
        isinstance(text, str)
        and text.isprintable()
        and 0 < len(text) <= values.PROJECT.length
    )


def _bytes(password: str) -> bytes:
    return password.encode(errors="surrogatepass")
