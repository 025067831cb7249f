"""``halting kernel``"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from halting.cli.options import dataset_options, jobs_option
from halting.cli.outputs import OUTPUT, output_option, require_new_output

if TYPE_CHECKING:
    from halting.kernels.catalog import Setting
    from halting.kernels.sharing import Compute


class _Command(click.Command):
    """Ends its help with the catalog's kernels, or with the parameters of the one chosen."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from halting.kernels.catalog import KERNELS, Setting

        name = ctx.params.get("kernel")
        if name in KERNELS:
            defaults = KERNELS[name].defaults | Setting.create(name).params
            rows = [(key, "not set" if v is None else str(v)) for key, v in defaults.items()]
            with formatter.section(f"Parameters of {name}, with their defaults"):
                formatter.write_dl(rows)
            return
        rows = [(name, ", ".join(spec.grid)) for name, spec in KERNELS.items()]
        with formatter.section("Kernels, and their main parameters"):
            formatter.write_dl(rows, col_max=max(map(len, KERNELS)))
        formatter.write_paragraph()
        formatter.write_text(
            "Every kernel also takes vertices=labelled|unlabelled|degree and "
            "edges=labelled|unlabelled. For all the parameters of one kernel, with their defaults, "
            "run 'halting kernel -k NAME --help'."
        )


def _setting(kernel: str, assignments: tuple[str, ...]) -> "Setting":
    from halting.kernels.catalog import Setting, assigned_values
    from halting.parameters import parse_assignments

    return Setting.create(kernel, assigned_values(kernel, parse_assignments(assignments)))


@contextmanager
def _computing(scheduler: str | None) -> Iterator["Compute"]:
    from halting.kernels.sharing import compute_here

    if not scheduler:
        yield compute_here
        return
    from halting.experiments.cluster import cluster_executor

    with cluster_executor(scheduler, "Nothing was written; run the same command again.") as workers:
        yield workers.matrices


@click.command("kernel", cls=_Command)
@click.option(
    "--kernel",
    "-k",
    required=True,
    is_eager=True,  # so that --help can describe it
    metavar="NAME",
    help="The kernel's name.",
)
@click.option("--param", "-p", multiple=True, metavar="NAME=VALUE", help="Repeat for several.")
@click.option("--normalize", is_flag=True, help="Scale so that each graph with itself gives 1.")
@output_option("A name ending in .npy, .csv or .libsvm.")
@click.option(
    "--format",
    "format_",
    type=click.Choice(["csv", "npy", "libsvm"], case_sensitive=False),
    help="[default: by the output's name, or csv for a stream]",
)
@click.option("--rows", type=OUTPUT, help="Also write a CSV of each row's graph id and class.")
@click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Compute walk kernels on this Dask cluster.")
@dataset_options
def kernel_command(
    load: Callable[[], Any],
    kernel: str,
    param: tuple[str, ...],
    normalize: bool,
    output: Path,
    format_: str | None,
    rows: Path | None,
    no_cache: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Write the Gram matrix of a kernel on DATASET."""
    from halting.datasets import data_directory, export
    from halting.io.files import shown, write_rows
    from halting.kernels.base import normalize_matrix
    from halting.kernels.cache import GramCache
    from halting.kernels.unused import notice_unused

    setting = _setting(kernel, param)
    format_ = f".{format_}" if format_ else export.matrix_format(output)
    for path in filter(None, (output, rows)):
        require_new_output(path)
    data = load().supervised(regression=False) if format_ == ".libsvm" else load()
    notice_unused(data.graphs, [setting.estimator()], data.name)
    labels = export.libsvm_labels(data.require_classes()) if format_ == ".libsvm" else {}
    directory = data_directory(load.data_dir) / "cache"  # type: ignore[attr-defined]
    cache = GramCache(data.graphs, directory, jobs)
    with _computing(scheduler) as compute:
        if no_cache:
            matrix = cache.fresh(setting, progress=True, compute=compute)
        else:
            cache.prepare([setting], progress=True, compute=compute)
            matrix = cache.get(setting)
    if normalize:
        normalize_matrix(matrix, matrix.diagonal(), matrix.diagonal())
    export.write_matrix(output, matrix, data, format_)
    if rows:
        columns = {"graph": data.ids} | ({} if data.classes is None else {"class": data.classes})
        write_rows(rows, list(columns), zip(*columns.values(), strict=True))
    click.echo(f"Wrote {shown(output)}: {len(matrix):,} × {len(matrix):,}, {setting}")
    if any(name != str(label) for name, label in labels.items()):
        click.echo("Classes: " + ", ".join(f"{label} = {name}" for name, label in labels.items()))
