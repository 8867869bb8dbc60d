"""Bytes as text, and names without what people vary."""

import codecs
import json
import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows_1252", _as_windows_1252)


def as_utf8(data: bytes) -> bytes:
    """From UTF-8 or UTF-16. Bytes that are neither are Windows-1252, as where two programs added to one file."""
    encoding = json.detect_encoding(data[:1000].lstrip(b"\0") if data.startswith(b"\0\0") else data)
    if encoding == "utf-8" and data.isascii():
        return data
    return data.decode(encoding, "windows_1252").encode()


@lru_cache(maxsize=65536)
def key(name: str) -> str:
    """A name without what people vary: letter case, padding, and spaces for underscores."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def some(names: Collection[str], most: int = 8) -> str:
    """The first few, for a message."""
    shown = ", ".join(name[:60] for name in list(names)[:most])
    return f"{shown} and more" if len(names) > most else shown


def as_cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def from_cell(text: str) -> str:
    """Without the apostrophe that `as_cell` puts first."""
    return text[1:] if text.startswith("'") and as_cell(text[1:]) == text else text
