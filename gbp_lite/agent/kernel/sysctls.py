"""The settings under ``/proc/sys/net``, of which the kernel announces few."""

import contextlib
from collections.abc import Mapping


def write(key: str, value: str) -> None:
    """Set one in the current namespace."""
    with open(f"/proc/sys/net/{key}", "w") as file:
        file.write(value)


def ensure(wanted: Mapping[str, int]) -> bool:
    """Set them in the current namespace, and return whether any had to change.

    Keys that the kernel lacks are skipped.
    """
    has_changed = False
    for key, value in wanted.items():
        path = f"/proc/sys/net/{key}"
        with contextlib.suppress(FileNotFoundError):
            with open(path, "rb", buffering=0) as file:
                found = int(file.read(32))
            if found != value:
                write(key, str(value))
                has_changed = True
    return has_changed
