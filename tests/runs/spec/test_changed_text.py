"""Text that YAML would cut or garble is never matched, sent or run."""

import pytest

from ctxtest.errors import ContextTestError
from ctxtest.runs.spec.loading import load_spec

CASE = "version: 1\ncases:\n- id: a\n  "
AGENT = "version: 1\neval:\n  agents:\n    a:\n      "
PLACES = [
    CASE + "prompt: TEXT",
    CASE + "prompt:\n  - first\n  - TEXT",
    CASE + "prompt: p\n  setup: TEXT",
    CASE + "prompt: p\n  validate: TEXT",
    "version: 1\nchecks:\n- expect: unused\n  says: TEXT",
    "version: 1\ntriggers:\n  deploy:\n    should_not: TEXT",
    AGENT + "command:\n      - TEXT",
    AGENT + "command: [x]\n      env:\n        NOTE: TEXT",
    "id: a\nprompt: TEXT",
    "id: a\nprompts:\n- text: TEXT",
]


def load(folder, content):
    (folder / "spec.yml").write_bytes(content)
    return load_spec(str(folder / "spec.yml"), "spec.yml")


@pytest.mark.parametrize("place", PLACES)
def test_a_hash_that_would_cut_the_text_is_refused(tmp_path, place):
    with pytest.raises(ContextTestError, match="Write 'Fix issue #12 and add a test',"):
        load(tmp_path, place.replace("TEXT", "Fix issue #12 and add a test").encode())
    assert load(tmp_path, place.replace("TEXT", "Fix issue # why").encode()).warnings == ()


def test_a_hash_after_any_other_value_is_a_comment(tmp_path):
    spec = load(tmp_path, b"version: 1 #note\ncases:\n- id: a #note\n  prompt: p\n  ref: main #note\n  tags: x #note")
    assert (spec.cases[0].id, spec.cases[0].settings.ref, spec.warnings) == ("a", "main", ())


@pytest.mark.parametrize("spec", [(CASE + "prompt: секрет").encode("cp1251"), b"version: 1\ninclude: test.yml"])
def test_a_file_in_a_code_page_is_refused(tmp_path, spec):
    (tmp_path / "test.yml").write_bytes("id: a\nprompt: 秘密".encode("shift_jis"))
    with pytest.raises(ContextTestError, match=r"(spec.yml:4|test.yml:2): .* Save the file as UTF-8"):
        load(tmp_path, spec)
