"""Tells files apart without opening them, since closing one drops SQLite's locks."""

import ctypes
import os
import struct

_AT_FDCWD = -100
_STATX_BTIME = 0x800
# Of struct statx: stx_mask, and the seconds and nanoseconds of stx_btime.
_STATX = struct.Struct("=I76xqI164x")
_LIBC = ctypes.CDLL(None)


def inode(path: str) -> int | None:
    """The file's inode number, or None if there is no file."""
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def fingerprint(path: str) -> str | None:
    """Stays with a file while it is written or renamed. None if there is no file.

    The inode number is not enough, as a new file often gets a deleted one's.
    """
    number = inode(path)
    return None if number is None else f"{number}@{_birth(path)}"


def _birth(path: str) -> str:
    """Python's ``stat`` does not give it on Linux."""
    answer = ctypes.create_string_buffer(_STATX.size)
    if hasattr(_LIBC, "statx"):
        _LIBC.statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, answer)
    given, seconds, nanoseconds = _STATX.unpack(answer.raw)
    return f"{seconds}.{nanoseconds:09}" if given & _STATX_BTIME else "unknown"
