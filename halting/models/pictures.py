"""Drawing a molecule or a graph in the colours of its vertices' contributions."""

import re
from io import BytesIO
from pathlib import Path
from textwrap import fill
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.image import imread

from halting.datasets import Dataset
from halting.models.explanation import Explanation
from halting.render.style import BLUE, VERMILION, literal, print_style, save_as, short

_COLOURS = LinearSegmentedColormap.from_list("contribution", [BLUE, "white", VERMILION])
_INCHES = (4.5, 3.6)
_PIXELS = (900, 560)  # of a molecule: the figure's width at 200 dots per inch
_ATOM_RADIUS = 0.45  # in RDKit's units, where a bond is about 1.5 long
# Past this many vertices, labels would overlap and Kamada and Kawai's layout would take seconds.
_SMALL_GRAPH = 100
_NAME_LENGTH = 60
_ROUNDING = 1e-10  # as a share of the constant
_BOND_PIXELS = 130  # at most, or a lone atom would fill the picture


def draw(folder: Path, data: Dataset, index: int, explanation: Explanation) -> None:
    """Write one graph's picture, named by its row in the input and its id."""
    parts, name = explanation.contributions, data.ids[index]
    reach = float(abs(parts).max(initial=0))
    if reach <= _ROUNDING * abs(explanation.constant):  # nothing to show, so all stay white
        reach = abs(explanation.constant) or 1.0
    scale = ScalarMappable(Normalize(-reach, reach), _COLOURS)
    with print_style():
        figure = Figure(figsize=_INCHES, layout="constrained")
        axes = figure.subplots()
        axes.set_axis_off()
        if data.structures is None:
            _draw_graph(axes, data.graphs[index].to_networkx(), scale.to_rgba(parts))
        else:
            axes.imshow(_molecule_image(data.molecule(index), scale.to_rgba(parts)))
        total = explanation.constant + parts.sum()
        if explanation.favoured is None:
            title, meaning = f"value {total:.4g}", "Contribution to the value"
        else:
            title = f"class {short(str(explanation.predicted))}, score {total:.3g}"
            meaning = f"Contribution to the score of the class {short(str(explanation.favoured))}"
        axes.set_title(literal(fill(f"{short(name)}: {title}", _NAME_LENGTH)))
        figure.colorbar(
            scale, ax=axes, location="bottom", shrink=0.7, aspect=35, label=literal(meaning)
        )
        # The row keeps names apart that differ only in case, or in what a file name cannot hold.
        safe = re.sub(r"[^\w.-]+", "_", name)[:_NAME_LENGTH]
        save_as(figure, folder / f"{data.positions[index] + 1}-{safe}.png")


def _molecule_image(molecule: Any, colours: np.ndarray) -> np.ndarray:
    from rdkit.Chem import Mol, rdDepictor
    from rdkit.Chem.Draw import rdMolDraw2D

    flat = Mol(molecule)
    rdDepictor.Compute2DCoords(flat)  # an SDF's own may be three-dimensional, or all zero
    canvas, atoms = rdMolDraw2D.MolDraw2DCairo(*_PIXELS), list(range(len(colours)))
    options = canvas.drawOptions()
    options.useBWAtomPalette()  # colour is for the contributions alone
    options.atomHighlightsAreCircles, options.highlightRadius = True, _ATOM_RADIUS
    options.addAtomIndices, options.padding, options.fixedBondLength = True, 0.08, _BOND_PIXELS
    by_atom = dict(zip(atoms, map(tuple, colours.tolist()), strict=True))
    canvas.DrawMolecule(flat, highlightAtoms=atoms, highlightBonds=[], highlightAtomColors=by_atom)
    canvas.FinishDrawing()
    return imread(BytesIO(canvas.GetDrawingText()))


def _draw_graph(axes: Axes, graph: nx.Graph, colours: np.ndarray) -> None:
    small = len(graph) <= _SMALL_GRAPH
    plain = nx.Graph(graph.to_undirected(as_view=True))
    if small and len(graph) and nx.is_connected(plain):
        places = nx.kamada_kawai_layout(plain, weight=None)
    else:
        places = nx.spring_layout(plain, weight=None, seed=0)
    size = min(160, 5000 / max(len(graph), 1))  # in square points
    nx.draw_networkx_edges(graph, places, ax=axes, width=0.6, edge_color="0.4", node_size=size)
    nx.draw_networkx_nodes(
        graph, places, ax=axes, node_color=colours, node_size=size, edgecolors="0.3", linewidths=0.4
    )
    if small:
        labels = graph.nodes(data="label")
        texts = {v: literal(short(str(v if label is None else label))) for v, label in labels}
        nx.draw_networkx_labels(graph, places, texts, ax=axes, font_size=min(7, size**0.5 * 0.7))
