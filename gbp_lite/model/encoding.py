"""Decodes files as editors save them."""

import io
import json


class NotText(ValueError):
    """A file cannot be decoded from this ``line`` on."""

    def __init__(self, line: int) -> None:
        super().__init__("this is not UTF-8 or UTF-16 text; save the file as UTF-8")
        self.line = line


def decode(raw: bytes) -> str:
    """The text, without a byte-order mark and with plain line ends."""
    try:
        return io.TextIOWrapper(io.BytesIO(raw), json.detect_encoding(raw)).read()
    except UnicodeDecodeError as error:
        raise NotText(error.object.count(b"\n", 0, error.start) + 1) from None
