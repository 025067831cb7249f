"""The entries of a journal, which is the stored format of results."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

# The format of the lines that are written. Format 2 added metrics, splits and methods. In format 3
# the positive class has the code 1, and a run names its folds. Later fields have defaults.
FORMAT = 3
SURVEY_FORMAT = 1
# K_GR is summed to a relative 1e-10, so a survey lets an inequality be missed by this much of it.
SURVEY_SLACK = 1e-9

INFINITE_VIOLATION = 1e300  # JSON has no infinity


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Series(_Stored):
    """One Gram matrix under one protocol. `key` hashes everything that affects its records."""

    key: str
    kernel: str
    params: dict[str, Any]
    added_edges: float
    decay: float | None  # λ as a number, for the kernels that have one
    repetition: int | None = None  # set if the graphs' edges were drawn for this one alone
    normalize: bool | None = None  # set if the config searches it
    # Set if the dense Gram matrix was not used. Features are exact, and landmarks approximate.
    method: Literal["features", "landmarks"] | None = None

    def serves(self, repetition: int) -> bool:
        """Return whether a repetition has tasks of this series."""
        return self.repetition in (None, repetition)

    @property
    def edges_clause(self) -> str:
        """The words that follow a kernel's name if edges were added."""
        return f" with {self.added_edges:g} added edges" * bool(self.added_edges)

    def __str__(self) -> str:
        values = (f"{name}={value}".replace(" ", "") for name, value in self.params.items())
        normalised = " normalised" * bool(self.normalize)
        return " ".join([self.kernel, *values]) + normalised + self.edges_clause


class Repeats(_Stored):
    """The sets of identical graphs in a user's dataset, and what the folds do with them."""

    sets: int
    graphs: int
    conflicting: int  # sets whose classes or targets differ
    parted: int = 0  # sets that random or given folds divide
    groups_joined: int = 0  # how many fewer groups there are, once those that share a set are one

    def describe(self, regression: bool) -> str:
        """Return the facts as two sentences."""
        found = (
            f"{self.graphs:,} graphs are repeats, in {self.sets:,} set{'s' * (self.sets > 1)} of "
            f"identical ones; in {self.conflicting:,} the {'targets' if regression else 'classes'} "
            "differ."
        )
        if self.parted:
            which = "may divide all" if self.parted == self.sets else f"divide {self.parted:,}"
            return (
                f"{found} The folds that were asked for {which} of the sets, which flatters scores."
            )
        joined = f", which joins groups and leaves {self.groups_joined:,} fewer"
        return f"{found} Each set stays in one fold{joined * bool(self.groups_joined)}."


class DatasetFacts(_Stored):
    """What reports need to know about a dataset."""

    name: str
    edition: str | None
    digest: str
    statistics: dict[str, Any]
    majority_share: float  # 0 in regression
    classes: tuple[str, ...] | None = None  # their names, by code
    repeats: Repeats | None = None


class Provenance(_Stored):
    """Where and when a run computed its records. No key depends on it."""

    sources: str  # a hash of the source files that compute scores
    date: str  # the day on which the run started, in UTC
    processor: str
    blas: str
    on_cluster: bool  # if so, the machine is the one that computed the kernels, not the fits


class RunEntry(_Stored):
    """What was asked for. A journal's last one says which of its records are current."""

    format: int = FORMAT
    type: Literal["run"] = "run"
    id: str
    config: dict[str, Any]
    dataset: DatasetFacts
    series: tuple[Series, ...]
    versions: dict[str, str]
    provenance: Provenance | None = None
    folds: str | None = None  # a hash of them, unless they are drawn at random, graph by graph


class Predictions(_Stored):
    """What a model said of its test fold. Classes are codes, as in its run's `classes`."""

    graphs: tuple[int, ...]  # positions in the dataset
    truth: tuple[float, ...]
    predicted: tuple[float, ...]
    # A row for each graph, with a column for each class; with two classes, only the second's.
    scores: tuple[tuple[float, ...], ...] | None = None

    def reversed(self) -> "Predictions":
        """Return the same predictions, with the codes of two classes exchanged."""
        return Predictions(
            graphs=self.graphs,
            truth=tuple(1 - code for code in self.truth),
            predicted=tuple(1 - code for code in self.predicted),
            scores=self.scores and tuple((-score,) for [score] in self.scores),
        )


class Scores(_Stored):
    """The outcome of one outer fold. Fits are two-class fits; accuracies are fractions of 1.

    A greater inner score is always better, so those of an error such as RMSE are negated.
    """

    inner_scores: tuple[float, ...] = Field(min_length=1)
    C: float
    test_correct: int = Field(ge=0)
    test_size: int = Field(gt=0)
    fits: int
    unconverged: int
    worst_violation: float  # among the unconverged; 0 if there are none
    capped: int
    seconds: float
    # One count for each C, so that a report can select under any cap on C. The first is absent
    # if only the best C was fitted to the whole training part, the second if every fit converged.
    test_correct_by_cost: tuple[int, ...] | None = None
    unconverged_by_cost: tuple[int, ...] | None = None
    test_score: float | None = None  # set if the metric is not accuracy
    baseline: float | None = None  # the trivial predictor's; if absent, the majority share
    train_size: int | None = None  # if absent, all the graphs outside the test fold
    predictions: Predictions | None = None

    @property
    def value(self) -> float:
        """The test score, in the metric's own unit."""
        return self.test_correct / self.test_size if self.test_score is None else self.test_score


class Record(_Stored):
    """One finished task, and the id of the run entry that it was computed under."""

    format: int = FORMAT
    type: Literal["record"] = "record"
    run: str
    key: str
    repetition: int
    fold: int
    seeds: tuple[int, int]
    scores: Scores

    @property
    def task(self) -> tuple[str, int, int]:
        """What identifies the record."""
        return self.key, self.repetition, self.fold


class SurveyEntry(_Stored):
    """Facts about all pairs of a dataset's graphs, from `halting.analysis.survey`."""

    format: int = FORMAT
    type: Literal["survey"] = "survey"
    run: str
    digest: str
    survey: dict[str, Any]


Entry = RunEntry | Record | SurveyEntry
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="type")])
