"""Text files as editors save them."""

import codecs


def decoded(content: bytes) -> str:
    """UTF-8 or UTF-16. Stray bytes, as in a comment from an old editor, become U+FFFD."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if wide else "utf-8-sig", "replace")
