"""`fix` on configs: limits, syntax, and keys in the wrong place."""

import pytest

LONG = "Keep it small.\n" * 2300
CODEX_CONFIG = ".codex/config.toml"
TRUSTED = "version: 1\nassume: {trust: true}\n"


def fix(workspace, target, *arguments):
    return workspace.json("fix", f"--target={target}", *arguments)


def read(workspace, name):
    return (workspace.repo / name).read_bytes().decode()


def test_one_limit_covers_every_start_folder_and_says_that_it_needs_trust(workspace):
    workspace.write({"AGENTS.md": LONG, "a/AGENTS.md": "Short.\n", "b/AGENTS.md": "Name it well.\n" * 3000})
    report = fix(workspace, "codex")
    assert read(workspace, CODEX_CONFIG) == "project_doc_max_bytes = 98304\n"
    assert len(report["fixes"]) == 1
    assert "trusted" in str(report["fixes"])
    assert fix(workspace, "codex")["fixes"] == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("project_doc_max_bytes = 1_000  # ours\n", "project_doc_max_bytes = 65536  # ours\n"),
        ('\ufeffmodel = "x"\r\n', '\ufeffmodel = "x"\r\nproject_doc_max_bytes = 65536\r\n'),
        ("# ours\n[features]\nhooks = false\n", "project_doc_max_bytes = 65536\n\n# ours\n[features]\nhooks = false\n"),
    ],
)
def test_the_rest_of_a_toml_file_stays(workspace, before, after):
    workspace.write({"AGENTS.md": LONG, CODEX_CONFIG: before.encode()})
    fix(workspace, "codex")
    assert read(workspace, CODEX_CONFIG) == after


def test_the_limit_is_raised_in_the_layer_that_sets_it(workspace):
    workspace.write({"api/AGENTS.md": "Be brief.\n" * 20, f"api/{CODEX_CONFIG}": "project_doc_max_bytes = 100\n"})
    fix(workspace, "codex")
    assert read(workspace, f"api/{CODEX_CONFIG}") == "project_doc_max_bytes = 32768\n"
    assert not (workspace.repo / CODEX_CONFIG).exists()


def test_a_link_that_passes_the_limit_raises_it_too(workspace):
    workspace.write({"AGENTS.md": "Be brief.\n", "api/CLAUDE.md": LONG, ".context-tests.yml": TRUSTED})
    fix(workspace, "codex")
    assert (workspace.repo / "api/AGENTS.md").is_symlink()
    assert read(workspace, CODEX_CONFIG) == "project_doc_max_bytes = 65536\n"
