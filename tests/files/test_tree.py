import os

import pytest

from ctxtest.files.store import DiskStore, Entry
from ctxtest.files.tree import MAX_FILE_BYTES, Tree, Unreadable


@pytest.mark.parametrize("route", ["a/up/a/f", "deep/../f", "absolute/f", "a/./b//../f", "gone/x", "dangling", "a/f/x"])
def test_links_resolve_as_the_system_resolves_them(tmp_path, route):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/f").touch()
    for name, target in {"a/up": "..", "deep": "a/b", "absolute": tmp_path / "a", "dangling": "a/none"}.items():
        (tmp_path / name).symlink_to(target)
    tree, path = Tree(DiskStore()), f"{tmp_path}/{route}"
    assert (tree.resolve(path), tree.is_file(path)) == (os.path.realpath(path), os.path.isfile(path))


def test_a_loop_is_told_from_a_dangling_link(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "dangling").symlink_to("none")
    tree = Tree(DiskStore(str(tmp_path)))
    assert (tree.entry("/loop"), tree.entry("/dangling"), tree.is_link("/dangling")) == (
        Entry.LOOP,
        Entry.MISSING,
        True,
    )


def test_only_regular_files_within_the_limit_are_read(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "big").write_text("head")
    os.truncate(tmp_path / "big", MAX_FILE_BYTES + 1)
    tree = Tree(DiskStore(str(tmp_path)))
    assert tree.read("/big", 4) == b"head"
    for path in ("/fifo", "/big"):
        with pytest.raises(Unreadable):
            tree.read(path)


def test_a_listing_shows_what_a_folder_surely_lacks(tmp_path):
    (tmp_path / "a/.Claude").mkdir(parents=True)
    tree = Tree(DiskStore(str(tmp_path)))
    assert not tree.surely_lacks("/a", ".mcp.json")
    tree.listing("/a")
    assert not tree.surely_lacks("/a", ".claude/skills")
    assert not tree.surely_lacks("/a", "../a")
    assert not tree.was_missed("/a/.gemini/.env")
    assert tree.surely_lacks("/a", ".gemini/.env")
    assert tree.was_missed("/a/.gemini/.env")


def test_a_folder_that_cannot_be_entered_lacks_nothing_surely(tmp_path):
    class ListsOnly(DiskStore):
        def entry(self, path):
            return Entry.DENIED if path.startswith("/a/") else super().entry(path)

    (tmp_path / "a").mkdir()
    tree = Tree(ListsOnly(str(tmp_path)))
    tree.listing("/a")
    assert not tree.surely_lacks("/a", "opencode.json")
