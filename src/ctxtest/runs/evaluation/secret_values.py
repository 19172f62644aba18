"""Decides which values are secrets: by the name that they go under, or by their form."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple
from urllib.parse import unquote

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
        groups = (check.match, check.excepted, check.first, check.then, check.guarded, check.when, check.unless)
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
        yield from (secret for secret in _labelled(expression, text) if _is_secret_name(secret.label))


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
