"""Finds secrets by their name or their form, and replaces them with `***` in text, files and patches."""

import base64
import contextlib
import json
import os
import re
import shlex
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import IO, NamedTuple
from urllib.parse import quote, quote_plus, unquote

from ctxtest.runs.checking.model import Check
from ctxtest.runs.spec.model import Spec

# Each begins with a literal and has a greatest length, so that logs can be searched quickly and in pieces.
# Where one has a group, that is the secret.
KNOWN_FORMS = (
    r"sk-(?:ant|proj|svcacct|or)-[\w-]{20,300}",
    r"sk-(?<![\w-]sk-)[A-Za-z0-9]{32,300}",
    r"sk_live_\w{16,300}",
    r"gh[pousr]_[A-Za-z0-9]{30,300}",
    r"github_pat_\w{30,300}",
    r"glpat-[\w-]{20,300}",
    r"npm_[A-Za-z0-9]{36}",
    r"xox[abeprs]-[\w-]{20,300}",
    r"AIza[\w-]{35}",
    r"hooks\\?\.slack\\?\.com/(?:services|workflows|triggers)/([\w/-]{8,300})",
    r"discord(?:app)?\\?\.com/api/webhooks/([\w/-]{8,300})",
    r"\.webhook\\?\.office\\?\.com/([\w/@-]{8,400})",
)
MAX_FORM_LENGTH = 500

# These two are matched against a name's words, in capitals and joined by `_`.
_SECRET_NAME = re.compile(
    r"(?<!MON)(?<!HOT)KEY(?!BOARD|MAP|RING|WORD|CHAIN|CLOAK)|TOKEN(?!IZ)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE"
    r"|AUTH(?!OR(?!IZ))|HEADERS|WEB_?HOOK|(^|_)(PAT|PASS|PW|DSN|JWT|SALT|SIG|SIGNATURE|CREDS)$|_PWD(_|$)|DBPASS"
)
_SETTING_NAME = re.compile(
    r"^(NO|SKIP|USE|WITH|ENABLE|DISABLE|ALLOW)_(API_KEY|AUTH|TOKEN|PASSWORD)$|(^|_)(MAX|MIN)_.*TOKENS$|ENV_KEY$"
    r"|_(MODE|TYPE|METHOD|PROVIDER|BACKEND|HELPER|FILE|PATH|DIR|SOCK|STDIN|NAME|HOST|DOMAIN|REGION|ENV|ENABLED"
    r"|TTL|MS|TIMEOUT|LIMIT|SHA|COMMIT)$"
)
_SWITCH = re.compile(r"(?i)true|false|yes|no|on|off|none|null|\d{0,2}")
# `$TOKEN`, `{prompt}` and `\w+` stand for a value, and are none themselves.
_STAND_IN = re.compile(r"\$[{(A-Z_]|\{\w+[:}]|[\[(<*]|\\[wSd]|\.[*+]")
_VALUE = r"""(?:"(?P<double>[^"]*)"|'(?P<single>[^']*)'|(?P<bare>[^\s"';&]{1,4096}))"""
_ASSIGNMENT = re.compile(rf"""(?<![\w.-])(?P<name>[\w.-]+)(?=["']?\s?[=:]\s?(?:(?:Bearer|Basic|token) )?{_VALUE})""")
_OPTION = re.compile(rf"(?<![\w-])(?P<name>--?[\w-]+)(?=\s+(?!-){_VALUE})")
_PASSWORD_OPTIONS = (
    re.compile(rf"\b(?:mysql|mariadb)\w*\b[^|;&\n]{{0,500}}?\s(?P<name>-p){_VALUE}"),
    re.compile(rf"""\bcurl\b[^|;&\n]{{0,500}}?\s(?:-u|--user)[ =]["']?(?P<name>[^\s:]+:){_VALUE}"""),
)
_URL_USER = re.compile(r"://(?P<user>[^/@\s:]*)(?::(?P<password>[^/\s]+))?@")
_CONNECTION_STRING = re.compile(
    r"(?i)\b(server|host|data source|dsn|driver|database|dbname|endpoint|accountname)\s?=|jdbc:"
)
_CONNECTION_PASSWORD = re.compile(r"(?i)\b(password|pwd|accountkey|sharedaccesskey)\s?=\s?(\{[^}]*\}|[^;&\n]+)")


class Secret(NamedTuple):
    """A value to hide, with the name or option that it was given under."""

    value: str
    label: str = ""


def find_secrets(inherited: Mapping[str, str], spec: Spec) -> set[Secret]:
    """Return the secrets in our own environment and in the eval file."""
    found: list[Secret] = []
    for name, value in inherited.items():
        found += _in_variable(name, value)
    for agent in spec.eval.agents:
        for name, value in agent.env:
            found += _in_variable(name, value)
            found += _in_command(value)
            if _is_random(value) and not _SETTING_NAME.search(_words_of(name)):
                found.append(Secret(value, name))
        for words in (agent.command, agent.resume):
            found += _in_arguments(words)
    for line in {line for case in spec.cases for line in (*case.settings.setup, *case.settings.validate)}:
        found += _in_command(line)
    checks = [*spec.checks, *(check for case in spec.cases for check in case.checks)]
    prompts = [prompt for case in spec.cases for prompt in case.prompts]
    for text in {spec.eval.prompt_template, *prompts, *_expressions(checks)}:
        found += _in_prose(text)
    return {Secret(value.strip(), label) for value, label in found if not _SWITCH.fullmatch(value.strip())}


def _expressions(checks: Iterable[Check]) -> Iterator[str]:
    """Yield the expressions that a check's generated id may quote."""
    for check in checks:
        groups = (
            check.match,
            check.excepted,
            check.first,
            check.then,
            check.guarded,
            check.when,
            check.unless,
            *check.when_all,
        )
        for matcher in chain.from_iterable(groups):
            texts = (matcher.command, matcher.input, matcher.output, matcher.says, matcher.reply, matcher.user)
            yield from (expression.pattern for expression in chain(*texts, matcher.loaded))


def _in_variable(name: str, value: str) -> Iterator[Secret]:
    if _is_secret_name(name):
        yield Secret(value, name)
        yield from _in_command(value)
        if value.startswith(("Bearer ", "Basic ")):
            yield Secret(value.partition(" ")[2], name)
    else:
        yield from _in_prose(value)


def _in_arguments(words: tuple[str, ...]) -> Iterator[Secret]:
    for word, following in zip(words, (*words[1:], ""), strict=False):
        yield from _in_command(word)
        name, equals, value = word.partition("=")
        if not equals and word.startswith("-") and not following.startswith("-"):
            value = following
        if re.fullmatch(r"[\w.-]+", name) and _is_secret_name(name) and not re.fullmatch(r"\{\w+\}", value):
            yield Secret(value, name)
    for expression in _PASSWORD_OPTIONS:
        yield from _labelled(expression, shlex.join(words))


def _in_command(text: str) -> Iterator[Secret]:
    """Yield the secrets in a shell line, an argument or a piece of config."""
    yield from _in_prose(text)
    yield from _named(text)
    for expression in _PASSWORD_OPTIONS:
        yield from _labelled(expression, text)


def _in_prose(text: str) -> Iterator[Secret]:
    """Yield the secrets in text where a name is not enough, as in "Add a --token option"."""
    yield from (secret for secret in _named(text) if re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[^\s(]{8,}", secret.value))
    for form in KNOWN_FORMS:
        yield from (Secret(match[match.lastindex or 0]) for match in re.finditer(form, text))
    for match in _URL_USER.finditer(text):
        user, password = match["user"], match["password"]
        if password and not _STAND_IN.match(password):
            yield Secret(password, f"{user}:")
            yield Secret(unquote(password), f"{user}:")
        if _is_random(user):
            yield Secret(user)
    if _CONNECTION_STRING.search(text):
        for name, value in _CONNECTION_PASSWORD.findall(text):
            # ODBC puts a value in braces.
            if not _STAND_IN.match(value.strip("{}")):
                # ADO.NET's values end at a semicolon, and libpq's at a space.
                yield Secret(value.strip("{}\"'"), name)
                yield Secret(re.split(r"\s+\w+=|(?<=.)[\"']", value)[0].strip("{}\"'"), name)


def _named(text: str) -> Iterator[Secret]:
    for expression in (_ASSIGNMENT, _OPTION):
        for secret in _labelled(expression, text):
            is_count = _words_of(secret.label).endswith("TOKENS") and re.match(r"\d+([,}\]]|$)", secret.value)
            if _is_secret_name(secret.label) and not is_count:
                yield secret


def _labelled(expression: re.Pattern[str], text: str) -> Iterator[Secret]:
    for match in expression.finditer(text):
        value = match["double"] or match["single"] or match["bare"]
        if value and value[0] != "{" and not _STAND_IN.match(value):
            yield Secret(value, match["name"])


def _is_secret_name(name: str) -> bool:
    words = _words_of(name)
    return bool(_SECRET_NAME.search(words)) and not _SETTING_NAME.search(words)


def _words_of(name: str) -> str:
    """Return API_KEY for `--api-key` and for `apiKey`."""
    return re.sub(r"[.-]|(?<=[a-z])(?=[A-Z])", "_", name).strip("_").upper()


def _is_random(value: str) -> bool:
    """Return whether it has a long run of letters and digits, as a key has and a model's name has not."""
    if re.search(r"\s", value) or value.startswith(("/", "~", ".")):
        return False
    return any(not run.isalpha() and not run.isdigit() for run in re.findall(r"[A-Za-z0-9]{16,}", value))


MASK = "***"
# A shorter value turns up by chance inside other words, so it is masked only where it stands by itself.
_MIN_DISTINCT_LENGTH = 6
_MIN_CUT_LENGTH = 3
_CHUNK = 1 << 20
_LOOKBEHIND = 2
_WORD_END = rb"(?![A-Za-z0-9])"


class Masker:
    """Replaces a set of secrets, in each form that they may be written in."""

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


# Git skips text that comes before the first `diff` line.
_NOTE = f"Secrets in this patch are masked as {MASK}, so it may not apply.\n\n".encode()
_BINARY_START, _FILE_START = b"GIT binary patch\n", b"diff --git "
_LEFT_OUT = b"Binary files differ\n"
_MAX_LINE = 1 << 20


def copy_patch(source_path: str, destination_path: str, masker: Masker) -> bool:
    """Return whether the copy had to be masked. Its first line then says so."""
    with open(source_path, "rb") as source, tempfile.TemporaryFile() as cleaned:
        left_out = _copy_without_secret_binaries(source, cleaned, masker)
        cleaned.seek(0)
        has_secret = left_out > 0 or masker.is_in_stream(cleaned)
        cleaned.seek(0)
        with open(destination_path, "wb") as destination:
            if has_secret:
                destination.write(_NOTE)
            masker.copy(cleaned, destination)
    return has_secret


def _copy_without_secret_binaries(source: IO[bytes], destination: IO[bytes], masker: Masker) -> int:
    """Return how many binary files were left out."""
    left_out = 0
    while line := source.readline(_MAX_LINE):
        if line == _BINARY_START:
            start = source.tell()
            if _binary_has_secret(source, masker):
                line = _LEFT_OUT
                left_out += 1
            else:
                source.seek(start)
        destination.write(line)
    return left_out


def _binary_has_secret(source: IO[bytes], masker: Masker) -> bool:
    """Return whether the new or the old content holds one. This reads to the end of the file's hunks."""
    with tempfile.TemporaryFile() as content:
        inflater = zlib.decompressobj()
        for line in _lines_of_this_file(source):
            if line.startswith((b"literal ", b"delta ")):
                inflater = zlib.decompressobj()
            elif line.strip():
                # The first character is the line's length. Only a hunk's last line is padded, which zlib ignores.
                with contextlib.suppress(ValueError, zlib.error):
                    content.write(inflater.decompress(base64.b85decode(line[1:].rstrip())))
        content.seek(0)
        return masker.is_in_stream(content)


def _lines_of_this_file(source: IO[bytes]) -> Iterator[bytes]:
    while line := source.readline(_MAX_LINE):
        if line.startswith(_FILE_START):
            source.seek(source.tell() - len(line))
            return
        yield line
