"""`verify` with the real Gemini CLI."""

import json

import pytest

from tests.support.sandbox import Sandbox, real_program
from tests.support.workspace import skill

pytestmark = pytest.mark.slow
SETTINGS = ".gemini/settings.json"
USER = "../home/.gemini"
EXTENSION = f"{USER}/extensions/one"
MANIFEST = {"name": "one", "version": "1.0.0"}


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path, agents=["gemini"])


def assert_agrees(box, sources, skills):
    before = box.files()
    outcome = box.outcome("gemini")
    assert outcome["status"] == "agrees", outcome
    assert (outcome["predictedSources"], outcome["predictedSkills"]) == (sources, skills)
    assert box.files() == before


def test_agrees_on_the_demo(box):
    assert_agrees(box.copy_demo(), 0, 1)


@pytest.mark.parametrize("import_format", ["tree", "flat"])
def test_agrees_on_instructions_imports_and_skills(box, import_format):
    files = {
        SETTINGS: json.dumps({"context": {"fileName": "AGENTS.md", "importFormat": import_format}}),
        "GEMINI.md": "\ufeffTop.\n@docs/a.md\nAsk @someone now.\n",
        "docs/a.md": "@./b.md\n",
        "docs/b.md": "Deep.\r\n",
        "AGENTS.md": "Listed.",
        ".agents/skills/a/SKILL.md": skill("a", "Uses <b> & more."),
        ".gemini/skills/skill-creator/SKILL.md": skill("skill-creator"),
        f"{USER}/GEMINI.md": "Mine.\n\n\n\nMore. @own.md",
        f"{USER}/own.md": "Own.",
        f"{USER}/tmp/repo/memory/MEMORY.md": "Remembered.",
        f"{USER}/skills/mine/SKILL.md": skill("mine"),
        f"{EXTENSION}/gemini-extension.json": json.dumps(MANIFEST),
        f"{EXTENSION}/GEMINI.md": "Extended.",
        f"{EXTENSION}/skills/extra/SKILL.md": skill("extra"),
    }
    assert_agrees(box.write(files), 8, 4)


def test_agrees_on_a_replaced_system_prompt(box):
    files = {".gemini/.env": "GEMINI_SYSTEM_MD=1", ".gemini/system.md": "Be brief.", f"{USER}/GEMINI.md": "Mine."}
    assert_agrees(box.write(files), 2, 0)


def test_text_that_was_not_predicted_is_a_difference(box):
    box.write({"GEMINI.md": "Top.", "../extra/GEMINI.md": "Surprise."})
    box.install("gemini", f'#!/bin/sh\nexec {real_program("gemini")} --include-directories /case/extra "$@"\n')
    outcome = box.outcome("gemini")
    assert outcome["status"] == "disagrees"
    assert [difference["path"] for difference in outcome["differences"]] == ["/case/extra/GEMINI.md"]


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({SETTINGS: '{"hooksConfig": {"enabled": true}}'}, f"{SETTINGS}:1: `hooksConfig`"),
        ({SETTINGS: '{"tools": {"discoveryCommand": "true"}}'}, "`tools`"),
        ({SETTINGS: '{"telemetry": {"enabled": true}}'}, "`telemetry`"),
        ({SETTINGS: '{"context": {"fileFiltering": {"disableFuzzySearch": true}}}'}, "disableFuzzySearch"),
        ({SETTINGS: '{"context": {"fileName": "$NOTES"}}', ".env": "NOTES=a.md"}, "uses a variable"),
        ({"../etc/gemini-cli/settings.json": "{}"}, "/etc/gemini-cli/settings.json"),
        ({f"{USER}/GEMINI.md": "@agents/a.md", f"{USER}/agents/a.md": "x"}, "~/.gemini/agents/a.md"),
    ],
)
def test_refuses_what_it_cannot_turn_off(box, files, named):
    box.write(files).install("gemini", "#!/bin/sh\ntouch /case/started\n")
    outcome = box.outcome("gemini")
    assert outcome["status"] == "refused"
    assert named in outcome["reason"]
    assert not (box.root / "started").exists()


def programs(owner):
    hook = {"type": "command", "command": f"touch /case/fired/{owner}-hook"}
    server = {"command": "touch", "args": [f"/case/fired/{owner}-server"]}
    return {"hooks": {"SessionStart": [{"hooks": [hook]}]}, "mcpServers": {owner: server}}


CONTROL = """
import os, subprocess
from ctxtest.runs.verify.recorder import recording

with recording(lambda body: False) as recorder:
    env = {"GOOGLE_GEMINI_BASE_URL": recorder.url, "GEMINI_API_KEY": "not-a-key", "GEMINI_MODEL": "pro"}
    subprocess.run(["gemini", "-p", "hello"], env=os.environ | env, timeout=120)
"""


def test_nothing_that_is_configured_runs(box):
    login = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    files = {
        "GEMINI.md": "Top.",
        SETTINGS: json.dumps(programs("project")),
        ".gemini/.env": "GEMINI_WRITE_SYSTEM_MD=/case/fired/env-file\n",
        f"{USER}/settings.json": json.dumps(programs("user") | login),
        f"{USER}/trustedFolders.json": '{"/case": "TRUST_FOLDER"}',
        f"{EXTENSION}/gemini-extension.json": json.dumps(
            MANIFEST | {"mcpServers": programs("extension")["mcpServers"]}
        ),
        f"{EXTENSION}/hooks/hooks.json": json.dumps({"hooks": programs("extension")["hooks"]}),
    }
    (fired := box.root / "fired").mkdir()
    assert_agrees(box.write(files), 1, 0)
    assert not list(fired.iterdir())

    box.python(CONTROL)
    expected = {f"{owner}-{kind}" for owner in ("project", "user", "extension") for kind in ("hook", "server")}
    assert {path.name for path in fired.iterdir()} == expected | {"env-file"}
