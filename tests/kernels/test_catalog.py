import json
import subprocess
import sys

import pytest

from halting import HaltingError
from halting.kernels.catalog import KERNELS, PAPER_KERNELS, Setting, expand_grid


def test_the_papers_grid_has_38_settings():
    assert [len(expand_grid(name)) for name in PAPER_KERNELS] == [1, 1, 1, 5, 5, 5, 10, 10]


@pytest.mark.parametrize("name", KERNELS)
def test_settings_survive_json(name):
    for setting in expand_grid(name, {"vertices": ["labelled", "degree"]}):
        copy = Setting.create(name, json.loads(json.dumps(setting.params)))
        assert (copy, hash(copy), str(copy)) == (setting, hash(setting), str(setting))
        assert type(copy.estimator()) is KERNELS[name].estimator


@pytest.mark.parametrize(
    ("name", "given", "canonical"),
    [
        ("geometric", {}, {"lambda": "max"}),
        ("geometric", {"lambda": "1e-5", "tolerance": "1e-10"}, {"lambda": 1e-5}),
        ("k-step", {"steps": "4", "edges": "Labelled"}, {"steps": 4}),
        ("k-step", {"weights": (1, "0.5")}, {"steps": 1, "weights": [1.0, 0.5]}),
        ("weisfeiler-lehman", {"edges": "labelled"}, {"iterations": 3, "edges": "labelled"}),
    ],
)
def test_canonical_form(name, given, canonical):
    assert Setting.create(name, given).params == canonical


@pytest.mark.parametrize("name", KERNELS)
def test_default_grids_are_canonical(name):
    unchecked, checked = expand_grid(name), expand_grid(name, {"vertices": "labelled"})
    assert list(map(str, unchecked)) == list(map(str, checked))


def test_names_and_default_grids_need_no_scikit_learn():
    program = (
        "import sys; from halting.kernels import catalog; catalog.expand_grid('k-step');"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_grids():
    assert len(expand_grid("geometric", {"lambda": [0.01, "1e-2", "max"]})) == 2
    assert len(expand_grid("k-step", {"weights": [1, 2, 3]})) == 1
    grid = expand_grid("k-step", {"weights": [[1, 2], [1, 2, 3]]})
    assert [setting.params["steps"] for setting in grid] == [1, 2]


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("geometrical", {}, "Did you mean 'geometric'"),
        ("geometrical", {"weights": [1]}, "Did you mean 'geometric'"),
        ("geometric", {"lamda": 1}, "Did you mean 'lambda'"),
        ("geometric", {"decay": 1}, "Did you mean 'lambda'"),
        ("geometric", {"lambda": "big"}, "geometric: lambda .*positive.*'max'"),
        ("geometric", {"lambda": [[1]]}, "lambda must be"),
        ("geometric", {"lambda": None}, "lambda must be"),
        ("geometric", {"lambda": []}, "is empty"),
        ("k-step", {"steps": 10**400}, "from 0 to 1000"),
        ("k-step", {"steps": 2, "weights": [1, 1]}, "takes 3 weights"),
        ("geometric", {"lambda": [1] * 1000, "tolerance": [0.1] * 1000}, "1,000,000 settings"),
        ("k-step", {"weights": 3}, "must list a number"),
        ("k-step", {"edges": "unlabeled"}, "Did you mean 'unlabelled'"),
    ],
)
def test_mistakes_are_named(name, params, message):
    with pytest.raises(HaltingError, match=message):
        expand_grid(name, params)
