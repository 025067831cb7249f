"""A diagnosis in words, with the paper's advice applied to it."""

from textwrap import fill

from halting.analysis.diagnosis import HALTING_BELOW, NEAR_LIMIT, Decay, Diagnosis
from halting.render.markup import Table, one_line

# Walks of this length and more are shown together.
SHOWN = 5
LENGTHS = (*map(str, range(SHOWN)), f"{SHOWN}+")
ORIGINS = {"grid": "", "max": "max", "near-limit": f"{NEAR_LIMIT} × limit"}


def grouped(shares: list[float]) -> list[float]:
    """Return the share of each of `LENGTHS`."""
    return [*shares[:SHOWN], sum(shares[SHOWN:])]


def basis(found: Diagnosis) -> str:
    """Return a sentence on the pairs that were measured."""
    pairs = f"all {found.pairs:,} pairs" if found.pairs > 1 else "the graph paired with itself"
    if found.sampled_pairs < found.pairs:
        pairs = (
            f"a random sample of {found.sampled_pairs:,} of the {found.pairs:,} pairs "
            f"(seed {found.seed})"
        )
    cause = "having no vertices that match" if _is_soft(found) else "sharing no vertex label"
    without = f" Left out for {cause}: {found.undefined_pairs:,}."
    return f"Measured on {pairs}." + without * bool(found.undefined_pairs)


def advice(found: Diagnosis) -> list[str]:
    """Return the paper's three recommendations as they apply, or why they do not."""
    measured = [one for one in found.lambdas if one.shares]
    stepless = "k-step with steps=0" if _is_soft(found) else "vertex-histogram"
    if not found.max_product_degree:
        edge = "an edge of positive weight" if found.params.get("weighted") else "an edge"
        return [
            f"No graph has {edge}, so every walk kernel equals {_no_steps(found)} at "
            f"every λ. Use {stepless}, or check that the edges were read."
        ]
    if 2 * found.undefined_pairs > found.sampled_pairs or not measured[-1].median_deviation:
        return [_on_no_walks(found)]
    top = next(one for one in found.lambdas if one.origin == "max")
    steps = (
        "Use k-step, with k chosen by cross-validation: K_GR halts here even at max."
        if top.halts
        else "Try k-step, with k chosen by cross-validation."
    )
    return [
        _on_decay(top, measured),
        f"Compare with the baselines {stepless}, vertex-edge-histogram and histogram. Only "
        "accuracy shows whether longer walks help: an SVM can use even a small deviation.",
        f"{steps} It cannot halt, and new graphs of higher degree cannot make it diverge.",
    ]


def _is_soft(found: Diagnosis) -> bool:
    """Return whether vertices match by more than equal labels, so that W_0 is not K_VH."""
    return "vertex_gamma" in found.params or "vertex_mismatch" in found.params


def _no_steps(found: Diagnosis) -> str:
    return "the kernel of no steps" if _is_soft(found) else "the vertex histogram kernel"


def _on_no_walks(found: Diagnosis) -> str:
    # A walk that may go back along a shared edge never ends. Others can end after one step.
    ends = found.directed or not found.params.get("backtracking", True)
    shared = "walk of two steps" if ends else "labelled edge"
    equal = "the histogram kernel" if ends else _no_steps(found)
    gammas = [name for name in found.params if name.endswith("_gamma")]
    return (
        f"Most of the measured pairs share no {shared}, so their walk kernels equal "
        f"{equal} at every λ. If the labels are names or measurements, set "
        "vertices=unlabelled or edges=unlabelled, or choose another label."
    ) + f" If the attributes lie too far apart, lower {' or '.join(gammas)}." * bool(gammas)


def subject(name: str, found: Diagnosis) -> str:
    """Return a dataset's name with the kernel's options."""
    return ", ".join([name, *(f"{key}={value}" for key, value in found.params.items())])


def _on_decay(top: Decay, measured: list[Decay]) -> str:
    halted, largest = [one for one in measured if one.halts], measured[-1]
    if largest.halts:
        return f"K_GR halts at every λ tried. Even at {largest.value:.3g}, {_effect(largest)}."
    text = f"K_GR halts at λ = {halted[-1].value:.3g} and below. " if halted else ""
    if not top.converges:
        text += "It diverges at max, as a regular component has the largest degree. "
    elif not top.halts:
        text += f"Keep λ close to max = {top.value:.3g}, where {_effect(top)}. "
    if largest is not top:
        text += f"On these graphs λ = {largest.value:.3g} still converges, and {_effect(largest)}."
    return text.rstrip()


def _effect(decay: Decay) -> str:
    return f"longer walks add {_percent(decay.median_deviation)} % to K_H on the median pair"


def _percent(fraction: float | None) -> str:
    if fraction is None:
        return "inf"
    return f"{100 * fraction:,.0f}" if fraction >= 1 else f"{100 * fraction:.3g}"


def _row(decay: Decay) -> list[str]:
    name = f"{decay.value:.3g} {ORIGINS[decay.origin]}".rstrip()
    if decay.shares is None:
        return [name, "" if decay.converges else "diverges", *[""] * (len(LENGTHS) + 3)]
    return [
        name,
        "halts" if decay.halts else "",
        *(f"{100 * share:.2f}" for share in grouped(decay.shares)),
        _percent(decay.median_deviation),
        _percent(decay.median_bound),
        f"{decay.infinite_bounds:,}",
    ]


def _limits(found: Diagnosis) -> str:
    if not (degree := found.max_product_degree):
        return "No edges: every λ converges."
    shown = f"{degree:,}" if isinstance(degree, int) else f"{degree:,.6g}"
    top = f"max    1/max Δ× = 1/{shown} = {found.lambda_max:.6g}"
    if not found.lambda_limit:
        return f"{top}\nlimit  none  (every walk ends, so every λ converges)"
    return (
        f"{top}\nlimit  1/max μ× = 1/{found.max_product_eigenvalue:,.6g} = "
        f"{found.lambda_limit:.6g}  (K_GR converges exactly below it)"
    )


def describe(name: str, found: Diagnosis) -> str:
    """Return a diagnosis for the terminal."""
    table = Table(
        f"{basis(found)} In percent: the mean share of K_GR in walks of each length, the median "
        "deviation K_GR/K_H − 1, and the median of its bound ε′. The last column counts pairs.",
        ["λ", "", *LENGTHS, "Deviation", "Bound ε′", "ε′ = inf"],
        [_row(decay) for decay in found.lambdas],
        [f'"halts" means a median deviation below {_percent(HALTING_BELOW)} %.'],
        labels=2,
    )
    points = [
        fill(text, 100, initial_indent="- ", subsequent_indent="  ") for text in advice(found)
    ]
    graphs = f"{found.graphs:,} {'directed ' * found.directed}graph{'s' * (found.graphs > 1)}"
    head = f"{subject(one_line(name), found)}: {graphs}\n{_limits(found)}"
    return "\n\n".join([head, table.terminal(), "\n".join(["Advice", *points])])
