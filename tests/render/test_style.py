"""Figures follow the user's matplotlibrc."""

import warnings

import matplotlib
import pytest
from matplotlib.colors import to_hex
from report_runs import made_up

from halting.render.style import print_style, rendered
from halting.report.figures import figure_1


def drawn(tmp_path, monkeypatch, settings):
    """Return the first line's colour, a tick's label, and the width of the PNG in pixels."""
    (tmp_path / "matplotlibrc").write_text(settings)
    monkeypatch.setenv("MATPLOTLIBRC", str(tmp_path))
    before = dict.copy(matplotlib.rcParams)
    with print_style(), warnings.catch_warnings(action="error"):
        figure = figure_1([made_up(tmp_path, "a_b & 100%", kernels=["k-step"])], ["k-step"])
        png, axes = rendered(figure, ["png"])["png"], figure.axes[1]
        colour = to_hex(axes.lines[0].get_color())
    assert dict.copy(matplotlib.rcParams) == before
    return colour, axes.get_xticklabels()[0], int.from_bytes(png[16:20])


def test_what_it_sets_wins_even_if_that_is_matplotlibs_default(tmp_path, monkeypatch):
    settings = "font.family: sans-serif\nfont.size: 10\nsavefig.dpi: 50\n"
    settings += "axes.prop_cycle: cycler(color=['123456'])\n"
    colour, label, width = drawn(tmp_path, monkeypatch, settings)
    assert (colour, label.get_fontfamily()[0], width) == ("#123456", "sans-serif", 350)
    assert label.get_size() == pytest.approx(8.33)


def test_the_rest_is_our_style_and_nothing_breaks_the_labels_or_the_layout(tmp_path, monkeypatch):
    settings = "backend: TkAgg\ntext.usetex: True\nfigure.autolayout: True\n"
    colour, label, width = drawn(tmp_path, monkeypatch, settings)
    assert (colour, label.get_fontfamily()[0], width) == ("#0072b2", "STIXGeneral", 1400)
    assert not label.get_usetex()
