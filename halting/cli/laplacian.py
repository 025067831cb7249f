"""``halting laplacian``: kernels between the vertices of one graph, and their uses."""

import math
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from halting.cli.one_graph import Command, graph_options, label_options, seed_options
from halting.cli.options import jobs_option, results_dir_option
from halting.cli.outputs import OUTPUT, output_option, require_new_output
from halting.errors import HaltingError
from halting.io.files import atomic_path, is_stream, output_format, save_array, shown, write_rows

_LAPLACIAN = click.Choice(["normalized", "combinatorial"])
_seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="Random seed."
)
_folds_option = click.option(
    "--folds", default=5, show_default=True, help="Folds of the cross-validation."
)


def _kernel_options(function: Command) -> Command:
    function = click.option(
        "--laplacian",
        type=_LAPLACIAN,
        help="[default: normalized, but combinatorial for google, and in regress for regularized, "
        "diffusion and pseudoinverse]",
    )(function)
    function = click.option(
        "--param",
        "-p",
        "params",
        multiple=True,
        metavar="NAME=VALUE",
        help="sigma for regularized, diffusion and google; p and a for p-step. May be repeated.",
    )(function)
    return click.option(
        "--kernel",
        "-k",
        "name",
        default="diffusion",
        show_default=True,
        metavar="NAME",
        help="regularized, diffusion, p-step, inverse-cosine, google or pseudoinverse.",
    )(function)


def _learning_options(function: Command) -> Command:
    for option in (
        jobs_option,
        _seed_option,
        _folds_option,
        click.option("--ridge", default=0.01, show_default=True, help="Added to K's diagonal."),
        _kernel_options,
        output_option("The CSV to write, with the columns node and label."),
        label_options,
        graph_options,
    ):
        function = option(function)
    return function


@click.group()
def laplacian_command() -> None:
    """Rank, classify or cluster the vertices of one graph.

    EDGES is an edge list, with two vertex names and an optional weight per line, or a GraphML or
    Matrix Market file.
    """


@laplacian_command.command()
@graph_options
@output_option("The .npy file to write.")
@click.option("--vertices", type=OUTPUT, help="The CSV of the rows.  [default: K.vertices.csv]")
@_kernel_options
def kernel(load: Callable[[], Any], output: Path, vertices: Path | None, **choice: Any) -> None:
    """Write the dense kernel matrix to a .npy file.

    Rows are in the vertices' order of first appearance. For K.npy, K.vertices.csv lists them.
    """
    from halting.laplacian.candidates import named_kernels

    output_format(output, [".npy"])
    chosen, *others = named_kernels(**choice)
    if others:
        raise HaltingError("One matrix needs one value for each --param. Write decimals as 1.5.")
    if not vertices and not is_stream(output):
        vertices = output.with_suffix(".vertices.csv")
    for path in filter(None, (output, vertices)):
        require_new_output(path)
    graph = load()
    with atomic_path(output) as temporary:  # if either write fails, neither file changes
        save_array(temporary, chosen.matrix(graph))
        if vertices:
            write_rows(vertices, ["node"], zip(graph.vertices))
    click.echo(f"Kernel: {chosen}, {chosen.laplacian} Laplacian")
    beside = f" and {shown(vertices)}" if vertices else ""
    click.echo(f"Wrote {shown(output)} ({len(graph):,} × {len(graph):,}){beside}")


@laplacian_command.command()
@_learning_options
def classify(**options: Any) -> None:
    """Predict every vertex's class from a few labelled ones.

    Cross-validation chooses sigma, or among values listed as in --param sigma=2,5,10.
    """
    _learn(regression=False, **options)


@laplacian_command.command()
@_learning_options
def regress(**options: Any) -> None:
    """Predict a number for every vertex from a few labelled ones.

    Cross-validation chooses sigma, or among values listed as in --param sigma=2,5,10.
    """
    # On N, predictions would grow with the root of the degree. The other kernels are made for N.
    if options["name"] in ("regularized", "diffusion", "pseudoinverse"):
        options["laplacian"] = options["laplacian"] or "combinatorial"
    _learn(regression=True, **options)


def _candidates(settings: dict[str, Any], **catalog: Any) -> Callable[[Any], list[Any]]:
    """Take the kernel's options out of `settings` and check them. The default σ need the graph."""
    from halting.laplacian.candidates import named_kernels, sigma_grid

    name, params, laplacian = map(settings.pop, ("name", "params", "laplacian"))
    named = named_kernels(name, params, laplacian, **catalog)
    return lambda graph: named if params else sigma_grid(named[0], graph)


def _learn(
    regression: bool,
    load: Callable[[], Any],
    output: Path,
    load_labels: Callable[..., Any],
    jobs: int | None,
    **settings: Any,
) -> None:
    from halting.laplacian import learning

    candidates_for = _candidates(settings)
    require_new_output(output)
    graph, known = load_labels(load(), numeric=regression)
    candidates = candidates_for(graph)
    learn = learning.regress if regression else learning.classify
    result = learn(graph, known, candidates, progress=sys.stderr.isatty(), n_jobs=jobs, **settings)
    write_rows(output, ["node", "label"], result.labels.items())

    def quality(score: float) -> str:
        return f"RMS error {score:.3g}" if regression else f"accuracy {100 * score:.1f} %"

    for candidate, score in result.validation:
        click.echo(f"{candidate!s:<24} cross-validated {quality(score)}")
    click.echo(f"Kernel: {result.kernel}, {result.kernel.laplacian} Laplacian")
    if result.estimate is not None:
        click.echo(f"Estimated {quality(result.estimate)}, allowing for the choice of the kernel")
    if result.tied:
        click.echo(f"Vertices with tied classes, given the commonest of them: {len(result.tied):,}")
    if result.unreached:
        fallback = "the mean" if regression else "the nearest label, or else the majority class"
        click.echo(f"Vertices that no label reaches, given {fallback}: {len(result.unreached):,}")
    click.echo(
        f"Wrote {shown(output)} ({len(graph):,} vertices, {len(known):,} with a given label)"
    )


@laplacian_command.command()
@graph_options
@seed_options
@output_option("The CSV to write, with the columns node, seed, score, z, p, rank and q.")
@_kernel_options
@click.option(
    "--null",
    type=click.Choice(["uniform", "degree"]),
    default="uniform",
    show_default=True,
    help="Draw random seeds among all vertices, or among those of a similar degree.",
)
@click.option(
    "--permutations",
    type=click.IntRange(0),
    default=1000,
    show_default=True,
    help="Random draws for the p-values.",
)
@click.option(
    "--by", type=click.Choice(["z", "score"]), default="z", show_default=True, help="Rank by this."
)
@click.option(
    "--exact/--estimate",
    default=None,
    help="The variance behind z.  [default: exact up to 5,000 vertices]",
)
@click.option("--picture", type=OUTPUT, help="Also draw the top vertices, as .pdf or .png.")
@click.option(
    "--top", type=click.IntRange(1, 200), default=20, show_default=True, help="How many to draw."
)
@_folds_option
@_seed_option
@jobs_option
def rank(
    load: Callable[[], Any],
    load_seeds: Callable[..., Any],
    output: Path,
    picture: Path | None,
    top: int,
    jobs: int | None,
    **settings: Any,
) -> None:
    """Rank the vertices by how closely they belong with a few seeds.

    Cross-validation over the seeds chooses sigma, or among values listed as in --param sigma=2,5.
    For personalised PageRank give --kernel pagerank, whose parameter is alpha (0.85).
    """
    from halting.laplacian import ranking
    from halting.laplacian.candidates import RANKERS

    candidates_for = _candidates(settings, kinds=RANKERS)
    require_new_output(output)
    if picture:
        output_format(picture, [".pdf", ".png"])
        require_new_output(picture)
    graph, seeds = load_seeds(load())
    found = ranking.rank(
        graph, seeds, candidates_for(graph), progress=sys.stderr.isatty(), n_jobs=jobs, **settings
    )
    write_rows(output, ranking.COLUMNS, found.rows())
    _describe(found, settings["null"])
    ranked = (found.rank > 0).sum()
    click.echo(f"Wrote {shown(output)} ({len(graph):,} vertices, {ranked:,} ranked)")
    if picture:
        from halting.laplacian.picture import save_picture

        save_picture(picture, graph, found, top, settings["by"])
        click.echo(f"Wrote {shown(picture)}")


def _describe(found: Any, null: str) -> None:
    from halting.laplacian.scores import PROBES

    for candidate, auc in found.validation:
        click.echo(f"{candidate!s:<24} cross-validated ROC-AUC {auc:.3f}")
    if found.validation:
        click.echo(f"{'degree alone':<24} cross-validated ROC-AUC {found.degree_auc:.3f}")
    else:
        click.echo("One seed cannot be cross-validated.")
    click.echo(f"Kernel: {found.kernel}")
    if len(found.validation) > 1:
        click.echo(f"Estimated ROC-AUC {found.estimate:.3f}, allowing for the choice of the kernel")
    error = 100 / math.sqrt(2 * PROBES)
    estimate = f"estimated, with a standard error of up to {error:.0f} % (--exact computes it)"
    click.echo(f"Null: {null}. z is {'exact' if found.exact else estimate}.")
    if empty := sum(map(math.isnan, found.z)):
        click.echo(f"z is empty for {empty:,} vertices, whose score does not vary under the null.")
    if unreached := (~found.reached & (found.rank > 0)).sum():
        click.echo(f"Vertices that no seed reaches, tied in the last place: {unreached:,}")
    if top := found.top(5):
        more = (found.rank[found.order[len(top) :]] == found.rank[found.order[len(top) - 1]]).sum()
        tie = f" (and {more:,} more, tied with the last)" if more else ""
        click.echo(f"Top: {', '.join(map(str, top))}{tie}")


@laplacian_command.command()
@graph_options
@output_option("The CSV to write, with the columns node and cluster.")
@click.option("--clusters", type=click.IntRange(1), required=True, help="How many to find.")
@click.option("--laplacian", type=_LAPLACIAN, default="normalized", show_default=True)
@click.option("--largest-component", is_flag=True, help="Leave the other vertices' cluster empty.")
@_seed_option
def cluster(
    load: Callable[[], Any], output: Path, largest_component: bool, **settings: Any
) -> None:
    """Split the vertices by spectral clustering."""
    from halting.laplacian import clustering

    require_new_output(output)
    graph = load()
    found = clustering.cluster(
        graph.largest_component() if largest_component else graph, **settings
    )
    placed = {name: number for name, number in found.items() if number >= 0}
    write_rows(output, ["node", "cluster"], ((name, placed.get(name)) for name in graph.vertices))
    if left := len(found) - len(placed):
        click.echo(f"Vertices in components too small to be a cluster, left empty: {left:,}")
    sizes = ", ".join(f"{size}" for size in Counter(placed.values()).values())
    click.echo(f"Wrote {shown(output)} (cluster sizes {sizes})")


@laplacian_command.command()
@results_dir_option
def figures(results_dir: Path) -> None:
    """Draw the pictures of Smola and Kondor's slides, in the results' folder laplacian."""
    from halting.laplacian.figures import draw_figures

    for path in draw_figures(results_dir / "laplacian"):
        click.echo(f"Wrote {path}")
