"""``halting run``."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from halting.cli.interrupts import stop_at_once
from halting.cli.options import data_dir_option, jobs_option, mirror_option, results_dir_option
from halting.errors import HaltingError

if TYPE_CHECKING:
    from halting.experiments.experiment import Experiment
    from halting.experiments.results import StoredRun
    from halting.selection.config import Config


@click.command("run")
@click.option(
    "--config",
    "names",
    metavar="FILE",
    required=True,
    multiple=True,
    help="A path, or a name in configs/ or among the shipped configs. May be repeated.",
)
@click.option("--repetitions", type=click.IntRange(1, 1000), help="Override the config's number.")
@click.option(
    "--skip-invalid", is_flag=True, help="Leave out rows that cannot be read, or have no class."
)
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Compute on this Dask cluster.")
@results_dir_option
@click.option("--dry-run", is_flag=True, help="Say what is left and what it will cost, and stop.")
@click.option(
    "--sample", type=click.IntRange(min=1), help="Compute only this many tasks, drawn at random."
)
@data_dir_option
@mirror_option
def run_command(
    names: tuple[str, ...],
    repetitions: int | None,
    skip_invalid: bool,
    jobs: int | None,
    scheduler: str | None,
    results_dir: Path,
    dry_run: bool,
    sample: int | None,
    data_dir: Path | None,
    mirror: str | None,
) -> None:
    """Run nested cross-validation, or resume it, and write tables of scores."""
    # A mistake in a config need not wait for the imports below.
    configs = _read_configs(names, results_dir, repetitions, skip_invalid)

    from halting.experiments.experiment import Experiment
    from halting.experiments.progress import format_duration
    from halting.report.tables import write_scores_csv
    from halting.resources import job_count

    # All are checked before the first starts.
    experiments = {
        folder: Experiment(config, data_dir=data_dir, mirror=mirror, n_jobs=jobs)
        for folder, config in configs.items()
    }
    if dry_run:
        total = sum(_describe(one, folder, job_count(jobs)) for folder, one in experiments.items())
        if total and len(experiments) > 1:
            click.echo(f"In all: roughly {format_duration(total)}.")
        if total and scheduler:
            click.echo("Times are for this machine. A cluster divides the work among its threads.")
        return
    runs = [
        _run(experiment, folder, scheduler, sample) for folder, experiment in experiments.items()
    ]
    for folder in dict.fromkeys(run.folder.parent for run in runs):
        if folder != results_dir:  # that of a config which lists datasets
            write_scores_csv(folder / "scores.csv", [r for r in runs if r.folder.parent == folder])
            click.echo(f"For one table of all datasets: halting table {folder} -o table.md")
    click.echo(f"For figures: halting plot --results-dir {results_dir}")


def _read_configs(
    names: tuple[str, ...], results_dir: Path, repetitions: int | None, skip_invalid: bool
) -> dict[Path, "Config"]:
    """Return the configs by their results folders."""
    from halting.selection.config import find_config, read_config

    overrides = {"repetitions": repetitions} if repetitions else {}
    paths: dict[Path, Path] = {}
    for path in map(find_config, names):
        if (other := paths.setdefault(results_dir / path.stem, path)) != path:
            raise HaltingError(f"{other} and {path} would share one results folder. Rename one.")
    configs: dict[Path, Config] = {}
    for folder, path in paths.items():
        config = read_config(path)
        if skip_invalid:
            config = config.overridden(
                {"read_options": replace(config.read_options, skip_invalid=True)}
            )
        configs |= config.overridden(overrides).by_folder(folder)
    return configs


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
