"""What ``train`` says of its search."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf

import numpy as np

from halting.models.mismatch import listed
from halting.models.model import Model
from halting.models.tables import describe_positive, gathered
from halting.selection.choice import choose, grid_edges
from halting.selection.metrics import imbalance_hint
from halting.selection.problem import Problem
from halting.selection.search import Candidate

Trained = tuple[Problem, Model, Sequence[Candidate]]


def summarise(problem: Problem, model: Model, candidates: Sequence[Candidate]) -> Iterator[str]:
    """Yield the lines to print: the data, each setting's score, and how to read them."""
    kind = (
        f"targets from {problem.truth.min():g} to {problem.truth.max():g}"
        if model.is_regressor
        else f"{len(model.classes)} classes (the largest has {100 * problem.majority_share:.1f} %)"
    )
    n_folds = model.training["folds"]
    folds = f"{n_folds} folds" if n_folds > 1 else "1 validation part"
    yield f"{problem.data.name}: {len(problem.truth):,} graphs, {kind}, {folds}"
    yield from _table(problem, model, candidates)
    yield from _notes(problem, model, candidates, brief=False)


def summarise_columns(trained: Mapping[str, Trained]) -> Iterator[str]:
    """Yield a table with a row for each column's model, and the notes on them."""
    rows = [("Column", "Graphs", "Folds", "Metric", "Estimate", "Baseline", "Setting")]
    for name, (problem, model, candidates) in trained.items():
        metric, record, chosen = problem.metric, model.training, candidates[choose(candidates)]
        estimate = "too few" if record["estimate"] is None else metric.format(record["estimate"])
        sizes = f"{record['graphs']:,}", str(record["folds"])
        scores = metric.title, estimate, metric.format(record["baseline"])
        rows.append((name, *sizes, *scores, f"{chosen}, C={chosen.C:g}"))
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    yield "The estimates are for new graphs, and allow for the choice of the setting and C."
    yield from gathered({name: _notes(*one, brief=True) for name, one in trained.items()})


def _notes(
    problem: Problem, model: Model, candidates: Sequence[Candidate], brief: bool
) -> Iterator[str]:
    """Yield what there is to say below a table, which is `brief` if it has only the choice."""
    chosen, n_graphs = candidates[choose(candidates)], len(problem.truth)
    used = model.training["graphs"]
    yield f"Method: {_method(model)}."
    if used < n_graphs:
        yield f"The model is fitted to {used:,} graphs. The splits keep {n_graphs - used:,} out."
    if repeats := problem.splits.repeats:
        yield repeats.describe(model.is_regressor, bool(model.descriptors))
    if problem.class_weight == "balanced":
        yield "The classes have balanced weights, so that each counts as much as any other."
    if len(model.classes) == 2:
        yield (
            f"The positive class is {str(model.positive)!r}." if brief else describe_positive(model)
        )
    elif brief and not model.is_regressor:
        yield f"There are {len(model.classes)} classes: {listed(list(model.classes.tolist()))}."
    if brief and any(-inf in one.inner_scores for one in candidates):
        yield "Some values of C were left out, as their fits did not converge."
    if len(candidates) * len(problem.costs) > 1 and not brief:
        yield _estimate(problem, model, len(candidates) * len(problem.costs))
    grid = [one.setting.params for one in candidates if one.setting.kernel == chosen.setting.kernel]
    if edges := grid_edges([chosen.setting.params | {"C": chosen.C}], grid, problem.costs):
        yield f"The choice is at the edge of the grid, with {edges}. A wider one may do better."
    if problem.metric.name == "accuracy" and (hint := imbalance_hint(problem.majority_share)):
        yield hint


def _estimate(problem: Problem, model: Model, count: int) -> str:
    best_of, estimate = f"the best of {count:,} candidates", model.training["estimate"]
    if estimate is None:
        return f"The score marked * is optimistic, as {best_of}. Too few graphs to say how much."
    return (
        f"Estimated {problem.metric.title} on new graphs: {problem.metric.format(estimate)}. "
        f"Unlike the score marked *, this allows for choosing {best_of}."
    )


def _table(problem: Problem, model: Model, candidates: Sequence[Candidate]) -> Iterator[str]:
    metric, chosen = problem.metric, candidates[choose(candidates)]
    names = list(map(str, candidates))
    baseline = "Baseline: the mean" if metric.regression else "Baseline: the largest class"
    width, room = max(map(len, [baseline, *names])), max(len(metric.title), len("100.0 %"))
    yield f"  {'Setting':{width}}  {'Best C':>9}  {metric.title:>{room}}"
    for name, one in zip(names, candidates, strict=True):
        row = f"{name:{width}}"
        if one.score > -inf:
            row += f"  {one.C:9.4g}  {metric.format(metric.sign * one.score):>{room}}"
        if left_out := [f"{cost:.4g}" for cost in problem.costs[np.isinf(one.inner_scores)]]:
            row += f"  (left out, as fits did not converge: C={', '.join(left_out)})"
        yield f"{'*' if one is chosen else ' '} {row}"
    yield f"  {baseline:{width}}  {'':9}  {metric.format(model.training['baseline']):>{room}}"


def _method(model: Model) -> str:
    if model.method == "gram":
        return f"{'kernel ridge' if model.is_regressor else 'C-SVC'} on the exact Gram matrix"
    learner = "ridge regression" if model.is_regressor else "linear SVM (squared hinge)"
    if model.method == "features":
        return f"{learner} on {model.coefficients.shape[1]:,} exact sparse features"
    return f"{learner} on {len(model.support):,} Nyström landmarks, which approximate the kernel"
