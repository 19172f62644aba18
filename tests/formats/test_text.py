import pytest

from ctxtest.formats.text import UTF8, UTF8_DROPPING_BOM, Decoding, Garbling, decode, find_garbling


def test_only_a_mark_that_the_agent_knows_is_followed():
    assert decode(b"\xef\xbb\xbfa", UTF8) == "\ufeffa"
    assert decode(b"\xef\xbb\xbfa", UTF8_DROPPING_BOM) == "a"
    assert decode(b"\xff\xfea\0", UTF8_DROPPING_BOM) == "\ufffd\ufffda\0"
    assert decode(b"\xff\xfea\0", Decoding(marks=("utf-16-le",))) == "a"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["Hi", "\u2014 Never drop a column.\n", "Не удаляйте ни один столбец.\n"])
def test_utf16_is_garbled_whatever_it_starts_with(text, encoding):
    assert find_garbling(text.encode(encoding)) == Garbling(is_utf16=True)


def test_only_lines_with_bad_bytes_are_garbled():
    assert find_garbling("a\ncafé\n\ufffd\n".encode() + b"caf\xe9") == Garbling(is_utf16=False, lines=(4,))
    assert find_garbling(b"One stray \0 is no UTF-16.") is None


def test_a_character_that_a_limit_cuts_is_no_fault():
    assert find_garbling("café".encode()[:-1], is_cut=True) is None
