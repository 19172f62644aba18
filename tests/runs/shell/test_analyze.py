"""What shell lines read and write. In the tables, `?` marks a use that is not certain."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxtest.runs.shell import analyze

CWD = "/home/me/repo"


def spelled(uses):
    return " ".join(use.path.removeprefix(f"{CWD}/") + "?" * (not use.is_certain) for use in uses)


@pytest.mark.parametrize(
    ("line", "reads", "writes"),
    [
        ("cat a 'b c' ../d", "a b c /home/me/d", ""),
        ("head -n 5 a; tail -c5 b\nnl -ba c | sed -n '1,9p'", "a b c", ""),
        ("sed -n -e 1p a", "a", ""),
        ("sed -i '' s/a/b/ a; sed -Ei.bak s/a/b/ b; perl -pi -e s/a/b/ c", "", "a b c"),
        ("cd src && cat a | tee -a b > c 2>&1", "src/a", "src/c src/b"),
        ("(cd src; cat a); cat b", "src/a b", ""),
        ("cd src; cd -; cat a", "a", ""),
        ("make >/dev/null 2>&1 >&2 2>&-", "", ""),
        ('wc -l < a; echo $(<b) `cat c` "$(cat d)"', "a b c d", ""),
        ("cat 2>/dev/null a b", "a b", ""),
        ("> a", "", "a"),
        (r"cat $'caf\u00e9.md' $'\xc3\xa9\U1F600' $'\101\'\q\e' $'b\0c'", "café.md é😀 A'\\q\x1b b", ""),
        ("grep -A 2 KEY .env src; rg -g '*.py' -e a.b c.md .; grep -l x d.md; diff e f", ".env? c.md? e? f?", ""),
        ("npx prettier --write .", "", "*?"),
        ("ruff format", "", "*?"),
        ("ruff format --check; ruff check; echo --fix", "", ""),
        ("cat <<'E' > a && cat b\nrm c\n$(cat d)\nE\ncat e", "b e", "a"),
        ("cat <<E | tee a\n$(cat b)\nE", "b", "a"),
        ("bash <<'E'\nrm a\nE", "", "a"),
        ("apply_patch <<'E'\n*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch\nE", "", "a b"),
        ('D=docs; export E=x; cat "$D/a" ${E}/b $F/c', "docs/a x/b */c", ""),
        ("cat ~/a $HOME/b $PWD/c d{1,2}", "/home/me/a /home/me/b c d1 d2", ""),
        ('for f in a b/*.md; do cat "$f"; done > c', "a b/*.md", "c"),
        ("sudo -u x env A=1 timeout 5 bash -c 'cat a'", "a", ""),
        ("ls | xargs -n1 cat", "*?", ""),
        ("find docs -name '*.md' -exec cat {} \\;", "docs/*.md?", ""),
        ("find src -delete", "", "src/*?"),
        ("rm -rf src a.txt; touch -d now b", "", "src a.txt src/*? b"),
        ("cp a.md b.md; cp a.md c/; cp a.md d; mv e.md f.md", "", "b.md c/a.md d d/a.md? f.md e.md"),
        ("git -C src rm a.py", "", "src/a.py"),
        ("cat a || cat b && cat c", "a? b? c", ""),
        ("[ -f a ] && cat a; if true; then cat b; fi; cat c & ! cat d", "a? b? c? d?", ""),
        ("echo 'cat a > b' # rm c", "", ""),
        ("a | b | c\ncat x > y", "x", "y"),
        ("a | b | c # d\nrm x 2>&1\na | b | c\ncat y \\\n z > w", "y z", "x w"),
        ("a | b | c\ncat > y <<E\nrm z\nE", "", "y"),
        ("$RUN a", "*?", "*?"),
        ("cat a 2>/dev/null; cat b 2> /dev/null | head; cat c >/dev/null; cat d 2>/dev/null && ls", "a? b? c? d", ""),
        ("python3 -c \"print(open('.env').read())\"", ".env?", ""),
        ("python - <<'E'\nPath('a.py').write_text('')\nE", "", "*?"),
        ("node -e 'fs.writeFileSync(f, x)'", "", "*?"),
        ("python -m pytest a.py; python -c 'print(1.5)'", "", ""),
        ("source a; jq .x b; cut -d= -f2 c; ls | jq .", "a? b? c?", ""),
        ("git checkout main; git checkout -b v1.2; git checkout a.py; wget -O b u; rsync c d/", "", "a.py? b d/c"),
    ],
)
def test_a_line_that_succeeded(line, reads, writes):
    effects = analyze(line, CWD, succeeded=True)
    assert (spelled(effects.reads), spelled(effects.writes)) == (reads, writes)


@pytest.mark.parametrize(
    ("line", "reads"), [("cat a", "a"), ("cd b && cat a", "b/a"), ("cat a b", "a? b?"), ("cat a; make", "a?")]
)
def test_a_failure_is_blamed_on_a_read_only_when_it_is_alone(line, reads):
    assert spelled(analyze(line, CWD, succeeded=False).reads) == reads


@pytest.mark.parametrize("line", ["cat 'a", "if cat a", "$(" * 2000 + "a" + ")" * 2000, "x" * 600_000], ids=len)
def test_a_line_that_cannot_be_followed_may_have_done_anything(line):
    effects = analyze(line, CWD, succeeded=True)
    assert ("*", True, False) in effects.reads
    assert ("*", True, False) in effects.writes
    assert not effects.is_read_only


@pytest.mark.parametrize("script", [["/bin/bash", "-lc", "A=1 ls && git push"], "/bin/zsh -lc 'A=1 ls && git push'"])
def test_commands_are_the_unwrapped_line_and_its_parts(script):
    assert analyze(script, CWD, succeeded=True).commands == ("A=1 ls && git push", "ls", "git push")


def test_a_command_is_listed_beside_its_substitutions():
    assert analyze("rm $(ls)", CWD, succeeded=True).commands == ("rm $(ls)", "ls", "rm $(ls)")


def test_paths_stay_relative_without_a_folder():
    assert spelled(analyze("cat a; cd b; cat c", None, succeeded=True).reads) == "a b/c"


def test_reading_a_skill_file_uses_the_skill():
    assert analyze("cd s/release && cat SKILL.md ../*/SKILL.md", CWD, succeeded=True).skills == ("release",)


@pytest.mark.parametrize(
    ("line", "classes"),
    [("cat a", "read"), ("rg x a | head", "search"), ("sed -i s/a/b/ c", "write edit"), ("make 2>&1", "")],
)
def test_classes(line, classes):
    assert analyze(line, CWD, succeeded=True).classes == {"shell", *classes.split()}


@pytest.mark.parametrize(
    "line",
    ["git status && git -C a log -3 | head", "git branch -a", "sed -n '1,5p;9p' a", "find . -exec wc {} +", "ls 2>&1"],
)
def test_read_only(line):
    assert analyze(line, CWD, succeeded=True).is_read_only


@pytest.mark.parametrize(
    "line",
    ["git branch x", "git diff --output=a", "find -delete", "sed 'w a' b", "ls > a", "echo $(make)", "sort -o a", "x"],
)
def test_not_read_only(line):
    assert not analyze(line, CWD, succeeded=True).is_read_only


WORDS = "cat cp mv git sed find xargs cd a -i -name -exec for in do done A= $A $'\\x' <<E E <<< {a,b}"


@settings(max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from([*WORDS.split(), *"\n;|&<>()'\"`~\ud800", "&&", "$(", "''"]), max_size=9))
def test_any_line_gets_an_answer(pieces):
    assert "shell" in analyze(" ".join(pieces), CWD, succeeded=True).classes
