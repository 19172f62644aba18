"""The outputs that a generator's layout shows, for the `generated` key of a first contract and in its absence."""

from ctxtest.agents import AGENTS
from ctxtest.contract.outputs import untracked_files
from ctxtest.contract.patterns import PathPattern, parse_pattern
from ctxtest.discovery.folders import folders_that_may_hold, is_swept, walk_whole
from ctxtest.discovery.generated import Setup, header_of, provenance, setup_above, text_of
from ctxtest.discovery.generators import GENERATORS, RULER, Output
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.results.init import Generated


def propose_generated(project: Project) -> Generated | None:
    """Return the outputs of the generators that a project on the disk shows, or None if it shows none."""
    marks = tuple(name for generator in GENERATORS for name in (generator.folder, generator.config))
    folders = (folder for folder in folders_that_may_hold(project, marks) if is_swept(project, folder))
    setups = list(dict.fromkeys(filter(None, (setup_above(project, folder) for folder in folders))))
    outputs = [path for setup in setups for path in _outputs_of(project, setup)]
    names = {paths.name_of(name) for agent in AGENTS.values() for name in agent.context_names}
    for path in sorted(untracked_files(project)):
        if (
            paths.name_of(path) in names
            and is_swept(project, paths.parent(path))
            and project.inventory.is_ignored(path)
        ):
            origin = provenance(project, path)
            if header_of(project, path) is not None or (origin and origin.generator):
                outputs.append(path)
    if not setups and not outputs:
        return None
    patterns = tuple(dict.fromkeys(f"/{paths.relative(path, project.root)}" for path in outputs))
    return Generated(patterns, setups[0].generator.command if setups else "your generator")


@cached
def undeclared_outputs(project: Project) -> list[PathPattern]:
    """Return what a generator at the root writes, where the project lacks it and no contract has `generated`."""
    setup = setup_above(project, project.root)
    if setup is None or project.outputs.patterns:
        return []
    disk = project.origin
    missing = [path for path in _outputs_of(disk, setup) if not project.tree.is_present(path)]
    return [parse_pattern(f"/{paths.relative(path, project.root)}", 0) for path in missing]


def _outputs_of(project: Project, setup: Setup) -> list[str]:
    """Return the outputs that are there. Before the first run, also those that Git ignores and that are to come."""
    present, to_come = [], []
    has_run = False
    for output in setup.generator.outputs:
        path = paths.join(setup.folder, output.path)
        is_ignored = project.inventory.is_ignored(paths.join(path, "x.md") if output.is_folder else path)
        files = _generated_files(project, path)
        has_untracked_file = not all(map(project.inventory.is_tracked, files))
        has_run = has_run or (is_ignored and has_untracked_file)
        if files:
            # Where Git tracks all that an ignored folder holds, nothing there would show that the generator has run.
            if has_untracked_file or not is_ignored:
                present.append(path)
        elif is_ignored and _is_turned_on(project, setup, output):
            to_come.append(path)
    return present if has_run else present + to_come


def _generated_files(project: Project, path: str) -> list[str]:
    files = [path]
    if project.tree.is_folder(path):
        folders = walk_whole(project, path)
        files = [paths.join(folder, name) for folder in folders for name in project.inventory.listing(folder)]
    return [file for file in files if project.tree.is_file(file) and provenance(project, file)]


def _is_turned_on(project: Project, setup: Setup, output: Output) -> bool:
    if not project.tree.is_folder(paths.normalize(paths.join(setup.sources, output.source))):
        return False
    if setup.generator is RULER:  # It has Git ignore exactly what it writes.
        return True
    config = text_of(project, paths.join(setup.folder, setup.generator.config))
    if '"targets"' not in config:
        return bool(output.targets) and not output.is_folder
    if '"features"' in config and '"*"' not in config and f'"{output.source}"' not in config:
        return False
    return any(f'"{target}"' in config for target in output.targets)
