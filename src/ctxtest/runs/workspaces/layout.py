"""A tree as a value: what is at each route. Variants are made here, where no link can be written through."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ctxtest.files.git import TreeRow

FILE, PROGRAM, LINK, SUBMODULE = "100644", "100755", "120000", "160000"


class Snapshot(NamedTuple):
    """A file or a link, as it was on the disk when the inputs were pinned."""

    mode: str
    content: bytes


Layout = Mapping[str, TreeRow | Snapshot]


def folders_above(route: str) -> Iterator[str]:
    while route := route.rpartition("/")[0]:
        yield route


def is_under(route: str, tops: Collection[str]) -> bool:
    return route in tops or any(folder in tops for folder in folders_above(route))


def under(routes: Iterable[str], tops: Collection[str]) -> set[str]:
    return {route for route in routes if is_under(route, tops)} if tops else set()


def without(layout: Layout, routes: Collection[str]) -> Layout:
    return {route: item for route, item in layout.items() if route not in routes}


def overlaid(layout: Layout, overlay: Layout) -> Layout:
    """A file or a link gives way to a folder of the same name, and a folder to a file."""
    in_the_way = {folder for route in overlay for folder in folders_above(route)} | under(layout, overlay)
    return {**without(layout, in_the_way), **overlay}


def is_safe(route: str) -> bool:
    return {"", ".", "..", ".git"}.isdisjoint(route.lower().split("/"))
