"""What ``train`` says of its search."""

from collections.abc import Iterator, Sequence

from halting.models.model import Model
from halting.models.training import Candidate, best
from halting.selection.choice import grid_edges
from halting.selection.metrics import imbalance_hint
from halting.selection.problem import Problem


def summarise(problem: Problem, model: Model, candidates: Sequence[Candidate]) -> Iterator[str]:
    """Yield the lines to print: the data, each setting's score, and how to read them."""
    chosen, n_graphs, used = best(candidates), len(problem.truth), model.training["graphs"]
    kind = (
        f"targets from {problem.truth.min():g} to {problem.truth.max():g}"
        if model.is_regressor
        else f"{len(model.classes)} classes (the largest has {100 * problem.majority_share:.1f} %)"
    )
    n_folds = model.training["folds"]
    folds = f"{n_folds} folds" if n_folds > 1 else "1 validation part"
    yield f"{problem.data.name}: {n_graphs:,} graphs, {kind}, {folds}"
    yield from _table(problem, model, candidates)
    yield f"Method: {_method(model)}."
    if used < n_graphs:
        yield f"The model is fitted to {used:,} graphs. The splits keep {n_graphs - used:,} out."
    if (count := len(candidates) * len(problem.costs)) > 1:
        yield (
            f"The score marked * is optimistic, being the best of {count} candidates. "
            "For an unbiased estimate, use 'halting run'."
        )
    grid = [one.setting.params for one in candidates if one.setting.kernel == chosen.setting.kernel]
    if edges := grid_edges([chosen.setting.params | {"C": chosen.cost}], grid, problem.costs):
        yield f"The choice is at the edge of the grid, with {edges}. A wider one may do better."
    if problem.metric.name == "accuracy" and (hint := imbalance_hint(problem.majority_share)):
        yield hint


def _table(problem: Problem, model: Model, candidates: Sequence[Candidate]) -> Iterator[str]:
    metric, chosen = problem.metric, best(candidates)
    names = [f"{one.setting}{', normalised' * one.normalize}" for one in candidates]
    baseline = "Baseline: the mean" if metric.regression else "Baseline: the largest class"
    width, room = max(map(len, [baseline, *names])), max(len(metric.title), len("100.0 %"))
    yield f"  {'Setting':{width}}  {'Best C':>9}  {metric.title:>{room}}"
    for name, one in zip(names, candidates, strict=True):
        row = f"{name:{width}}  {one.cost:9.4g}  {metric.format(metric.sign * one.score):>{room}}"
        if one.tally.unconverged:
            row += f"  ({one.tally.unconverged:,} of {one.tally.fits:,} fits did not converge)"
        yield f"{'*' if one is chosen else ' '} {row}"
    yield f"  {baseline:{width}}  {'':9}  {metric.format(model.training['baseline']):>{room}}"


def _method(model: Model) -> str:
    if model.method == "gram":
        return f"{'kernel ridge' if model.is_regressor else 'C-SVC'} on the exact Gram matrix"
    learner = "ridge regression" if model.is_regressor else "linear SVM (squared hinge)"
    if model.method == "features":
        return f"{learner} on {model.coefficients.shape[1]:,} exact sparse features"
    return f"{learner} on {len(model.support):,} Nyström landmarks, which approximate the kernel"
