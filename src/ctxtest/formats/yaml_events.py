"""ruamel.yaml's stream of events, from which each reader builds values by its own rules. Import it late."""

from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.reader import Reader
from ruamel.yaml.scanner import Scanner, ScannerError


class TooDeep(ScannerError):
    pass


class _LenientReader(Reader):
    def check_printable(self, data: Any) -> None:
        pass


def yaml_events(text: str, most_levels: int, *, control_characters: bool = False) -> Iterator[Any]:
    """Yield the events of `text`. Raises YAMLError, and TooDeep for brackets that nest deeper than `most_levels`."""

    class BoundedScanner(Scanner):
        # It looks up to 1,024 brackets ahead before the first event, in quadratic time, so the reader cannot stop it.
        def fetch_flow_collection_start(self, TokenClass: Any, to_push: str) -> None:
            if self.flow_level > most_levels:
                raise TooDeep(problem=f"it nests more than {most_levels} levels", problem_mark=self.reader.get_mark())
            super().fetch_flow_collection_start(TokenClass, to_push)

    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner = BoundedScanner
    if control_characters:
        yaml.Reader = _LenientReader
    yield from yaml.parse(text)
