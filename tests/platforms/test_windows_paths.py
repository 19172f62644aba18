"""Drives, shares and each agent's keys, on a played Windows. `real_wine.py` tries them on Windows' own Python."""

import json
import os
import plistlib
import subprocess
import sys

import pytest

from ctxtest.files import paths
from ctxtest.files.store import DiskStore
from tests.support.other_systems import on_macos, on_windows


@pytest.fixture
def windows(workspace):
    return on_windows(workspace)


@pytest.mark.parametrize(
    ("native", "path"),
    [
        (r"c:\a\b", "C:/a/b"),
        (r"C:\a\..\..\b", "C:/b"),
        ("C:\\", "C:/"),
        (r"\\?\C:\a", "C:/a"),
        (r"\\?\UNC\srv\share\a", "//srv/share/a"),
        (r"\\srv\share\..\a", "//srv/share/a"),
    ],
)
def test_native_paths(native, path):
    assert paths.normalize(paths.from_windows(native)) == path


def test_a_search_ends_at_the_drive_or_share():
    assert paths.upwards("//srv/share/a/b") == ["//srv/share/a/b", "//srv/share/a", "//srv/share/"]
    assert paths.upwards("C:/a") == ["C:/a", "C:/"]
    assert (paths.relative("C:/a", "C:/b"), paths.relative("D:/a", "C:/b")) == ("../a", "D:/a")


def test_only_the_user_may_name_a_share():
    disk = DiskStore()
    disk.allow_share("//SRV/share/repo")
    assert [disk.is_barred_share(path) for path in ("//srv/share/a", "C:/a", "//srv/other/a")] == [False, False, True]


@pytest.mark.parametrize("top", ["C:/", "//srv/share/"])
@pytest.mark.parametrize("options", [(), ("--isolated",)])
def test_the_demo_gives_the_same_results(workspace, top, options):
    def results():
        report = workspace.json("--target", "all", *options)
        return [trace["status"] for trace in report["traces"]], [each["code"] for each in report["findings"]]

    workspace.copy_demo()
    expected = results()
    on_windows(workspace, top)
    assert results() == expected


@pytest.mark.parametrize(
    ("agent", "variable", "name"), [("codex", "CODEX_HOME", "AGENTS.md"), ("claude", "CLAUDE_CONFIG_DIR", "CLAUDE.md")]
)
@pytest.mark.parametrize("folder", [r"C:\ch", r"c:\CH", r"\ch", r"\\?\C:\ch"])
def test_a_variable_names_a_folder(windows, agent, variable, name, folder):
    windows.write({f"../ch/{name}": "Mine.\n"}).with_env(**{variable: folder})
    assert windows.status(agent, expect="available", contains="Mine") == "PASS"


@pytest.mark.parametrize(("key", "status"), [(r"c:\repo", "FAIL"), (r"C:\Repo", "FAIL"), (r"c:\other", "PASS")])
def test_codex_trust(windows, key, status):
    config = f"[projects.'{key}']\ntrust_level = 'untrusted'\n"
    windows.write({"AGENTS.md": "Rules.\n", "../home/.codex/config.toml": config})
    assert windows.status("codex", expect="available", contains="Rules") == status


def test_codex_has_its_managed_config_in_its_home(windows):
    windows.write({"../home/.codex/managed_config.toml": "developer_instructions = 'Managed.'\n"})
    assert windows.status("codex", expect="available", contains="Managed") == "PASS"


@pytest.mark.parametrize(("system", "key"), [(on_windows, r"c:\repo"), (on_macos, "/CASE/repo")])
def test_gemini_records(workspace, system, key):
    system(workspace).write(
        {
            "../home/.gemini/projects.json": json.dumps({"projects": {key: "slug"}}),
            "../home/.gemini/tmp/slug/.project_root": key,
            "../home/.gemini/tmp/slug/memory/MEMORY.md": "Noted.\n",
        }
    )
    assert workspace.status("gemini", expect="available", contains="Noted") == "PASS"
    workspace.write({"../home/.gemini/trustedFolders.json": json.dumps({key: "DO_NOT_TRUST"})})
    assert workspace.findings("--target", "gemini", code="agent-will-not-start")


@pytest.mark.parametrize(
    ("rule", "status"), [("//c/repo/secret.md", "PASS"), ("//**/secret.md", "PASS"), ("//d/repo/secret.md", "FAIL")]
)
def test_claude_denies_an_absolute_path(windows, rule, status):
    settings = json.dumps({"permissions": {"deny": [f"Read({rule})"]}})
    windows.write({"CLAUDE.md": "@secret.md\n", "secret.md": "Secret.\n", ".claude/settings.json": settings})
    assert windows.status("claude", expect="unavailable", contains="Secret") == status


@pytest.mark.parametrize("typed", [r"c:\repo\src\a.py", r"C:\REPO\Src\a.py", r"src\a.py"])
def test_touching_a_native_path(windows, typed):
    windows.write({"src/CLAUDE.md": "Nested.\n", "src/a.py": ""})
    assert windows.status("claude", "--touching", typed, expect="available", contains="Nested") == "PASS"


def test_touching_through_a_link_to_the_root(workspace):
    workspace.write({"src/CLAUDE.md": "Nested.\n", "src/a.py": ""}, {"../alias": "repo"})
    touching = ("--touching", "/case/alias/src/a.py")
    assert workspace.status("claude", *touching, expect="available", contains="Nested") == "PASS"


def test_piped_errors_are_utf8(tmp_path):
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-m", "ctxtest", "日本/a"], cwd=tmp_path, env=env, capture_output=True)
    assert "日本/a does not exist" in done.stderr.decode()


def test_claude_takes_a_plist_in_place_of_the_managed_files(workspace):
    on_macos(workspace).write(
        {
            "../../Library/Application Support/ClaudeCode/managed-settings.json": '{"claudeMd": "From the file."}',
            "../../Library/Managed Preferences/com.anthropic.claudecode.plist": plistlib.dumps({"claudeMd": "Policy."}),
        }
    )
    assert workspace.status("claude", expect="available", contains="Policy.") == "PASS"
    assert workspace.status("claude", expect="available", contains="From the file.") == "FAIL"
    assert workspace.status("claude", "--isolated", expect="available", contains="Policy.") == "FAIL"


@pytest.mark.parametrize(
    ("of_machine", "status"), [(None, "FAIL"), ("{}", "FAIL"), ('{"claudeMd": "Other."}', "PASS"), ("{", "UNKNOWN")]
)
def test_claude_takes_the_users_registry_key_last(windows, of_machine, status):
    def read_registry(key, name):
        return of_machine if key.startswith("HKEY_LOCAL_MACHINE/") else '{"claudeMd": "Mine."}'

    windows.host = windows.host._replace(machine=windows.host.machine._replace(read_registry=read_registry))
    assert windows.status("claude", expect="unavailable", contains="Mine.") == status
