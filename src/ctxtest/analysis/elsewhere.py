"""The search of `why` outside the project, in the places where people put context by mistake."""

from collections import deque
from collections.abc import Iterator, Sequence

from ctxtest.agents.kit.other_places import HasOtherPlaces, OtherPlace, standard_places
from ctxtest.contract.absence import Obstacle, skill_names
from ctxtest.contract.subjects import SkillName, Source, Subject, Text
from ctxtest.discovery.authored import authored_text
from ctxtest.discovery.folders import DEPENDENCY_FOLDERS
from ctxtest.discovery.scenarios import Scenario
from ctxtest.discovery.text import MAX_BYTES_A_FILE, find_text
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Node, Place

MAX_ENTRIES_A_PLACE = 5000
MAX_BYTES_A_PLACE = 8 * 1024 * 1024


def find_elsewhere(scenario: Scenario, subject: Subject, nodes: Sequence[Node]) -> Obstacle | None:
    """Return the first place outside the project that has the subject, or None. An isolated run has no outside."""
    project = scenario.project
    if project.is_isolated:
        return None
    places = list(standard_places(scenario.launch, scenario.agent))
    if isinstance(scenario.adapter, HasOtherPlaces):
        places += scenario.adapter.other_places(scenario.launch)
    considered = {project.tree.resolve(node.path) for node in nodes}
    for place in places:
        for path in _markdown_files(project, place):
            found = _find(project, subject, path, place)
            if found and project.tree.resolve(path) not in considered:
                return Obstacle(found, place.reason, None)
    return None


def _find(project: Project, subject: Subject, path: str, place: OtherPlace) -> Place | None:
    if isinstance(subject, Text):
        span = find_text(project, subject.needle, authored_text(project, path))
        return Place(path, span.first_line) if span else None
    if isinstance(subject, SkillName):
        is_skill = paths.name_of(path).lower() == "skill.md" or "/commands/" in path
        return Place(path) if is_skill and subject.name in skill_names(project, path) else None
    assert isinstance(subject, Source)
    return Place(path) if paths.relative(path, place.folder) == subject.pattern.text else None


def _markdown_files(project: Project, place: OtherPlace) -> Iterator[str]:
    """Yield the Markdown files of a place, the shallowest first, as far as the limits allow."""
    pending = deque(paths.normalize(paths.join(place.folder, name)) for name in place.names)
    room = MAX_BYTES_A_PLACE
    for _ in range(MAX_ENTRIES_A_PLACE):
        if not pending:
            return
        path = pending.popleft()
        if project.tree.is_folder(path):
            names = [name for name in project.inventory.listing(path) if name not in (".git", *DEPENDENCY_FOLDERS)]
            children = [paths.join(path, name) for name in names]
            pending += [child for child in children if child.endswith(".md") or project.tree.is_folder(child)]
        elif path.endswith(".md") and project.tree.is_file(path):
            try:
                size = project.tree.size(path)
            except Unreadable:
                continue
            if size <= min(room, MAX_BYTES_A_FILE):
                room -= size
                yield path
