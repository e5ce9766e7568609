"""Text as editors save it, and as notices put it."""

import codecs
from collections.abc import Sequence


def decoded(content: bytes) -> str:
    """UTF-8 or UTF-16. Stray bytes, as in a comment from an old editor, become U+FFFD."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if wide else "utf-8-sig", "replace")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(items: Sequence[str], most: int) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
