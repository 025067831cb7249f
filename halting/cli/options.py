"""Arguments and options that several commands share."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from halting.cli.outputs import require_new_output as require_new_output

if TYPE_CHECKING:
    from halting.datasets import Dataset

data_dir_option = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for downloads and cached kernels.  [default: $HALTING_DATA_DIR, or data]",
)
mirror_option = click.option(
    "--mirror",
    metavar="DIR_OR_URL",
    help="Fetch datasets from here instead of their hosts.  [default: $HALTING_MIRROR]",
)
jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(min=1), help="Number of threads.  [default: all cores]"
)
results_dir_option = click.option(
    "--results-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="results",
    show_default=True,
    help="The folder of results: one subfolder per experiment, and the figures.",
)
edition_option = click.option(
    "--edition",
    type=click.Choice(["paper", "tu"], case_sensitive=False),
    help="Edition of a benchmark.  [default: paper where it exists]",
)
header_option = click.option(
    "--header/--no-header", default=None, help="Say if a doubtful first row names the columns."
)
decimal_option = click.option(
    "--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, if it is doubtful."
)
LITERAL = "Read NA, - and #name as names, not as missing values or comments."

# One flag per further field of ReadOptions, which holds the defaults: (metavar, help).
_READER_FLAGS = {
    "class_column": ("NAME", "Column of classes. Repeat for several.  [default: class]"),
    "target_column": ("NAME", "Column of numbers to regress on. Repeat for several."),
    "class_file": ("CSV", "Table of graph ids with their classes or targets."),
    "id_column": ("NAME", "Column of graph ids.  [default: graph, id or name]"),
    "smiles_column": ("NAME", "Column of SMILES.  [default: smiles]"),
    "from_column": ("NAME", "Column of each edge's first vertex.  [default: source]"),
    "to_column": ("NAME", "Column of each edge's second vertex.  [default: target]"),
    "vertex_label": ("NAME", "Attribute or column of vertex labels.  [default: label]"),
    "edge_label": ("NAME", "Attribute or column of edge labels.  [default: label]"),
    "vertex_attributes": ("NAME,…", "Those of numbers on vertices.  [default: attributes]"),
    "edge_attributes": ("NAME,…", "Those of numbers on edges.  [default: attributes]"),
    "weight": ("NAME", "Attribute or column of edge weights.  [default: weight]"),
    "atom_details": (None, "Label atoms by aromaticity and hydrogen count too."),
    "largest_fragment": (None, "Strip salts: keep each molecule's largest part, neutralised."),
    "stereo": (None, "Tell stereoisomers apart: label atoms by R or S, and E or Z."),
    "directed": (None, "Read edges as directed."),
    "undirected": (None, "Read directed graphs as undirected."),
    "merge_edges": (None, "Keep the first of several edges between two vertices."),
    "skip_invalid": (None, "List and leave out rows that are unreadable, or lack a needed class."),
    "literal": (None, LITERAL),
}
OUTCOMES = ("class_column", "target_column")
# A flag also overrules the default that contradicts it.
_RIVALS = {"directed": "undirected", "class_column": "target_column"}
_RIVALS |= {second: first for first, second in _RIVALS.items()}


@dataclass(frozen=True)
class Loader:
    """Reads a command's DATASET. Keywords of `load_dataset` serve for flags that were not given."""

    source: str
    given: dict[str, Any]

    @property
    def data_dir(self) -> Path | None:
        """The folder that ``--data-dir`` names."""
        return self.given.get("data_dir")

    def __call__(self, **defaults: Any) -> "Dataset":
        from halting.datasets import load_dataset

        return load_dataset(self.source, **self.keywords(defaults))

    def batches(self, **defaults: Any) -> Iterator["Dataset"]:
        """Yield the dataset as `load_batches` does."""
        from halting.datasets import load_batches

        return load_batches(self.source, **self.keywords(defaults))

    def keywords(self, defaults: dict[str, Any]) -> dict[str, Any]:
        """Return the flags that were given, on top of the `defaults`."""
        overruled = {_RIVALS.get(key) for key in self.given}
        return {key: value for key, value in defaults.items() if key not in overruled} | self.given


def dataset_options(command: Callable[..., Any], required: bool = True) -> Callable[..., Any]:
    """Add DATASET and the options that read it. The command receives `load`, a `Loader`."""

    @wraps(command)
    def with_loader(dataset: str, **arguments: Any) -> Any:
        keys = ("edition", "data_dir", "mirror", "decimal", *_READER_FLAGS)
        given = {key: value for key in keys if (value := arguments.pop(key))}
        if (header := arguments.pop("header")) is not None:
            given["header"] = header
        return command(load=Loader(dataset, given), **arguments)

    flags = [
        click.option(
            f"--{key.replace('_', '-')}",
            metavar=metavar,
            is_flag=not metavar,
            multiple=key in OUTCOMES,
            help=text,
        )
        for key, (metavar, text) in _READER_FLAGS.items()
    ]
    decorated: Callable[..., Any] = with_loader
    source = click.argument("dataset", required=required)
    shared = [source, edition_option, data_dir_option, mirror_option]
    for option in reversed([*shared, *flags, header_option, decimal_option]):
        decorated = option(decorated)
    return decorated


@contextmanager
def importing() -> Iterator[None]:
    """Keep the collector off what this block imports, which is much of a short command's time."""
    from halting.io.text import without_cycle_collection

    with without_cycle_collection():
        yield
        gc.freeze()
