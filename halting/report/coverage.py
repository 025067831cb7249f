"""How much of the paper's experiments a results folder holds, in words."""

from collections.abc import Iterator, Mapping, Sequence

from halting.experiments.results import StoredRun
from halting.report.paper import DATASETS, MAIN, REPETITIONS, Reproduction, complete_repetitions
from halting.report.study import Study
from halting.report.wording import benchmark_name, listed


def coverage(paper: Reproduction, studies: Sequence[Study]) -> Iterator[str]:
    """Yield paragraphs on what is complete, and on whether one version computed all of it."""
    figures = {"Figure 1": _counts(paper.plain, DATASETS), "Figure 3": _counts(paper.added, MAIN)}
    if all(count >= REPETITIONS for counts in figures.values() for count in counts.values()):
        yield "Every experiment of the paper is complete, with at least its ten repetitions."
    else:
        parts = (f"{figure} has {_in_words(counts)}." for figure, counts in figures.items())
        yield " ".join(
            ["These results are partial: the paper has ten repetitions of each.", *parts]
        )
    studied = [run for study in studies for run in study.runs]
    yield from _origins([*paper.plain.values(), *paper.added.values(), *studied])


def _counts(runs: Mapping[str, StoredRun], names: Sequence[str]) -> dict[str, int]:
    return {name: complete_repetitions(runs[name]) if name in runs else 0 for name in names}


def _in_words(counts: Mapping[str, int]) -> str:
    return "; ".join(
        f"{count or 'no complete'} repetition{'s' * (count > 1)} of "
        + listed(benchmark_name(name) for name in counts if counts[name] == count)
        for count in sorted(set(counts.values()), reverse=True)
    )


def _origins(runs: Sequence[StoredRun]) -> Iterator[str]:
    sources = {run.folder.name: _sources(run) for run in runs}
    sentences = []
    if unknown := [name for name, own in sorted(sources.items()) if None in own]:
        mixed = any(len(sources[name]) > 1 for name in unknown)
        sentences.append(
            f"{'Some' if mixed else 'The'} records of {listed(unknown)} come from an earlier "
            "version, which did not note its code or machine."
        )
    if len(known := set().union(*sources.values()) - {None}) > 1:
        sentences.append(f"{len(known)} different states of the code computed records here.")
    if sentences:
        yield " ".join(
            [*sentences, "The table under Sources, at the end, says what computed what."]
        )


def _sources(run: StoredRun) -> set[str | None]:
    """Return the hashes of the code that computed a run's records, with None if unknown."""
    entries = (run.history.get(one) for one in {record.run for record in run.records.values()})
    return {entry.provenance.sources if entry and entry.provenance else None for entry in entries}
