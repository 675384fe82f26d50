"""Decodes files as editors save them."""

import codecs

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class NotText(ValueError):
    def __init__(self, line: int) -> None:
        super().__init__("this is not UTF-8 or UTF-16 text; save the file as UTF-8")
        self.line = line


def decode(raw: bytes) -> str:
    """The text, without a byte-order mark and with plain line ends."""
    encoding = next(
        (name for mark, name in _MARKS if raw.startswith(mark)), "utf-8-sig"
    )
    if encoding == "utf-8-sig" and raw[:2].count(0) == 1:
        encoding = "utf-16-le" if raw[0] else "utf-16-be"
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        raise NotText(raw.count(b"\n", 0, error.start) + 1) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
