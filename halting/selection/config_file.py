"""Reading a YAML file as text values, with the line of each key."""

from pathlib import Path
from typing import Any

import yaml

from halting.errors import HaltingError

# A config needs five levels, a few hundred values and a kilobyte or two.
MAX_DEPTH = 20
MAX_VALUES = 100_000
MAX_BYTES = 200_000

Keys = tuple[str, ...]


def read_yaml(path: Path) -> tuple[Any, dict[Keys, int]]:
    """Return a file's tree, and the line of each key by the keys that lead to it.

    Scalars stay text: YAML's own typing would turn a column named NO into False, and 1e-5 into
    text anyway.
    """
    if path.stat().st_size > MAX_BYTES:
        raise HaltingError(f"{path} has over {MAX_BYTES:,} bytes, which is the limit for a config.")
    content, tree = path.read_bytes(), _Tree(path)
    try:
        tree.check_nesting(content)
        return tree.as_text(yaml.compose(content, yaml.SafeLoader), ()), tree.lines
    except yaml.MarkedYAMLError as error:
        hint = " Indent with spaces." if "\\t" in str(error.problem) else ""
        raise tree.refusal(error.problem_mark, f"not YAML: {error.problem}.{hint}") from None
    except yaml.YAMLError:
        raise HaltingError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


class _Tree:
    def __init__(self, path: Path) -> None:
        self.lines: dict[Keys, int] = {}
        self._path, self._values = path, 0

    def refusal(self, mark: Any, cause: str) -> HaltingError:
        return HaltingError(f"{self._path}, line {mark.line + 1 if mark else 1}: {cause}")

    def check_nesting(self, content: bytes) -> None:
        """Follow the parser's events, since building the tree recurses."""
        depth = 0
        for event in yaml.parse(content, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            self._check_depth(depth, event.start_mark)

    def as_text(self, node: yaml.Node | None, keys: Keys) -> Any:
        if node is None:
            return None
        self._check_depth(len(keys), node.start_mark)  # an alias may nest further, or in itself
        self._values += 1
        if self._values > MAX_VALUES:
            raise HaltingError(
                f"{self._path}, line {self.lines.get(keys[:1], 1)}: with its aliases written out, "
                f"the config has over {MAX_VALUES:,} values, which is the limit."
            )
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.as_text(item, (*keys, str(i))) for i, item in enumerate(node.value)]
        mapping = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.refusal(key.start_mark, "a key must be a name, not a list or a mapping.")
            place = (*keys, key.value)
            if key.value in mapping:
                cause = f"{key.value!r} is already given on line {self.lines[place]}."
                raise self.refusal(key.start_mark, cause)
            self.lines[place] = key.start_mark.line + 1
            mapping[key.value] = self.as_text(value, place)
        return mapping

    def _check_depth(self, depth: int, mark: Any) -> None:
        if depth > MAX_DEPTH:
            raise self.refusal(mark, f"nested too deeply. The limit is {MAX_DEPTH} levels.")
