"""``halting run``, and ``halting folds``, which writes the folds that it uses."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from halting.cli.interrupts import stop_at_once
from halting.cli.options import Loader, dataset_options, importing, jobs_option, results_dir_option
from halting.cli.outputs import output_option, require_new_output
from halting.cli.search import search_config, search_options
from halting.errors import HaltingError

if TYPE_CHECKING:
    from halting.experiments.experiment import Experiment
    from halting.experiments.results import StoredRun
    from halting.selection.config import Config

_CONFIG = "A path, or a name in configs/ or among the shipped configs."
_outer_folds_option = click.option(
    "--outer-folds",
    type=click.IntRange(min=2),
    help="The folds that are tested.  [default: 10, or the config's]",
)
_repetitions_option = click.option(
    "--repetitions", type=click.IntRange(1, 1000), help="[default: 1, or the config's]"
)
_optional_dataset = partial(dataset_options, required=False)


@click.command("run")
@click.option(
    "--config", "names", metavar="FILE", multiple=True, help=f"{_CONFIG} May be repeated."
)
@_repetitions_option
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Compute on this Dask cluster.")
@results_dir_option
@click.option("--dry-run", is_flag=True, help="Say what is left and what it will cost, and stop.")
@click.option(
    "--sample", type=click.IntRange(min=1), help="Compute only this many tasks, drawn at random."
)
@click.option(
    "--predictions", is_flag=True, default=None, help="Write every out-of-fold prediction."
)
@_outer_folds_option
@search_options
@_optional_dataset
def run_command(
    load: Loader,
    names: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
    results_dir: Path,
    dry_run: bool,
    sample: int | None,
    **flags: Any,
) -> None:
    """Run nested cross-validation, or resume it, and write tables of scores.

    Give a config, or a DATASET to test on it the search that 'halting train' makes. DATASET and
    the flags overrule a config.
    """
    # A mistake in a config need not wait for the imports below.
    with importing():
        configs, grids = _read_configs(load, names, flags, results_dir)

    from halting.experiments.experiment import Experiment, by_column, load_data
    from halting.experiments.journal import JOURNAL
    from halting.experiments.progress import format_duration
    from halting.experiments.results import load_run
    from halting.report.tables import write_scores_csv
    from halting.resources import job_count

    # All are checked before the first starts.
    read = cache(partial(load_data, data_dir=load.data_dir, mirror=load.given.get("mirror")))
    split = partial(by_column, root=results_dir, always=not names)
    experiments = {
        folder: Experiment(
            config, data, grids, data_dir=load.data_dir, n_jobs=jobs, earlier=load_run(folder)
        )
        for parent, own in configs.items()
        for folder, config, data in split(own, read(own.source), parent)
    }
    if dry_run:
        total = sum(_describe(one, folder, job_count(jobs)) for folder, one in experiments.items())
        if total and len(experiments) > 1:
            click.echo(f"In all: roughly {format_duration(total)}.")
        if not total:
            click.echo("No task is left: nothing to recompute.")
        if total and scheduler:
            click.echo("Times are for this machine. A cluster divides the work among its threads.")
        return
    runs = [
        _run(experiment, folder, scheduler, sample) for folder, experiment in experiments.items()
    ]
    for folder in dict.fromkeys(run.folder.parent for run in runs):
        own = [run for run in runs if run.folder.parent == folder]
        if folder != results_dir and (len(own) > 1 or not load.source):  # of datasets or columns
            if not (folder / JOURNAL).exists():  # whose scores.csv is that of an earlier run
                write_scores_csv(folder / "scores.csv", own)
            click.echo(f"For one table of all datasets: halting table {folder} -o table.md")
    if all(run.was_complete for run in runs):
        count = sum(len(run.records) for run in runs)
        click.echo(f"All {count:,} tasks were done already: nothing to recompute.")
    click.echo(f"For figures: halting plot --results-dir {results_dir}")


@click.command("folds")
@output_option("The JSON file to write.")
@click.option("--config", "name", metavar="FILE", help=_CONFIG)
@_repetitions_option
@_outer_folds_option
@search_options
@_optional_dataset
def folds_command(load: Loader, output: Path, name: str | None, **flags: Any) -> None:
    """Write the outer and inner folds that 'halting run' uses with the same arguments.

    Repetitions, folds and the graphs' positions all count from 0.
    """
    from halting.experiments.experiment import load_data
    from halting.io.files import shown
    from halting.selection.config import find_config
    from halting.selection.given import write_folds
    from halting.selection.problem import Problem, require_edition

    configs, grids = _read_configs(load, (name,) if name else (), flags, Path())
    config, *others = configs.values()
    if others:
        raise HaltingError(
            f"{name} lists {len(configs)} datasets, and a file holds the folds of one. Name it, "
            f"as in: halting folds {config.dataset} --config {name} -o {output}"
        )
    if len(columns := config.read_options.outcome_columns) > 1:
        flag = "--class-column" if config.read_options.class_column else "--target-column"
        raise HaltingError(
            f"Each of the {len(columns)} columns has its own folds, and a file holds those of one. "
            f"Give {flag} once, with --skip-invalid if the column has gaps."
        )
    inputs = str(config.dataset), config.read_options.class_file, config.splits_file
    require_new_output(output, name and find_config(name), *inputs)
    data = load_data(config.source, load.data_dir, load.given.get("mirror"))
    require_edition(data, config, "a file of folds")
    problem = Problem(data, config, grids, nested=True)
    problem.folds.check_nested()
    write_folds(output, problem.folds.all_nested(), problem.data.positions)
    count = problem.config.repetitions
    click.echo(
        f"Wrote {shown(output)}: {count} repetition{'s' * (count > 1)} of "
        f"{problem.config.outer_folds} outer folds of {data.name}, each with its inner folds. "
        "Repetitions, folds and the graphs' positions count from 0."
    )


def _read_configs(
    load: Loader, names: tuple[str, ...], flags: dict[str, Any], results_dir: Path
) -> tuple[dict[Path, "Config"], dict[str, Any] | None]:
    """Return the configs by their results folders, and the grids that `Problem` takes."""
    from halting.datasets import ReadOptions
    from halting.selection.config import find_config

    if load.source is None and not names:
        raise click.UsageError("Give a DATASET, or a config with --config.")
    if load.source and load.source.lower().endswith((".yaml", ".yml")):
        raise click.UsageError(f"Give a config as --config {load.source}.")
    paths: dict[Path, Path | None] = {} if names else {results_dir: None}
    for one in map(find_config, names):
        if (other := paths.setdefault(results_dir / one.stem, one)) != one:
            raise HaltingError(f"{other} and {one} would share one results folder. Rename one.")
    configs: dict[Path, Config] = {}
    for folder, path in paths.items():
        config, grids = search_config(path, flags)
        keys = load.keywords(asdict(config.read_options))
        edition = keys.pop("edition", config.edition)
        reader = {key: value for key, value in keys.items() if key not in ("data_dir", "mirror")}
        config = config.overridden({"read_options": ReadOptions(**reader), "edition": edition})
        if load.source is None:
            configs |= config.by_folder(folder)
            continue
        # As one of a list, it has a folder named after it, and the config's edition only if it can.
        [(own, config)] = config.overridden({"dataset": [load.source]}).by_folder(folder).items()
        configs[own] = config.overridden({"edition": load.given.get("edition", config.edition)})
    return configs, None if names else grids


def _describe(experiment: "Experiment", folder: Path, jobs: int) -> float:
    """Print what is left to do, and return its seconds."""
    from halting.experiments.estimate import estimate, memory_needed
    from halting.experiments.progress import format_duration
    from halting.experiments.runner import stored_so_far, tasks_left
    from halting.resources import format_bytes

    stored = stored_so_far(experiment, folder)
    left = tasks_left(experiment, stored)
    click.echo(f"{folder}: {len(stored.records):,} tasks done, {len(left):,} left")
    if not left:
        return 0.0
    cost = estimate(experiment, left)
    seconds = (cost.kernel_seconds + cost.fit_seconds) / jobs
    cache = f"; {format_bytes(cost.cache_bytes)} of new cache on disk" if cost.cache_bytes else ""
    click.echo(
        f"  memory: about {format_bytes(memory_needed(experiment, jobs))} for the fits{cache}\n"
        f"  time:   roughly {format_duration(seconds)} with --jobs {jobs}, "
        f"from a timed sample of {cost.sampled:,} of the {len(experiment.truth):,} graphs"
    )
    return seconds


def _run(
    experiment: "Experiment", folder: Path, scheduler: str | None, sample: int | None
) -> "StoredRun":
    from halting.experiments.cluster import cluster_executor
    from halting.experiments.estimate import memory_needed
    from halting.experiments.runner import run_experiment
    from halting.report.tables import terminal_table, write_predictions, write_tables
    from halting.resources import job_count, require_memory
    from halting.selection.workers import local_executor

    jobs = 0 if scheduler else job_count(experiment.n_jobs)
    remedies = ["lower --jobs"] * (jobs > 1) + ["set 'method: landmarks', with few landmarks"]
    require_memory(memory_needed(experiment, jobs), "This run", f"You can {' or '.join(remedies)}.")
    executor = cluster_executor(scheduler) if scheduler else local_executor(jobs)
    try:
        with _without_native_stderr() if experiment.config.solver == "libsvm" else nullcontext():
            run = run_experiment(experiment, folder, executor, sample)
    except KeyboardInterrupt:
        stop_at_once(f"Finished tasks are saved in {folder}; run the same command again to resume.")
    write_tables(run)
    write_predictions(run, experiment.dataset.ids)
    click.echo(terminal_table(run))
    click.echo(f"Results are in {folder}.")
    if experiment.config.predictions:
        click.echo(
            "In predictions.csv, repetitions and folds count from 0. Graphs go by their ids, or "
            "else count from 1."
        )
    return run


@contextmanager
def _without_native_stderr() -> Iterator[None]:
    """Hide the warning that LIBSVM prints for every capped fit; the tables count them."""
    with os.fdopen(os.dup(2), "w", 1, "utf-8") as original, Path(os.devnull).open("w") as sink:
        os.dup2(sink.fileno(), 2)
        try:
            with redirect_stderr(original) if sys.stderr is sys.__stderr__ else nullcontext():
                yield
        finally:
            os.dup2(original.fileno(), 2)
