"""The versions of a dataset's graphs that an experiment runs on, as in the paper's Figure 3."""

from typing import NamedTuple

from halting.graphs import Graphs
from halting.graphs.generators import add_edges, replace_edges
from halting.kernels.catalog import Setting
from halting.selection.config import Config

_VERTEX_KERNELS = ("vertex-histogram", "gaussian-vertex-histogram")


class Draw(NamedTuple):
    """A mean number of added edges, and the one repetition that uses them, or None if all do."""

    added_edges: float
    repetition: int | None

    def graphs(self, original: Graphs, config: Config) -> Graphs:
        """Return the graphs with this draw's edges."""
        seed, draw = config.seed, self.repetition or 0
        graphs = replace_edges(original, seed, draw) if config.replace_edges else original
        return add_edges(graphs, self.added_edges, seed, draw)

    def settings(self, graphs: Graphs, config: Config) -> list[Setting]:
        """Return the config's settings, less each λ that random edges have put above ``max``.

        Only grids that hold ``max`` are trimmed. In others, a λ that diverges is refused.
        """
        settings = config.settings

        def too_large(setting: Setting) -> bool:
            top = Setting(setting.kernel, setting.params | {"lambda": "max"})
            return top in settings and (setting.decay(graphs) or 0) > (top.decay(graphs) or 0)

        random = self.added_edges or config.replace_edges
        return [setting for setting in settings if not (random and too_large(setting))]

    def describe(self, config: Config) -> str:
        """Return what follows the dataset's name in a message."""
        changes = ["replaced edges"] * config.replace_edges
        changes += [f"{self.added_edges:g} added edges"] * bool(self.added_edges)
        repetition = "" if self.repetition is None else f" in repetition {self.repetition + 1}"
        return f" with {' and '.join(changes)}{repetition}" if changes else ""


def draws_of(config: Config) -> list[Draw]:
    """Return a config's draws, by rising number of added edges."""
    return [
        Draw(mean, repetition)
        for mean in sorted({0.0, *config.added_edges})
        for repetition in (
            range(config.repetitions)
            if config.redraw_edges and (mean or config.replace_edges)
            else [None]
        )
    ]


def ignores_edges(setting: Setting) -> bool:
    """Return whether a setting has the same Gram matrix in every draw."""
    return setting.kernel in _VERTEX_KERNELS and setting.params.get("vertices") != "degree"
