"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from halting.cli.outputs import require_new_output as require_new_output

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

# One flag per field of ReadOptions, which holds the defaults: (metavar, help).
_READER_FLAGS = {
    "vertex_label": ("NAME", "GraphML attribute or CSV column of vertex labels.  [default: label]"),
    "edge_label": ("NAME", "GraphML attribute or CSV column of edge labels.  [default: label]"),
    "class_file": ("CSV", "Table of graph ids and classes."),
    "class_column": ("NAME", "CSV column of classes.  [default: class]"),
    "id_column": ("NAME", "CSV column of graph ids.  [default: graph, id or name]"),
    "smiles_column": ("NAME", "CSV column of SMILES.  [default: smiles]"),
    "undirected": (None, "Read directed graphs as undirected."),
    "merge_edges": (None, "Keep the first of several edges between two vertices."),
}


def dataset_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add DATASET and the options that read it. The command receives `load`, which does so.

    `load` takes keywords of `load_dataset` as defaults for the options that were not given. A
    command that needs the data folder finds it in ``load.data_dir``.
    """

    @wraps(command)
    def with_loader(dataset: str, **arguments: Any) -> Any:
        given = {
            key: value
            for key in ("edition", "data_dir", "mirror", *_READER_FLAGS)
            if (value := arguments.pop(key))
        }

        def load(**defaults: Any) -> Any:
            from halting.datasets import load_dataset

            return load_dataset(dataset, **defaults | given)

        load.data_dir = given.get("data_dir")  # type: ignore[attr-defined]
        return command(load=load, **arguments)

    flags = [
        click.option(f"--{key.replace('_', '-')}", metavar=metavar, is_flag=not metavar, help=text)
        for key, (metavar, text) in _READER_FLAGS.items()
    ]
    decorated: Callable[..., Any] = with_loader
    shared = [click.argument("dataset"), edition_option, data_dir_option, mirror_option]
    for option in reversed(shared + flags):
        decorated = option(decorated)
    return decorated
