"""``halting laplacian``: kernels between the vertices of one graph, and their uses."""

import sys
from collections import Counter
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from halting.errors import HaltingError

Command = Callable[..., None]

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
_LAPLACIAN = click.Choice(["normalized", "combinatorial"])
_seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="Random seed."
)


def _graph_options(function: Command) -> Command:
    """Add EDGES, its reader's flags and the output. The command receives `load` and `output`."""

    @click.argument("edges", type=_INPUT)
    @click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        required=True,
        help="The file to write.",
    )
    @click.option(
        "--header/--no-header",
        default=None,
        help="Whether the edge list's first row names its columns.  [default: judged from it]",
    )
    @click.option("--weight", default="weight", metavar="NAME", help="The column of the weights.")
    @click.option("--unweighted", is_flag=True, help="Give every edge the weight 1.")
    @wraps(function)
    def wrapper(
        edges: Path, output: Path, header: bool | None, weight: str, unweighted: bool, **rest: Any
    ) -> None:
        from halting.laplacian import read_graph

        for source in (edges, rest.get("labels")):
            if source and output.exists() and output.samefile(source):
                raise HaltingError(f"{output} is an input. Give another name to write to.")
        column = None if unweighted else weight
        function(
            load=lambda: read_graph(edges, header=header, weight=column), output=output, **rest
        )

    return wrapper


def _kernel_options(function: Command) -> Command:
    function = click.option(
        "--laplacian", type=_LAPLACIAN, help="[default: normalized; for google, combinatorial]"
    )(function)
    function = click.option(
        "--param",
        "params",
        multiple=True,
        metavar="NAME=VALUE",
        help="sigma for regularized, diffusion and google; p and a for p-step. May be repeated.",
    )(function)
    return click.option(
        "--kernel",
        "name",
        default="diffusion",
        show_default=True,
        metavar="NAME",
        help="regularized, diffusion, p-step, inverse-cosine, google or pseudoinverse.",
    )(function)


def _learning_options(function: Command) -> Command:
    for option in (
        _seed_option,
        click.option("--folds", default=5, show_default=True, help="Of the cross-validation."),
        click.option("--ridge", default=0.01, show_default=True, help="Added to K's diagonal."),
        _kernel_options,
        click.option(
            "--labels", type=_INPUT, required=True, help="CSV with the columns node and label."
        ),
        _graph_options,
    ):
        function = option(function)
    return function


@click.group()
def command() -> None:
    """Kernels between the vertices of one graph, from its Laplacian.

    EDGES is a GraphML file, or an edge list: two vertex names and an optional weight per line.
    """


@command.command()
@_graph_options
@_kernel_options
def kernel(
    load: Callable[[], Any], output: Path, name: str, params: list[str], laplacian: str | None
) -> None:
    """Write the dense kernel matrix to a .npy file.

    Rows are in the vertices' order of first appearance. For K.npy, K.vertices.csv lists them.
    """
    from halting.laplacian.catalog import named_kernels
    from halting.laplacian.writers import vertices_path, write_matrix

    if output.suffix.lower() != ".npy":
        raise HaltingError(f"{output}: the matrix is written for NumPy, so end the name in .npy.")
    chosen, *others = named_kernels(name, params, laplacian)
    if others:
        raise HaltingError("One matrix needs one value for each --param. Write decimals as 1.5.")
    graph = load()
    write_matrix(output, chosen.matrix(graph), graph.vertices)
    click.echo(f"Kernel: {chosen}, {chosen.laplacian} Laplacian")
    click.echo(f"Wrote {output} ({len(graph):,} × {len(graph):,}) and {vertices_path(output)}")


@command.command()
@_learning_options
def classify(**options: Any) -> None:
    """Predict every vertex's class from a few labelled ones.

    Cross-validation chooses sigma, or among values listed as in --param sigma=2,5,10.
    """
    _learn(regression=False, **options)


@command.command()
@_learning_options
def regress(**options: Any) -> None:
    """Predict a number for every vertex from a few labelled ones.

    Cross-validation chooses sigma, or among values listed as in --param sigma=2,5,10.
    """
    _learn(regression=True, **options)


def _learn(
    regression: bool,
    load: Callable[[], Any],
    output: Path,
    labels: Path,
    name: str,
    params: list[str],
    laplacian: str | None,
    **settings: Any,
) -> None:
    from halting.io.files import write_rows
    from halting.laplacian import learning, read_labels
    from halting.laplacian.catalog import named_kernels

    candidates = named_kernels(name, params, laplacian)
    graph, known = read_labels(load(), labels, numeric=regression)
    if not params:
        candidates = learning.sigma_grid(candidates[0], graph)
    learn = learning.regress if regression else learning.classify
    result = learn(graph, known, candidates, progress=sys.stderr.isatty(), **settings)
    write_rows(output, ["node", "label"], result.labels.items())
    for candidate, score in result.validation:
        shown = f"RMS error {score:.3g}" if regression else f"accuracy {100 * score:.1f} %"
        click.echo(f"{candidate!s:<24} cross-validated {shown}")
    click.echo(f"Kernel: {result.kernel}, {result.kernel.laplacian} Laplacian")
    if result.unreached:
        fallback = "the mean" if regression else "the nearest label, or else the majority class"
        click.echo(f"Vertices that no label reaches, given {fallback}: {len(result.unreached):,}")
    click.echo(f"Wrote {output} ({len(graph):,} vertices, {len(known):,} with a given label)")


@command.command()
@_graph_options
@click.option("--clusters", type=click.IntRange(1), required=True, help="How many to find.")
@click.option("--laplacian", type=_LAPLACIAN, default="normalized", show_default=True)
@click.option("--largest-component", is_flag=True, help="Leave the other vertices' cluster empty.")
@_seed_option
def cluster(
    load: Callable[[], Any], output: Path, largest_component: bool, **settings: Any
) -> None:
    """Split the vertices by spectral clustering."""
    from halting.io.files import write_rows
    from halting.laplacian import clustering

    graph = load()
    found = clustering.cluster(
        graph.largest_component() if largest_component else graph, **settings
    )
    write_rows(output, ["node", "cluster"], ((name, found.get(name)) for name in graph.vertices))
    sizes = ", ".join(f"{size}" for size in Counter(found.values()).values())
    click.echo(f"Wrote {output} (cluster sizes {sizes})")


@command.command()
@click.option(
    "--results-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="results",
    show_default=True,
    help="The pictures go in its folder laplacian.",
)
def figures(results_dir: Path) -> None:
    """Draw the pictures of Smola and Kondor's slides."""
    from halting.laplacian.figures import draw_figures

    for path in draw_figures(results_dir / "laplacian"):
        click.echo(f"Wrote {path}")
