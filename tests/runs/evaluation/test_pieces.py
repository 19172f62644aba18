from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from ctxtest.runs.evaluation.launcher import neutral
from ctxtest.runs.evaluation.matrix import Matrix, list_slots, share_of
from ctxtest.runs.records import CaseRecord, Manifest, Slot
from ctxtest.runs.run_folder import slot_folder
from ctxtest.runs.spec.model import Case


def test_git_is_cut_loose_from_the_project_but_keeps_its_way_out(tmp_path):
    kept = {"GIT_SSH_COMMAND": "ssh", "PATH": f"{tmp_path}/.venv/bin", "HOME": str(tmp_path)}
    dropped = {"GIT_DIR": ".git", "GIT_INDEX_FILE": "i", "GIT_CONFIG_COUNT": "1", "PROJECT": f"{tmp_path}/"}
    assert neutral(kept | dropped, str(tmp_path)) == kept


@given(st.integers(1, 4), st.integers(1, 4), st.integers(1, 9))
def test_shards_are_exactly_the_matrix_and_keep_variants_together(cases, trials, total):
    matrix = Matrix(
        {str(n): Case(str(n), ("x",)) for n in range(cases)}, dict.fromkeys("ab"), dict.fromkeys("xyz"), trials
    )
    slots = list_slots(matrix, {})
    shares = [share_of(slots, f"{index + 1}/{total}") for index in range(total)]
    assert len(set(slots)) == cases * trials * 6
    assert sorted(slot for share in shares for slot in share) == sorted(slots)
    assert all(replace(slot, variant=name) in share for share in shares for slot in share for name in "xyz")
    assert max(map(len, shares)) - min(map(len, shares)) <= 3


def test_every_name_gets_a_folder_of_its_own():
    names = ["a b", "a/b", "a-b", "A-B", "..", "é", "ü", "x" * 300]
    manifest = Manifest("", 1, tuple(CaseRecord(name, *[None] * 8) for name in names), (), (), ())
    folders = {slot_folder(Slot(name, "bot", "v", 1), manifest).lower() for name in names}
    assert len(folders) == len(names)
    assert all(folder.count("/") == 4 and ".." not in folder and len(folder) < 100 for folder in folders)
