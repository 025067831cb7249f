"""An experiment's config: finding it, reading it, and checking each key."""

import json
import re
from dataclasses import fields
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_serializer,
    field_validator,
)

from halting.datasets import ReadOptions
from halting.datasets.load import SYNTHETIC, is_built_in
from halting.errors import HaltingError, suggest
from halting.io.tables import find_names
from halting.kernels.catalog import KERNELS, PAPER_KERNELS, Setting, expand_grid, find_kernel
from halting.parameters import flag
from halting.selection.choice import PAPER_COSTS
from halting.selection.metrics import MetricName
from halting.selection.precomputed import Precomputed
from halting.svm.options import Solver

COST_RANGE = (1e-30, 1e30)
MAX_LISTED = 1000  # values of C, or numbers of added edges
# The eigendecomposition of this many landmarks takes about an hour and 10 GB.
MAX_LANDMARKS = 20_000
RANDOM, SCAFFOLD = "random", "scaffold"
_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds the configs inside the package; an editable install has them beside it.
_SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"

Edition = Literal["paper", "tu"]
MethodChoice = Literal["auto", "gram", "features", "landmarks"]
_CHOICES = {
    "solver": get_args(Solver),
    "edition": get_args(Edition),
    "metric": get_args(MetricName),
    "method": get_args(MethodChoice),
}
# The keys that take several forms, of which a validation error names only the first.
_FORMS = {
    "dataset": "a name, a path, or a list of them",
    "normalize": "true, false or [true, false]",
    "class_weight": "balanced, none, or a positive factor for some classes, such as {active: 10}",
    "splits": "random, scaffold, a JSON file of folds, {folds: COLUMN} or {groups: COLUMN}",
    "class_column": "a column's name, or a list of them",
    "target_column": "a column's name, or a list of them",
    "descriptors": "the names of different columns, such as temperature,pH",
    "descriptor_weight": "a positive number, or a list of them",
}


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


_Listed = BeforeValidator(_as_list)
_Cost = Annotated[float, Field(ge=COST_RANGE[0], le=COST_RANGE[1])]
_Column = Annotated[dict[Literal["folds", "groups"], str], Field(min_length=1, max_length=1)]
_Mean = Annotated[float, Field(ge=0, allow_inf_nan=False)]
# A config needs five levels, a few hundred values and a kilobyte or two.
MAX_DEPTH = 20
MAX_VALUES = 100_000
MAX_BYTES = 200_000

Keys = tuple[str, ...]


class Point(NamedTuple):
    """One matrix to try, and the name of the row whose grid it belongs to."""

    name: str
    setting: Setting
    normalize: bool
    weight: float | None = None  # of the descriptors, if there are any


class Source(NamedTuple):
    """Which dataset to read, and how."""

    dataset: str
    edition: str | None
    options: ReadOptions
    used: tuple[str, ...]


class Config(BaseModel):
    """One experiment. On the paper's datasets, every default is the paper's protocol."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    dataset: str | Annotated[tuple[str, ...], Field(min_length=1)]
    edition: Edition | None = None
    read_options: ReadOptions = ReadOptions()
    kernels: dict[str, dict[str, Any]] = Field(
        default={name: {} for name in PAPER_KERNELS}, min_length=1
    )
    C: Annotated[tuple[_Cost, ...], _Listed] = Field(
        default=PAPER_COSTS, min_length=1, max_length=MAX_LISTED
    )
    outer_folds: int = Field(default=10, ge=2)
    inner_folds: int = Field(default=10, ge=2)
    repetitions: int = Field(default=10, ge=1, le=1000)
    seed: int = Field(default=0, ge=0)
    normalize: bool | Annotated[tuple[bool, ...], Field(min_length=1)] = False
    descriptors: tuple[str, ...] = ()
    descriptor_weight: Annotated[tuple[_Cost, ...], _Listed] = Field(
        default=(0.01, 1.0, 100.0), min_length=1, max_length=MAX_LISTED
    )
    metric: MetricName | None = None
    class_weight: Literal["balanced"] | dict[str, _Cost] | None = None
    positive: str | None = None
    splits: str | _Column | None = None
    predictions: bool = False
    method: MethodChoice = "auto"
    landmarks: int = Field(default=1000, ge=1, le=MAX_LANDMARKS)
    solver: Solver = "auto"
    added_edges: Annotated[tuple[_Mean, ...], _Listed] = Field(default=(), max_length=MAX_LISTED)
    replace_edges: bool = False
    renumber_vertices: bool = False
    orient_edges: bool = False
    redraw_edges: bool = False
    pair_survey: bool = False

    @field_validator("C", "added_edges", "descriptor_weight")
    @classmethod
    def _rising(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(values)))

    @field_validator("kernels", mode="before")
    @classmethod
    def _default_grids(cls, kernels: Any) -> Any:
        if isinstance(kernels, dict):
            return {name: params or {} for name, params in kernels.items()}
        names = [kernels] if isinstance(kernels, str) else kernels
        plain = isinstance(names, list) and all(isinstance(name, str) for name in names)
        return {name: {} for name in names} if plain else kernels

    @field_validator("normalize")
    @classmethod
    def _distinct(cls, values: bool | tuple[bool, ...]) -> bool | tuple[bool, ...]:
        distinct = tuple(dict.fromkeys(values)) if isinstance(values, tuple) else (values,)
        return distinct if len(distinct) > 1 else distinct[0]

    @field_validator("descriptors", mode="before")
    @classmethod
    def _names_as_flag(cls, value: Any) -> Any:
        """Read ``temperature,pH``. A comma in brackets is part of a name."""
        if not isinstance(value, str):
            return value
        return [name.strip() for name in re.split(r",(?![^(\[]*[)\]])", value)]

    @field_validator("descriptors")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if any(not name or len(find_names(names, name)) > 1 for name in names):
            raise ValueError("a name is empty or repeated")
        return names

    @field_validator("class_weight", mode="before")
    @classmethod
    def _weights_as_flag(cls, value: Any) -> Any:
        """Read ``active=10,unsure=0.5``."""
        if not (isinstance(value, str) and "=" in value):
            return None if value == "none" else value or None
        pairs = (assignment.rpartition("=") for assignment in value.split(","))
        return {name.strip(): factor.strip() for name, _, factor in pairs}

    @field_validator("splits", mode="before")
    @classmethod
    def _column_as_flag(cls, value: Any) -> Any:
        """Read ``groups=COLUMN`` and ``folds=COLUMN``."""
        kind, equals, column = value.partition("=") if isinstance(value, str) else ("", "", "")
        return {kind: column} if equals and kind in ("folds", "groups") else value

    @field_serializer("kernels", when_used="json")
    def _files_by_name(self, kernels: dict[str, dict[str, Any]]) -> Any:
        return json.loads(json.dumps(kernels, default=str))

    def sets(self, key: str) -> bool:
        """Return whether the user gave a key, and did not leave it to its default."""
        return key in self.model_fields_set

    def overridden(self, flags: dict[str, Any]) -> "Config":
        """Return the config with other values for some keys, checked as those of a file are."""
        try:
            return Config(**{key: getattr(self, key) for key in self.model_fields_set} | flags)
        except ValidationError as errors:
            raise HaltingError(_explain(errors.errors()[0], flags)[1]) from None

    def by_folder(self, folder: Path) -> dict[Path, "Config"]:
        """Return a config for each dataset by its results folder, inside `folder` for a list."""
        if isinstance(self.dataset, str):
            return {folder: self}
        configs: dict[Path, Config] = {}
        for source in dict.fromkeys(self.dataset):
            typed = Path(source).name.strip(".") or Path(source).resolve().name
            name = Path(typed.removesuffix(".gz")).stem or "dataset"
            if other := configs.get(folder / name):
                raise HaltingError(
                    f"The datasets {other.dataset} and {source} would share the results folder "
                    f"{folder / name}. Rename one."
                )
            # The edition is for those of the list that are downloaded.
            local = source == SYNTHETIC or (not is_built_in(source) and Path(source).exists())
            own = {"dataset": source, "edition": None if local else self.edition}
            configs[folder / name] = self.model_copy(update=own)
        return configs

    @property
    def source(self) -> Source:
        assert isinstance(self.dataset, str), "a list of datasets is one experiment for each"
        return Source(self.dataset, self.edition, self.read_options, self.used_columns)

    @property
    def used_columns(self) -> tuple[str, ...]:
        """The dataset's columns that are used, besides those that its reader takes."""
        return *self.descriptors, *(self.splits.values() if isinstance(self.splits, dict) else ())

    def is_random(self, added_edges: float) -> bool:
        """Return whether the graphs are drawn at random, at this number of added edges."""
        return bool(added_edges) or self.replace_edges or self.renumber_vertices

    @property
    def changes_graphs(self) -> bool:
        """Whether a run scores any other graphs than those that were read."""
        return self.is_random(sum(self.added_edges)) or self.orient_edges

    @property
    def splits_file(self) -> Path | None:
        """The JSON file of folds, if `splits` names one."""
        named = isinstance(self.splits, str) and self.splits not in (RANDOM, SCAFFOLD)
        return Path(str(self.splits)) if named else None

    @property
    def points(self) -> list[Point]:
        """All that is searched, in the config's order."""
        return [point for name in self.kernels for point in self.points_of(name)]

    @property
    def settings(self) -> list[Setting]:
        """The settings of our own kernels among the `points`."""
        every = dict.fromkeys(point.setting for point in self.points)
        return [one for one in every if not isinstance(one, Precomputed)]

    def points_of(self, name: str) -> list[Point]:
        """Return the grid of one entry of `kernels`: a kernel, a variant of one, or some files."""
        grid = dict(self.kernels[name])
        normalize, kernel = grid.pop("normalize", None), grid.pop("kernel", name)
        if name in KERNELS and (kernel != name or "gram" in grid):
            raise HaltingError(f"{name} is the name of one of our kernels. Give yours another.")
        if not name.strip() or name == "baseline":
            raise HaltingError(f"{name!r} cannot be the name of a row in tables. Give another.")
        if "gram" in grid:
            settings, usual = _in_files(name, self.kernels[name]), False
        elif "kernel" not in self.kernels[name] and name not in KERNELS:
            raise HaltingError(
                f"There is no kernel {name!r}. {suggest(name, KERNELS)} A row with a name of your "
                "own needs the key kernel or gram."
            )
        else:
            usual = find_kernel(str(kernel)).normalize
            settings = expand_grid(kernel, grid)
        if normalize in (None, []):
            normalize = self.normalize if self.sets("normalize") else usual
        units = dict.fromkeys(flag("normalize", one) for one in _as_list(normalize))
        weights = self.descriptor_weight if self.descriptors else [None]
        return [Point(name, *rest) for rest in product(settings, units, weights)]


def _in_files(name: str, entry: dict[str, Any]) -> list[Setting]:
    for key in sorted(entry.keys() - {"gram", "normalize"}):
        raise HaltingError(f"{name} is given by its files, so it takes no {key!r}.")
    files = _as_list(entry["gram"])
    if not (files and all(isinstance(one, str | Precomputed) for one in files)):
        raise HaltingError(f"{name}: give gram as a file or a list of files, as in 'gram: K.npy'.")
    return [Precomputed.in_file(f) if isinstance(f, str) else f for f in dict.fromkeys(files)]


_READER_KEYS = [field.name for field in fields(ReadOptions)]
_KEYS = [key for key in Config.model_fields if key != "read_options"] + _READER_KEYS


def find_config(name: str | Path) -> Path:
    """Return the config at the path as given, else in ``configs/``, else among those shipped."""
    for folder in (Path(), Path("configs"), _SHIPPED):
        for path in (folder / name, folder / f"{name}.yaml"):
            if path.is_file():
                return path
    known = sorted({path.name for at in (Path("configs"), _SHIPPED) for path in at.glob("*.yaml")})
    raise HaltingError(f"There is no config {name}. {suggest(Path(name).name, known)}")


def read_config(path: Path) -> Config:
    """Read a YAML config. Paths in it are relative to its folder, if they exist there."""
    values, lines = read_yaml(path)
    if not isinstance(values, dict):
        raise HaltingError(f"{path} must hold keys and values, such as 'dataset: MUTAG'.")

    def refuse(keys: tuple[str, ...], cause: str) -> HaltingError:
        line = lines.get(keys[:2]) or lines.get(keys[:1])
        return HaltingError(f"{path}, line {line}: {cause}" if line else f"{path}: {cause}")

    for key, value in values.items():
        if key not in _KEYS:
            raise refuse((key,), f"there is no key {key!r}. {suggest(key, _KEYS)}")
        if key in ("dataset", "class_file") or (
            key == "splits" and value not in (RANDOM, SCAFFOLD)
        ):
            values[key] = _locate(value, path.parent)
    for entry in kernels.values() if isinstance(kernels := values.get("kernels"), dict) else ():
        if isinstance(entry, dict) and "gram" in entry:
            entry["gram"] = _locate(entry["gram"], path.parent)
    reader = {key: values.pop(key) for key in _READER_KEYS if key in values}
    try:
        config = Config(**values, read_options=reader)  # type: ignore[arg-type]
    except ValidationError as errors:
        raise refuse(*_explain(errors.errors()[0], values | reader)) from None
    if config.redraw_edges and not config.is_random(max(config.added_edges, default=0)):
        cause = "redraw_edges needs added_edges, replace_edges or renumber_vertices."
        raise refuse(("redraw_edges",), cause)
    for name in config.kernels:
        try:
            config.points_of(name)
        except HaltingError as error:
            raise refuse(("kernels", name), str(error)) from None
    return config


def _locate(value: Any, folder: Path) -> Any:
    """Return the path beside the config if there is one, and else the value as it was typed."""
    if not isinstance(value, str):
        return [_locate(one, folder) for one in value] if isinstance(value, list) else value
    if folder == Path() or is_built_in(value) or not (folder / value).exists():
        return value
    return str(folder / value)


def _explain(error: Any, values: dict[str, Any]) -> tuple[tuple[str, ...], str]:
    """Return the keys that lead to a validation error, and its cause in words."""
    keys = tuple(part for part in error["loc"] if isinstance(part, str) and part != "read_options")
    key, given = keys[0], error["input"]
    if error["type"] == "missing":
        return keys, f"the key {key!r} is missing."
    if given is None or error["type"] == "too_short":
        return keys, f"{key} has no value. Give one, or remove the key."
    if key in _FORMS:
        return keys[:1], f"{key} cannot be {values[key]!r}. Give {_FORMS[key]}."
    if key == "C" and error["type"] != "too_long":
        low, high = COST_RANGE
        return keys, f"C cannot be {given!r}: it must be a number from {low:g} to {high:g}."
    if error["type"] == "too_long":
        return keys, f"{key} has {len(given):,} values, and the limit is {MAX_LISTED:,}."
    if key in _CHOICES:
        return keys, f"{key} cannot be {given!r}. {suggest(given, _CHOICES[key])}"
    if key == "kernels":
        return keys, "give each kernel as its name and its grid, as in 'k-step: {steps: [1, 2]}'."
    return keys, f"{key} cannot be {given!r}: {error['msg'].replace('Input', 'it', 1)}."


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
