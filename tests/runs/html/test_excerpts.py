import tracemalloc

from ctxtest.runs.html import excerpts
from ctxtest.runs.html.excerpts import Piece, read_excerpts
from ctxtest.runs.secrets import Masker, Secret

NO_SECRETS = Masker(())


def excerpt_of(path, content):
    path.write_bytes(content)
    return read_excerpts([str(path)], NO_SECRETS).by_path[str(path)]


def test_a_long_log_keeps_whole_lines_of_both_ends(tmp_path):
    content = "".join(f"line {number}\n" for number in range(50_000))
    found = excerpt_of(tmp_path / "stdout.log", content.encode())
    head, tail = found.head[0].text, found.tail[0].text
    assert content.startswith(head) and head.endswith("\n")
    assert content.endswith("\n" + tail)
    assert len(head) + found.left_out + len(tail) == len(content)


def test_a_flood_with_no_line_end_is_not_loaded(tmp_path):
    path = tmp_path / "stdout.log"
    with path.open("wb") as file:
        file.write(b"x" * 100_000)
        file.seek(200_000_000)
        file.write(b"y" * 100_000)
    tracemalloc.start()
    found = read_excerpts([str(path)], NO_SECRETS).by_path[str(path)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.head[0].text, found.tail[0].text) == ("x" * 32_000, "y" * 32_000)
    assert peak < 2_000_000


def test_small_files_stay_whole_beside_large_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(excerpts, "MAX_TOTAL_BYTES", 2_100)
    monkeypatch.setattr(excerpts, "_MARKUP_OF_A_LINE", 0)
    for name, size in (("a", 100), ("b", 5_000), ("c", 9_000)):
        (tmp_path / name).write_text("x" * size)
    found = read_excerpts([str(tmp_path / name) for name in "abc"], NO_SECRETS)
    assert [each.left_out for each in found.by_path.values()] == [0, 4_000, 8_000]


def test_control_codes_and_bad_bytes_are_spelled_out(tmp_path):
    assert excerpt_of(tmp_path / "a.log", b"\x1b\xff\0\n").head == (Piece("", "\\x1b\\xff\\x00\n"),)


def test_colour_codes_go_and_reveal_no_secret(tmp_path):
    (path := tmp_path / "a.log").write_bytes(b'\x1b[1;31mQRSTU\x1b[0mVWXYZ "\\u001b[32mok"')
    assert read_excerpts([str(path)], Masker([Secret("QRSTUVWXYZ")])).by_path[str(path)].head[0].text == '*** "ok"'


def test_a_removed_sql_comment_is_no_file_header(tmp_path):
    header = "diff --git a/q b/q\n--- a/q\n+++ b/q\n"
    found = excerpt_of(tmp_path / "patch.diff", f"{header}@@ -1 +1 @@\n--- old\n+new\n same\n".encode())
    assert found.head == (
        ("header", header),
        ("hunk", "@@ -1 +1 @@\n"),
        ("removed", "--- old\n"),
        ("added", "+new\n"),
        ("", " same\n"),
    )


def test_a_file_that_cannot_be_read_says_why(tmp_path):
    path = str(tmp_path / "gone.log")
    assert read_excerpts([path], NO_SECRETS).by_path[path].problem == "No such file or directory"


def test_a_secret_that_lies_across_a_cut_is_masked(tmp_path):
    secret, path = "QRSTUVWXYZ", tmp_path / "stdout.log"
    path.write_text("x" * 31_995 + secret + "x" * 50_000 + secret + "x" * 31_995)
    found = read_excerpts([str(path)], Masker([Secret(secret)])).by_path[str(path)]
    assert set(found.head[0].text + found.tail[0].text) <= {"x", "*"}
