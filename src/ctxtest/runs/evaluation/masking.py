"""Replaces secrets with `***` in text and in files."""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import IO
from urllib.parse import quote, quote_plus

from ctxtest.runs.evaluation.secret_values import KNOWN_FORMS, MAX_FORM_LENGTH, Secret

MASK = "***"
# A shorter value turns up by chance inside other words, so it is masked only where it stands by itself.
_MIN_DISTINCT_LENGTH = 6
_MIN_CUT_LENGTH = 3
_CHUNK = 1 << 20
_LOOKBEHIND = 2
_WORD_END = rb"(?![A-Za-z0-9])"


class Masker:
    def __init__(self, secrets: Iterable[Secret]) -> None:
        secrets = sorted(set(secrets))
        long = [secret.value for secret in secrets if len(secret.value) >= _MIN_DISTINCT_LENGTH]
        short = [secret for secret in secrets if len(secret.value) < _MIN_DISTINCT_LENGTH]
        self._forms = sorted({form for value in long for form in _written_forms(value)}, key=len, reverse=True)
        patterns = [
            *map(re.escape, self._forms),
            *(pattern for secret in short for pattern in _short_patterns(secret)),
            *(form.encode() for form in KNOWN_FORMS),
        ]
        self._expression = re.compile(b"|".join(patterns))
        self._longest = max([MAX_FORM_LENGTH, *map(len, self._forms)])
        self._values = {secret.value for secret in secrets}

    def text(self, text: str) -> str:
        """Return the text with its secrets masked."""
        if text in self._values:
            return MASK
        data = _encoded(text)
        masked, _, count = self._mask(data, 0, len(data))
        return masked.decode(errors="replace") if count else text

    def message(self, text: str) -> str:
        """Return one of our own messages or ids masked, where `...` may have cut a secret short."""
        *cut, last = self.text(text).split("...")
        return "...".join([*map(self._mask_end, cut), last])

    def ids(self, originals: Iterable[str]) -> dict[str, str]:
        """Return each id that holds a secret with its masked form, numbered where two would be the same."""
        originals = list(dict.fromkeys(originals))
        taken = set(originals)
        changed = {}
        for original in originals:
            masked = self.message(original)
            if masked == original:
                continue
            candidate, number = masked, 1
            while candidate in taken:
                number += 1
                candidate = f"{masked} ({number})"
            changed[original] = candidate
            taken.add(candidate)
        return changed

    def _mask_end(self, text: str) -> str:
        data = _encoded(text)
        for start in range(max(len(data) - self._longest, 0), len(data) - _MIN_CUT_LENGTH + 1):
            if any(form.startswith(data[start:]) for form in self._forms):
                return data[:start].decode(errors="replace") + MASK
        return text

    def is_in_file(self, path: str) -> bool:
        """Return whether the file holds a secret."""
        with open(path, "rb") as source:
            return self.is_in_stream(source)

    def is_in_stream(self, source: IO[bytes]) -> bool:
        """Return whether the rest of the stream holds a secret."""
        with open(os.devnull, "wb") as nowhere:
            return self.copy(source, nowhere) > 0

    def is_in(self, data: bytes) -> bool:
        """Return whether the bytes hold a secret."""
        return self._expression.search(data) is not None

    def copy(self, source: IO[bytes], destination: IO[bytes]) -> int:
        """Return how many secrets were masked in a copy that is made in pieces.

        The end of each piece is held back, since a secret may begin there.
        """
        data, start, total = b"", 0, 0
        while True:
            chunk = source.read(_CHUNK)
            data += chunk
            limit = len(data) - self._longest if chunk else len(data)
            masked, end, count = self._mask(data, start, limit)
            destination.write(masked)
            total += count
            if not chunk:
                return total
            start = min(end, _LOOKBEHIND)
            data = data[end - start :]

    def _mask(self, data: bytes, start: int, limit: int) -> tuple[bytes, int, int]:
        """Return the data from `start` to about `limit` masked, where that part ends, and the number of secrets."""
        kept, done = [], start
        for match in self._expression.finditer(data, start):
            if match.start() >= limit:
                break
            secret_start, secret_end = match.span(match.lastindex or 0)
            kept.append(data[done:secret_start])
            done = secret_end
        end = max(done, limit)
        return MASK.encode().join([*kept, data[done:end]]), end, len(kept)


def _short_patterns(secret: Secret) -> Iterator[bytes]:
    """Yield expressions for the value after its label, and by itself."""
    for form in _json_forms({secret.value}):
        value = re.escape(_encoded(form))
        if secret.label:
            yield re.escape(_encoded(secret.label)) + rb"""[ "':=\\]{0,8}(""" + value + b")" + _WORD_END
        if re.fullmatch(r"[a-z]+|.{1,2}|\d{3}", secret.value):
            # A password such as `test` is also an ordinary word, so only a line that holds nothing else is masked.
            yield value + rb"(?<![^\n]" + value + rb")(?![^\r\n])"
        else:
            # In JSON, a line begins after `\n`.
            yield value + rb"(?:(?<![A-Za-z0-9]" + value + rb")|(?<=\\[nrt]" + value + b"))" + _WORD_END


def _written_forms(value: str) -> set[bytes]:
    """Return the ways in which a value may be written: plain, escaped or encoded."""
    # A patch shows a value of several lines one line at a time.
    lines = (line for line in map(str.strip, value.splitlines()) if len(line) >= _MIN_DISTINCT_LENGTH)
    data = _encoded(value)
    in_urls = (quote(data, safe=""), quote_plus(data))
    in_expressions = (re.escape(value), value.replace(".", r"\."))
    in_shell = value.replace("'", "'\"'\"'")
    texts = _json_forms({value, *lines, *in_urls, *in_expressions, in_shell})
    return {*map(_encoded, texts), *_base64_forms(data)}


def _json_forms(texts: set[str]) -> set[str]:
    """Return the texts as they are, in JSON, and in JSON within JSON."""
    for _ in range(2):
        texts = texts | {json.dumps(text, ensure_ascii=plain)[1:-1] for text in texts for plain in (True, False)}
    return texts


def _base64_forms(data: bytes) -> Iterator[bytes]:
    """Yield the Base64 of the value alone, and its middle at each of the three offsets in a longer text."""
    yield base64.b64encode(data)
    for offset in range(3):
        whole_groups = (len(data) - offset) // 3
        if whole_groups >= 2:
            yield base64.b64encode(data[offset : offset + 3 * whole_groups])


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
