"""The command on Windows' own Python, under Wine. `make platforms` names this file.

Wine has no links, and there is no Git here, so neither is tried.
"""

import itertools
import json
import shutil

import pytest

from tests.platforms.wine import Wine, install_python, what_is_missing
from tests.support.cases import FIXTURES

_numbers = itertools.count()


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    missing = what_is_missing()
    if missing:
        pytest.skip(missing)
    wine = Wine(tmp_path_factory.mktemp("wine"), install_python())
    try:
        wine.start()
        yield wine
    finally:
        wine.stop()


class Repository:
    """C:\\CaseN\\repo, with the home C:\\CaseN\\home."""

    def __init__(self, wine):
        self._wine = wine
        self.name = f"Case{next(_numbers)}"
        self.folder = wine.drive / self.name / "repo"
        self.native = rf"C:\{self.name}\repo"
        self.write({".git/HEAD": "ref: refs/heads/main\n", "../home/.keep": ""})

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text, encoding="utf-8")
        return self

    def run(self, *arguments, start=None, env=None):
        done = self._wine.run(start or self.native, *arguments, "--home", rf"C:\{self.name}\home", env=env)
        assert done.returncode in (0, 1), done.stderr.decode()
        assert done.stdout, done.stderr.decode()
        return done.stdout.decode()

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--format", "json", **options))

    def status(self, agent, text, *arguments, **options):
        """PASS if `text` arrives."""
        return self.json("why", text, "--target", agent, *arguments, **options)["targets"][0]["status"]


@pytest.fixture
def repo(wine):
    return Repository(wine)


@pytest.mark.parametrize("top", ["C:", "c:", r"\\srv\share"])
def test_the_demo_gives_the_results_of_linux(repo, workspace, top):
    def results(report):
        traces = [(trace["assertionId"], trace["target"], trace["cwd"], trace["status"]) for trace in report["traces"]]
        return traces, [(finding["code"], finding["path"]) for finding in report["findings"]]

    shutil.copytree(FIXTURES / "demo", repo.folder, dirs_exist_ok=True)
    on_windows = repo.json("--target", "all", start=rf"{top}\{repo.name}\repo")
    assert results(on_windows) == results(workspace.copy_demo().json("--target", "all"))


def test_a_share_is_opened_only_if_the_user_names_it(repo):
    repo.write({"CLAUDE.md": f"@//srv/share/{repo.name}/repo/more.md\n", "more.md": "More.\n"})
    assert repo.status("claude", "More.") == "UNKNOWN"
    assert repo.json(rf"\\srv\share\{repo.name}\repo")["projectRoot"] == f"//srv/share/{repo.name}/repo"


@pytest.mark.parametrize(
    ("agent", "variable", "name"), [("codex", "CODEX_HOME", "AGENTS.md"), ("claude", "CLAUDE_CONFIG_DIR", "CLAUDE.md")]
)
def test_a_variable_names_a_folder(repo, agent, variable, name):
    repo.write({f"../ch/{name}": "Mine.\n"})
    assert repo.status(agent, "Mine.", env={variable: rf"C:\{repo.name}\ch"}) == "PASS"


def test_codex_trust(repo):
    config = f"[projects.'{repo.native.lower()}']\ntrust_level = 'untrusted'\n"
    repo.write({"AGENTS.md": "Rules.\n", "../home/.codex/config.toml": config})
    assert repo.status("codex", "Rules.") == "FAIL"


def test_gemini_trust(repo):
    trust = json.dumps({repo.native.lower(): "DO_NOT_TRUST"})
    repo.write({"GEMINI.md": "Rules.\n", "../home/.gemini/trustedFolders.json": trust})
    assert repo.status("gemini", "Rules.") == "FAIL"


def test_claude_denies_an_absolute_path(repo):
    settings = json.dumps({"permissions": {"deny": [f"Read(//c/{repo.name}/repo/secret.md)"]}})
    repo.write({"CLAUDE.md": "@secret.md\n", "secret.md": "Secret.\n", ".claude/settings.json": settings})
    assert repo.status("claude", "Secret.") == "FAIL"


def test_claude_takes_managed_settings_from_the_registry(repo, wine):
    key = r"winreg.HKEY_CURRENT_USER, r'SOFTWARE\Policies\ClaudeCode'"
    settings = json.dumps({"claudeMdExcludes": ["**/CLAUDE.md"]})
    repo.write({"CLAUDE.md": "Rules.\n"})
    wine.python("-c", f"import winreg; winreg.SetValueEx(winreg.CreateKey({key}), 'Settings', 0, 1, {settings!r})")
    try:
        assert repo.status("claude", "Rules.") == "FAIL"
    finally:
        wine.python("-c", f"import winreg; winreg.DeleteKey({key})")


def test_touching_a_native_path(repo):
    repo.write({"src/CLAUDE.md": "Nested.\n", "src/a.py": ""})
    assert repo.status("claude", "Nested.", "--touching", rf"{repo.native.lower()}\src\a.py") == "PASS"


def test_a_guard_fails_on_the_name_that_is_on_the_disk(repo):
    contract = {"version": 1, "assertions": [{"id": "guard", "expect": "unavailable", "source": "agents.md"}]}
    repo.write({"agents.md": "Rules.\n", ".context-tests.yml": json.dumps(contract)})
    report = repo.json("--target", "codex")
    assert [trace["status"] for trace in report["traces"]] == ["FAIL"]
    assert [(each["code"], each["path"]) for each in report["findings"]] == [("misplaced-file", "agents.md")]


def test_piped_output_is_utf8(repo):
    repo.write({"CLAUDE.md": "@./日本.md\n", "日本.md": "Rules.\n"})
    assert "日本.md · sent" in repo.run("--target", "claude")


def test_fix_without_links(repo):
    repo.write({"AGENTS.md": "Rules.\n"})
    targets = ("--target", "codex", "--target", "gemini")
    assert repo.json("fix", "--no-links", *targets)["applied"]
    assert not any(path.is_symlink() for path in repo.folder.rglob("*"))
    assert repo.status("gemini", "Rules.") == "PASS"


def test_fix_renames_in_case_alone(repo):
    repo.write({"agents.md": "Rules.\n"}).run("fix", "--no-links", "--target", "codex")
    assert sorted(path.name for path in repo.folder.iterdir()) == [".git", "AGENTS.md"]
