"""One table, written for the terminal, Markdown, LaTeX and CSV. Its text is always literal."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill

from halting.io.files import write_text
from halting.render.outputs import SIGNATURE

_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "×": r"$\times$",
    "–": "--",
    "−": "$-$",
    "′": "$'$",
    "≈": r"$\approx$",
    "≤": r"$\leq$",
    "•": r"$\bullet$",
    "◦": r"$\circ$",
    "ᵏ": "$^k$",
}
# pdfLaTeX has Greek only in mathematics, and there only the letters that look unlike Latin ones.
_LATEX |= {
    letter: rf"$\{name if letter.islower() else name.title()}$"
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")]
}
# A table that is wider than the text is shrunk if graphicx is loaded, and else stays centred.
_FITTED = (
    r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
    r"\makebox[\linewidth]{\usebox0}",
)
_SUPERSCRIPT = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_LOWERED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
# An underscore inside a word, as in K_GR, has no meaning in Markdown.
_MARKDOWN = re.compile(r"[\\`*\[\]<|$~#]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")


class Formula(str):
    """Plain text that has a better form in LaTeX."""

    latex: str

    def __new__(cls, plain: str, latex: str) -> "Formula":
        self = super().__new__(cls, plain)
        self.latex = latex
        return self


class Bold(str):
    """A cell that stands out. In the terminal it gets an asterisk."""


def one_line(text: str) -> str:
    """Return text with a space in place of each line break or other control character."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _plain(text: str) -> str:
    return f"* {one_line(text)}" if isinstance(text, Bold) else one_line(text)


def markdown(text: str) -> str:
    r"""Return Markdown that shows `text` as typed.

    >>> print(markdown("K_GR on D&D | *new*"))
    K_GR on D&D \| \*new\*
    """
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(text))
    return f"**{escaped}**" if isinstance(text, Bold) else escaped


def latex(text: str) -> str:
    r"""Return LaTeX that shows `text` as typed.

    >>> print(latex("D&D, 5 ± 1 %"))
    D\&D, 5 $\pm$ 1 \%
    """
    if isinstance(text, Formula):
        return f"${text.latex}$"
    escaped = re.sub(r"-(?=-)", "-{}", one_line(text)).translate(str.maketrans(_LATEX))
    escaped = _SUPERSCRIPT.sub(lambda power: f"$^{{{power[0].translate(_LOWERED)}}}$", escaped)
    return rf"\textbf{{{escaped}}}" if isinstance(text, Bold) else escaped


@dataclass(frozen=True)
class Table:
    """A caption, cells and notes. The first `labels` columns are words, and the rest numbers."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    labels: int = 1

    def terminal(self) -> str:
        rows = [list(map(_plain, row)) for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(
                cell.ljust(width) if column < self.labels else cell.rjust(width)
                for column, (cell, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
            for row in rows
        ]
        caption, *notes = [fill(one_line(text), 100) for text in (self.caption, *self.notes)]
        return "\n".join(filter(None, [caption, *lines, *notes]))

    def markdown(self) -> str:
        rule = ["---" if column < self.labels else "--:" for column in range(len(self.header))]
        header, *rows = [list(map(markdown, row)) for row in (self.header, *self.rows)]
        cells = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        return "\n\n".join(
            filter(None, [markdown(self.caption), cells, *map(markdown, self.notes)])
        )

    def latex(self, label: str = "") -> str:
        """Return a table environment. `label` may hold any text, and follows ``tab:``."""
        label = re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-") or "results"
        header, *rows = [" & ".join(map(latex, row)) + r" \\" for row in (self.header, *self.rows)]
        columns = ("l" * self.labels).ljust(len(self.header), "r")
        return "\n".join(
            [
                r"\begin{table}",
                r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
                rf"\caption{{{latex(self.caption)}}}\label{{tab:{label}}}",
                rf"\smallskip\sbox0{{\begin{{tabular}}{{{columns}}}",
                *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
                r"\end{tabular}}",
                *_FITTED,
                *(rf"\par\smallskip\raggedright {latex(note)}" for note in self.notes),
                r"\end{table}",
            ]
        )

    def document(self, suffix: str, label: str = "") -> str:
        """Return the content of a ``.md`` or a ``.tex`` file."""
        if suffix == ".md":
            return f"<!-- {SIGNATURE}. -->\n\n{self.markdown()}\n"
        needs = "Needs booktabs, and graphicx to shrink a wide table."
        return f"% {SIGNATURE}. {needs}\n{self.latex(label)}\n"

    def write(self, stem: Path, owner: str = "") -> None:
        """Write `stem`.md and `stem`.tex, labelled by any `owner` and the files' name."""
        for suffix in (".md", ".tex"):
            path = stem.with_suffix(suffix)
            write_text(path, self.document(suffix, f"{owner} {path.stem}"))
