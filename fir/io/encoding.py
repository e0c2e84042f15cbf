"""Bytes to text."""


def decode_text(content: bytes) -> str:
    """Decode `content` by its byte-order mark, else as UTF-8, else as Windows-1252."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
