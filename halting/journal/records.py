"""The entries of a journal, which is the stored format of results."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_serializer

FORMAT = 1
SURVEY_FORMAT = 1
# K_GR is summed to a relative 1e-10, so a survey lets an inequality be missed by this much of it.
SURVEY_SLACK = 1e-9


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_serializer(mode="wrap")
    def _without_absent_fields(self, dump: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        """Leave out the optional fields that are None, which would be much of a journal."""
        fields = type(self).model_fields
        return {
            name: value
            for name, value in dump(self).items()
            if value is not None or fields[name].is_required()
        }


class Series(_Stored):
    """One Gram matrix under one protocol. `key` hashes everything that affects its records."""

    key: str
    kernel: str
    params: dict[str, Any]
    added_edges: float
    decay: float | None  # λ as a number, for the kernels that have one


class DatasetFacts(_Stored):
    """What reports need to know about a dataset."""

    name: str
    edition: str | None
    digest: str
    statistics: dict[str, Any]
    majority_share: float


class RunEntry(_Stored):
    """What was asked for. A journal's last one says which of its records are current."""

    format: int = FORMAT
    type: Literal["run"] = "run"
    id: str
    config: dict[str, Any]
    dataset: DatasetFacts
    series: tuple[Series, ...]
    versions: dict[str, str]


class Scores(_Stored):
    """The outcome of one outer fold. Fits are two-class fits; scores are fractions of 1."""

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
