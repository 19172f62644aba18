import base64
import io
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxtest.runs.secrets import Masker, Secret, find_secrets
from ctxtest.runs.spec.model import AgentCommand, Case, Eval, Settings, Spec
from tests.runs.evaluation.project import STAND_IN

WEBHOOK = "https://hooks.slack.com/services/T000/B000/hidden-hook"


def masker(inherited=(), env=(), command=(), line="true", prompt="x"):
    agent = AgentCommand("bot", ("bot", *command), env=tuple(dict(env).items()))
    spec = Spec("", "", cases=(Case("c", (prompt,), settings=Settings(setup=(line,))),), eval=Eval(agents=(agent,)))
    return Masker(find_secrets(dict(inherited), spec))


@pytest.mark.parametrize(
    "source",
    [
        {"inherited": {"GH_TOKEN": "hidden"}},
        {"inherited": {"MYSQL_PWD": "hidden"}},
        {"inherited": {"PGPASSWORD": "hidden"}},
        {"inherited": {"ALERT_WEBHOOK_URL": "hidden"}},
        {"inherited": {"DATABASE": "db://me:hidden@host"}},
        {"inherited": {"DB": "Server=db;User Id=me;Password=hidden;Encrypt=true"}},
        {"inherited": {"DB": "Driver={x};PWD={hidden};"}},
        {"inherited": {"DB": "host=db password=hidden dbname=app"}},
        {"inherited": {"DB": "jdbc:postgresql://db/app?user=me&password=hidden"}},
        {"inherited": {"CUSTOM_HEADERS": "Authorization: Bearer hidden"}},
        {"env": {"CONFIG": '{"provider": {"apiKey": "hidden"}}'}},
        {"command": ["--api-key", "hidden"]},
        {"command": ["--api-key=hidden"]},
        {"command": ["-c", 'provider.bearer_token="hidden"']},
        {"command": ["sh", "-c", "agent --token 'hidden'"]},
        {"line": "NPM_TOKEN=hidden npm ci"},
        {"line": "mysql -u me -phidden app"},
        {"line": "curl -u me:hidden localhost"},
        {"line": "curl -H 'X-Api-Key: hidden' localhost"},
        {"prompt": "Connect to db://me:hidden@host"},
    ],
    ids=str,
)
def test_a_secret_is_found_by_its_name_or_place(source):
    assert masker(**source).text("It is hidden.") == "It is ***."


@pytest.mark.parametrize(
    "source",
    [
        {"env": {"NODE_ENV": "production"}},
        {"env": {"MODEL": "claude-sonnet-4-5-20250929", "MAX_THINKING_TOKENS": "100000"}},
        {"env": {"OPENCODE_PERMISSION": '{"edit": "production"}'}},
        {"inherited": {"GIT_AUTHOR_NAME": "production", "AUTH_MODE": "production", "KEYBOARD": "production"}},
        {"inherited": {"PWD": "production", "OLDPWD": "production", "USE_AUTH": "true", "COMMIT": "auth: production"}},
        {"command": ["--model", "production", "--no-auth", "production", "--key-file", "production"]},
        {"line": "deploy --token $TOKEN --to production"},
        {"prompt": "Add a --token production option, with password=production"},
    ],
    ids=str,
)
def test_an_ordinary_value_is_not_masked(source):
    text = "production claude-sonnet-4-5-20250929 100000 true $TOKEN"
    assert masker(**source).text(text) == text


def test_a_count_of_tokens_is_no_secret():
    line = """echo '{"tokens": 0, "output_tokens": 1234567}'"""
    agent = AgentCommand("bot", ("sh", "-c", line))
    assert find_secrets({}, Spec("", "", eval=Eval(agents=(agent,)))) == set()


def test_a_key_is_known_by_its_form():
    random, token = "9f8e7d6c5b4a39281706", "ghp_" + "a1" * 18
    masked = masker(env={"VENDOR": random}).text(f"{random} {token} {WEBHOOK}")
    assert masked == "*** *** https://hooks.slack.com/services/***"


def test_a_short_secret_is_masked_without_spoiling_other_words():
    short = masker(inherited={"MYSQL_PWD": "x7k2", "DB_PASSWORD": "test"})
    assert short.text(r"x7k2 ax7k2 x7k2b \nx7k2") == r"*** ax7k2 x7k2b \n***"
    assert short.text("DB_PASSWORD=test pytest test\ntest\n") == "DB_PASSWORD=*** pytest test\n***\n"


def test_an_encoded_secret_is_masked():
    encoded = Masker([Secret("hidden/value+1")])
    assert encoded.text("hidden%2Fvalue%2B1") == "***"
    for user in ("", "a:", "ab:", "abc:"):
        assert "***" in encoded.text(base64.b64encode(f"{user}hidden/value+1\n".encode()).decode())


class Trickle(io.BytesIO):
    def read(self, _):
        return super().read(self.size)


@given(st.lists(st.sampled_from(["secret", "secret-long", "sec", "-", "x", "k2", "." * 245])), st.integers(1, 20))
def test_a_value_is_masked_wherever_a_piece_ends(parts, size):
    text, copy = "".join(parts), io.BytesIO()
    source = Trickle(text.encode())
    source.size = size
    Masker(map(Secret, ["secret", "secret-long", "xk2"])).copy(source, copy)
    assert copy.getvalue().decode() == re.sub(r"secret-long|secret|(?<!\w)xk2(?!\w)", "***", text)


def files_with(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text in path.read_bytes()]


def test_no_secret_is_in_the_plan_the_folder_or_the_report(project):
    project.workspace.with_env(SOME_API_KEY='hidden-"one"', MYSQL_PWD="hidden-two", NOTIFY=WEBHOOK)
    long_key = "hidden-" + "long" * 30
    agent = {"command": [*STAND_IN, "--api-key", long_key], "env": {"DB": "Server=db;Password=hidden-db;"}}
    checks = [{"expect": "used", "says": each} for each in ("hidden-two", "hidden-db", long_key, re.escape(WEBHOOK))]
    project.spec({"prompt": "leak", "checks": checks}, agent=agent, setup=["env"], validate=["env"])
    results = [project.eval("--dry-run"), project.eval("--keep", "always")]
    for kind in ("json", "html"):
        results.append(project.workspace.run("report", project.name(project.folder), "--format", kind))
    for result in results:
        assert result.code == 0 and not re.search(r"hidden\\?-", result.stdout + result.stderr)
    assert not files_with(project.folder, b"hidden")
    assert [check.status for check in project.row().checks] == ["PASS"] * 4
    assert len({check.id for check in project.row().checks}) == 4
    for name in ("stdout.log", "stderr.log", "events.jsonl", "patch.diff", "setup.log", "workspace/leaked"):
        assert "SOME_API_KEY=***" in project.file(name).read_text()
    assert project.file("workspace/.git").is_dir()
    assert project.row().is_patch_masked and "may not apply" in project.file("patch.diff").read_text()


def test_validate_sees_what_the_agent_did_before_it_is_masked(project):
    validate = [f'grep -q "$MYSQL_PWD" "$CONTEXT_TEST_{name}"' for name in ("EVENTS", "PATCH", "TRANSCRIPT")]
    project.workspace.with_env(MYSQL_PWD="hidden")
    project.spec("leak", validate=validate).eval()
    assert project.row().status == "passed"


def test_a_patch_with_the_value_of_an_ordinary_variable_applies(project):
    agent = {"command": ["sh", "-c", 'echo "$NODE_ENV" > mode'], "env": {"NODE_ENV": "production"}}
    project.spec("x", agent=agent).eval()
    subprocess.run(["git", "apply", project.file("patch.diff")], cwd=project.workspace.repo, check=True)
    assert (project.workspace.repo / "mode").read_text() == "production\n"
    assert not project.row().is_patch_masked


def test_a_kept_workspace_loses_a_history_that_holds_a_secret_and_links_are_not_followed(project):
    outside = project.record / "outside"
    outside.write_text("hidden")
    project.workspace.with_env(MYSQL_PWD="hidden")
    script = f'echo "$MYSQL_PWD" > a; git add a; rm a; ln {outside} hard; ln -s {outside} soft'
    project.spec("x", command=["sh", "-c", script]).eval("--keep", "always")
    assert not project.file("workspace/.git").exists()
    assert (project.file("workspace/hard").read_text(), outside.read_text()) == ("***", "hidden")


def test_a_patch_keeps_its_binary_files_except_one_that_holds_a_secret(project):
    project.workspace.with_env(MYSQL_PWD="hidden")
    script = r'printf "\0a" > a.bin; { printf "\0"; seq 999; echo "$MYSQL_PWD"; } > b.bin; printf "\0c" > c.bin'
    project.spec("x", command=["sh", "-c", script]).eval()
    sections = project.file("patch.diff").read_text().split("diff --git ")[1:]
    assert ["GIT binary patch" in section for section in sections] == [True, False, True]
    assert project.row().is_patch_masked
    subprocess.run(
        ["git", "apply", "--exclude=b.bin", project.file("patch.diff")], cwd=project.workspace.repo, check=True
    )
    assert (project.workspace.repo / "c.bin").read_bytes() == b"\0c"
