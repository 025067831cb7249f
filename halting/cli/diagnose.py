"""``halting diagnose``."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from halting.cli.options import dataset_options, jobs_option
from halting.cli.outputs import output_option, require_new_output
from halting.io.files import output_format, shown


@click.command("diagnose")
@dataset_options
@click.option(
    "--param",
    "-p",
    multiple=True,
    metavar="NAME=VALUE",
    help="An option of the geometric kernel, such as weighted=true. Repeat for several.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@output_option("Also draw a figure, as .pdf or .png.", required=False)
@click.option(
    "--pairs",
    type=click.IntRange(1, 1_000_000),
    default=2000,
    show_default=True,
    help="Measure at most this many pairs, drawn at random.",
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Seed of the sample."
)
@jobs_option
def diagnose_command(
    load: Callable[[], Any],
    param: tuple[str, ...],
    as_json: bool,
    output: Path | None,
    pairs: int,
    seed: int,
    jobs: int | None,
) -> None:
    """Say whether the geometric walk kernel halts on a dataset, and what to use.

    DATASET is a name, such as MUTAG or synthetic, or the path of your own graphs. It needs no
    classes.
    """
    if output:
        output_format(output, [".pdf", ".png"])
        require_new_output(output)

    from halting.analysis.advice import advice, describe
    from halting.analysis.diagnosis import diagnose, diagnosed_setting
    from halting.kernels.catalog import assigned_values
    from halting.kernels.unused import notice_unused
    from halting.parameters import parse_assignments

    params = assigned_values("geometric", parse_assignments(param))
    setting, dataset = diagnosed_setting(params), load()
    notice_unused(dataset.graphs, [setting.estimator()], dataset.name)
    found = diagnose(dataset.graphs, params, sample=pairs, seed=seed, n_jobs=jobs)
    if as_json:
        names = {"dataset": dataset.name, "edition": dataset.edition}
        click.echo(json.dumps(names | found.as_json() | {"advice": advice(found)}, indent=2))
    else:
        edition = f" ({dataset.edition} edition)" if dataset.edition else ""
        click.echo(describe(dataset.name + edition, found))
    if output:
        from halting.analysis.figure import save_diagnosis

        save_diagnosis(output, dataset.name, found)
        click.echo(f"The figure is {shown(output)}", err=True)
