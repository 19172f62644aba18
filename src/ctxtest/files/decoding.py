"""Text as people's editors save it. Context files are never decoded this way for an agent: each has its own rule."""

import codecs

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode_saved_text(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return content.decode(encoding, errors="replace")
    if content[:4].count(0) == 2:  # UTF-16 with no mark, starting with ASCII.
        return content.decode("utf-16-le" if content[0] else "utf-16-be", errors="replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.removeprefix(codecs.BOM_UTF8).decode("utf-8", errors=_STRAY_BYTES)


def is_utf16(raw: bytes) -> bool:
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return True
    return len(raw) >= 8 and sorted((raw[0:8:2].count(0), raw[1:8:2].count(0))) == [0, 4]


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    # Byte by byte, since a file that two editors have saved holds both encodings.
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


_STRAY_BYTES = "ctxtest-windows-1252"
codecs.register_error(_STRAY_BYTES, _as_windows_1252)
