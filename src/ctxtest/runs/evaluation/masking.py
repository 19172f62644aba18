"""Keeps the values of environment variables out of the artifacts."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import IO

MASK = "***"
# Masking `1` or `true` would hide nothing, and ruin every log.
SHORTEST = 6
_CHUNK = 1 << 20
_SECRET_NAME = r"(?i)KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTH(?!OR(?!IZ))|COOKIE|HEADERS|(^|_)(PAT|PASS|DSN)$"
_PASSWORD_IN_URL = r"://[^/@\s]*:([^/@\s]+)@"


def secret_values(inherited: Mapping[str, str], added: Iterable[str]) -> set[str]:
    values = {*added, *(value for name, value in inherited.items() if re.search(_SECRET_NAME, name))}
    values |= {password for value in inherited.values() for password in re.findall(_PASSWORD_IN_URL, value)}
    return {value.strip() for value in values if len(value.strip()) >= SHORTEST}


class Masker:
    def __init__(self, values: Iterable[str]) -> None:
        spellings = sorted({each for value in values for each in _spellings(value)}, key=len, reverse=True)
        self._longest = max(map(len, spellings), default=1)
        self._expression = re.compile(b"|".join(map(re.escape, spellings))) if spellings else None

    def text(self, text: str) -> str:
        if self._expression is None:
            return text
        return self._expression.sub(MASK.encode(), _encoded(text)).decode(errors="replace")

    def copy(self, source: IO[bytes], destination: IO[bytes]) -> None:
        """In pieces. The end of each is held back, since a value may begin there."""
        rest = b""
        while chunk := source.read(_CHUNK):
            rest = self._write(rest + chunk, destination, held_back=self._longest - 1)
        self._write(rest, destination, held_back=0)

    def _write(self, data: bytes, destination: IO[bytes], held_back: int) -> bytes:
        done, limit = 0, len(data) - held_back
        for match in self._expression.finditer(data) if self._expression else ():
            if match.start() >= limit:
                break
            destination.write(data[done : match.start()] + MASK.encode())
            done = match.end()
        destination.write(data[done : max(done, limit)])
        return data[max(done, limit) :]


def _spellings(value: str) -> set[bytes]:
    """As it is, in JSON, and in JSON within JSON. A patch shows a value of several lines one line at a time."""
    texts = {value, *(line for line in map(str.strip, value.splitlines()) if len(line) >= SHORTEST)}
    for _ in range(2):
        texts |= {json.dumps(text, ensure_ascii=plain)[1:-1] for text in texts for plain in (True, False)}
    return set(map(_encoded, texts))


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
