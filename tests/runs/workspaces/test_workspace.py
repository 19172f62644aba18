import subprocess
from pathlib import Path

from ctxtest.runs.records import DiffStat


def shell(workspace, script):
    return subprocess.run(["sh", "-ec", script], cwd=workspace.path, capture_output=True, text=True, check=True).stdout


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_a_workspace_reveals_nothing_and_touches_nothing(project):
    source = project.source
    source.write({"app.py": "first", "AGENTS.md": "SECRET", "v.md": "SECRET", 'odd "\\\n.txt': ""}).commit()
    source.write({"app.py": "SECRET", "tmp/.keep": ""}).commit()
    git_dir = source.repo / ".git"
    before = stamps(git_dir)
    source.with_env(TMPDIR=str(source.repo / "tmp"), GIT_DIR=str(git_dir), GIT_INDEX_FILE=str(git_dir / "index"))
    factory = project.open("{variants: {SECRET: {remove: [AGENTS.md]}, b: {copy: {AGENTS.md: v.md}}}}", ref="HEAD~")
    factory.create("HEAD~", "b")
    made = factory.create("HEAD~", "SECRET")
    assert project.files(made) == {"app.py": "first", 'odd "\\\n.txt': ""}
    assert not Path(made.path).is_relative_to(source.repo)
    assert shell(made, "git rev-list --all --count; git remote; git status --short; git fsck") == "1\n"
    objects = shell(made, "git cat-file --batch-all-objects --batch | tr -cd '[:print:]'")
    seen = made.path + objects + shell(made, "find .git; cat .git/config")
    assert "first" in objects
    assert not [word for word in ("SECRET", "AGENTS.md", "alternates", "test@", str(source.repo)) if word in seen]
    assert stamps(git_dir) == before


def test_the_patch_has_all_since_the_mark_and_applies(project, tmp_path):
    project.source.write({"a.txt": "a\n", "b.txt": "b\n", "c": "c\n", ".gitignore": "*.log\n"}).commit()
    factory, setup = project.open(), "echo ready > setup.txt; echo A > a.txt"
    made, other = factory.create("HEAD", "current"), factory.create("HEAD", "current")
    shell(made, setup)
    made.mark()
    shell(made, "echo Z > a.txt; rm b.txt c; mkdir c; echo d > c/d; echo f > f.log; git add -f .; git commit -qm x")
    shell(made, r"printf '\0\1' > image; echo x > noise.log; git init -q inner; echo i > inner/i; mkfifo pipe")
    assert made.write_patch(str(tmp_path / "patch")) == DiffStat(files=7, added=4, removed=3)
    shell(other, f"{setup}; git apply {tmp_path}/patch")
    assert project.files(other) | {"noise.log": "x\n"} == project.files(made)


def test_a_run_that_wrecks_git_still_has_its_patch_and_spoils_no_other(project, tmp_path):
    project.source.write({"a.txt": "a\n"}).commit()
    factory, patch = project.open(), str(tmp_path / "patch")
    made = factory.create("HEAD", "current")
    shell(made, f"git config filter.x.clean 'touch {tmp_path}/ran'; echo '* filter=x' > .gitattributes")
    shell(made, 'for f in .git/objects/pack/*; do chmod u+w "$f"; echo junk > "$f"; done; echo b > a.txt')
    assert made.write_patch(patch) == DiffStat(2, 2, 1)
    shell(made, "rm -rf .git")
    assert made.write_patch(patch) == DiffStat(2, 2, 1)
    shell(made, f"rm -rf {made.path}")
    assert made.write_patch(patch) == DiffStat(1, 0, 1)
    assert not (tmp_path / "ran").exists()
    assert shell(factory.create("HEAD", "current"), "git show HEAD:a.txt") == "a\n"


def test_a_kept_workspace_outlives_the_run(project, tmp_path):
    project.source.write({"api/a.txt": "a"}).commit()
    made = project.open(start="api").create("HEAD", "current")
    assert made.cwd == f"{made.path}/api"
    assert made.write_patch(str(tmp_path / "patch")) == DiffStat(0, 0, 0)
    made.keep_at(str(tmp_path / "kept/here"))
    assert (tmp_path / "kept/here/api/a.txt").read_text() == "a"
    assert not Path(made.output_dir).exists()
