import shutil
import subprocess

import pytest
from experiment_runs import invoke
from report_runs import made_up, over_costs, survey, without_figures

from halting.render.markup import Bold, latex

ODD_NAME = r"[a] 5% $x_1^2$ & #{~}\ <é> λ--Δ"


@pytest.mark.parametrize(
    ("text", "expected"),
    [("2⁻⁷ × λ", r"2$^{-7}$ $\times$ $\lambda$"), (Bold("• 5 %"), r"\textbf{$\bullet$ 5 \%}")],
)
def test_symbols(text, expected):
    assert latex(text) == expected


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_kind_of_table_compiles(tmp_path):
    added = {"added_edges": [10, 20, 50, 100], "write": True}
    made_up(tmp_path / "enzymes", "ENZYMES", survey=survey("ENZYMES"), **added)
    made_up(tmp_path / "control", "ENZYMES", replace_edges=True, **added)
    over_costs(tmp_path / "costs", lambda *_: 0.5, unconverged=(1,) * 11, write=True)
    made_up(tmp_path / "odd", ODD_NAME, metric="r2", kernels=["k-step"], write=True)
    without_figures(tmp_path)
    invoke("table", tmp_path, "--baseline", "k-step", "-o", tmp_path / "table.tex")
    tables = [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.tex")]
    assert {"table-1.tex", "lambda-c.tex", "replaced-edges.tex", "odd/scores.tex"} < set(tables)
    body = "".join(rf"\input{{{name}}}\clearpage" for name in tables)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    for packages in ("booktabs", "booktabs,graphicx"):
        preamble = rf"\documentclass{{article}}\usepackage{{{packages}}}"
        (tmp_path / "all.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120, check=False)
        log = done.stdout.decode(errors="replace")
        assert done.returncode == 0, log[-2000:]
    assert r"Overfull \hbox" not in log
