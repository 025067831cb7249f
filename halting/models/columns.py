"""The order of the columns of attributes, which a kernel compares by position."""

from typing import TYPE_CHECKING

from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.kernels.catalog import Setting

if TYPE_CHECKING:
    from halting.models.model import Model


def attribute_columns(setting: Setting, options: ReadOptions) -> dict[str, list[str]]:
    """Return the names of the "vertex" and "edge" attributes that a kernel reads, in order."""
    given = {"vertex": options.vertex_attributes, "edge": options.edge_attributes}
    return {
        kind: [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
        for kind, names in given.items()
        if f"{kind}_gamma" in setting.params
    }


def require_same_order(model: "Model", options: ReadOptions) -> None:
    """Refuse the training columns in another order. Columns with other names may be meant."""
    new = attribute_columns(model.setting, options)
    for kind, names in model.training.get("attribute_columns", {}).items():
        before, now = ([name.casefold() for name in one] for one in (names, new[kind]))
        if before != now and sorted(before) == sorted(now):
            raise HaltingError(
                f"The model was trained on the {kind} attributes in another order. "
                f"Give --{kind}-attributes {','.join(names)}."
            )
