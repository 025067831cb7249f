"""``halting kernel``"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from halting.cli.options import dataset_options, jobs_option, require_new_output
from halting.errors import HaltingError

_KERNELS = """\b
Kernels, and their parameters with defaults:
  vertex-histogram, edge-histogram, vertex-edge-histogram, shortest-path
  histogram                             lambda=max
  geometric                             lambda=max  tolerance=1e-10
  exponential                           beta=0.1  tolerance=1e-10
  k-step                                steps=3, or such as weights=1,0.5,0.25
  gaussian-vertex-histogram             sigma=1
  gaussian-edge-histogram               sigma=1
  gaussian-vertex-edge-histogram        sigma=1
  weisfeiler-lehman                     iterations=3
  weisfeiler-lehman-optimal-assignment  iterations=3

Every kernel also takes vertices=labelled|unlabelled|degree and edges=labelled|unlabelled.
"""


def _parse(assignments: tuple[str, ...]) -> dict[str, Any]:
    params: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise HaltingError(f"--param takes NAME=VALUE, such as lambda=max, not {assignment!r}.")
        if name in params:
            raise HaltingError(f"--param {name} is given twice. One run writes one matrix.")
        params[name] = value.strip("[]").split(",") if name == "weights" else value
    return params


@click.command("kernel", epilog=_KERNELS)
@click.option("--kernel", "-k", required=True, metavar="NAME", help="One of the kernels below.")
@click.option("--param", "-p", multiple=True, metavar="NAME=VALUE", help="Repeat for several.")
@click.option("--normalize", is_flag=True, help="Scale so that each graph with itself gives 1.")
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A name ending in .npy, .csv or .libsvm.",
)
@click.option(
    "--rows",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a CSV of each row's graph id and class.",
)
@click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
@jobs_option
@dataset_options
def command(
    load: Callable[[], Any],
    kernel: str,
    param: tuple[str, ...],
    normalize: bool,
    output: Path,
    rows: Path | None,
    no_cache: bool,
    jobs: int | None,
) -> None:
    """Write the Gram matrix of a kernel on DATASET."""
    from halting.datasets import data_directory, export
    from halting.io.files import write_rows
    from halting.kernels.cache import GramCache
    from halting.kernels.catalog import Setting

    setting, format_ = Setting.create(kernel, _parse(param)), export.matrix_format(output)
    if rows and rows.resolve() == output.resolve():
        raise HaltingError(f"{rows} is given for both --output and --rows. Give two names.")
    for path in filter(None, (output, rows)):
        require_new_output(path)
    data = load()
    labels = export.libsvm_labels(data.require_classes()) if format_ == ".libsvm" else {}
    if no_cache:
        matrix = setting.estimator(normalize, jobs).fit_transform(data.graphs)
    else:
        directory = data_directory(load.data_dir) / "cache"  # type: ignore[attr-defined]
        cache = GramCache(data.graphs, directory, jobs)
        cache.prepare([setting], progress=True)
        matrix = cache.get(setting, normalize)
    export.write_matrix(output, matrix, data)
    if rows:
        columns = {"graph": data.ids} | ({} if data.classes is None else {"class": data.classes})
        write_rows(rows, list(columns), zip(*columns.values(), strict=True))
    click.echo(f"Wrote {output}: {len(matrix):,} × {len(matrix):,}, {setting}")
    if any(name != str(label) for name, label in labels.items()):
        click.echo("Classes: " + ", ".join(f"{label} = {name}" for name, label in labels.items()))
