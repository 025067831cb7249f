from concurrent.futures import ThreadPoolExecutor

import literal_kernels as literal
import networkx as nx
import pytest
from numpy.testing import assert_array_equal

from halting import HaltingError, HaltingWarning
from halting.kernels import cache as cache_module
from halting.kernels.cache import GramCache
from halting.kernels.catalog import KERNELS, Setting, expand_grid
from halting.kernels.random_walk import WalkPass

GRAPHS = literal.random_graphs(0, 12)
GEOMETRIC = Setting.create("geometric")
WALKS = expand_grid("geometric") + expand_grid("k-step")


@pytest.fixture
def passes(monkeypatch):
    """The number of series in each pass over the pairs."""
    sizes, matrices = [], WalkPass.matrices

    def counted(self, series, progress=False):
        sizes.append(len(series))
        return matrices(self, series, progress)

    monkeypatch.setattr(WalkPass, "matrices", counted)
    return sizes


def test_entries_equal_the_estimators_bit_for_bit(tmp_path):
    settings = [setting for name in KERNELS for setting in expand_grid(name)[-2:]]
    settings += expand_grid("k-step", {"steps": 2, "vertices": ["degree", "unlabelled"]})
    GramCache(GRAPHS, tmp_path).prepare(settings)
    cache = GramCache(GRAPHS, tmp_path)
    for setting in settings:
        assert cache.is_cached(setting)
        for normalize in (False, True):
            matrix = cache.get(setting, normalize)
            assert matrix.flags.c_contiguous
            assert_array_equal(matrix, setting.estimator(normalize).fit_transform(GRAPHS))


def test_one_pass_computes_what_is_missing(tmp_path, passes):
    cache = GramCache(GRAPHS, tmp_path)
    cache.get(GEOMETRIC)
    cache.prepare(WALKS + WALKS)
    cache.prepare(WALKS)
    cache.get(WALKS[7])
    assert passes == [1, 14]


def test_little_memory_means_more_passes(tmp_path, passes, monkeypatch):
    monkeypatch.setattr(cache_module, "available_memory", lambda: 6 * 16 * 78)
    GramCache(GRAPHS, tmp_path).prepare(WALKS)
    assert passes == [6, 6, 3]


def test_threads_compute_an_entry_once(tmp_path, passes):
    with ThreadPoolExecutor(4) as pool:
        matrices = list(pool.map(lambda _: GramCache(GRAPHS, tmp_path).get(GEOMETRIC), range(4)))
    assert passes == [1]
    assert_array_equal(matrices[1:], matrices[:-1])


def test_other_graphs_do_not_share_entries(tmp_path):
    GramCache(GRAPHS, tmp_path).prepare([GEOMETRIC])
    assert not GramCache(GRAPHS[::-1], tmp_path).is_cached(GEOMETRIC)


@pytest.mark.parametrize("damage", ["bit", "cut", "empty", "version", "swapped"])
def test_a_damaged_entry_is_computed_again(tmp_path, damage):
    cache = GramCache(GRAPHS, tmp_path)
    cache.prepare(WALKS)
    expected, path = cache.get(GEOMETRIC), cache.path(GEOMETRIC)
    whole = path.read_bytes()
    broken = {
        "bit": whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:],
        "cut": whole[:-3],
        "empty": b"",
        "version": whole[:12] + b"\xff" + whole[13:],
        "swapped": cache.path(WALKS[0]).read_bytes(),
    }
    path.write_bytes(broken[damage])
    with pytest.warns(HaltingWarning, match="damaged"):
        assert_array_equal(cache.get(GEOMETRIC), expected)
    assert path.read_bytes() == whole


def test_divergence_is_refused_before_anything_is_written(tmp_path):
    cache = GramCache([nx.cycle_graph(4)], tmp_path)
    for method in (cache.check, cache.prepare):
        with pytest.raises(HaltingError, match=r"geometric lambda=max: .* is 0\.249999"):
            method([Setting.create("vertex-histogram"), GEOMETRIC])
    assert not list(tmp_path.iterdir())


def test_each_setting_of_a_pass_may_refuse_the_graphs(tmp_path):
    cache = GramCache([nx.path_graph(4, nx.DiGraph)], tmp_path)
    with pytest.raises(HaltingError, match=r"graphlet size=4: .* undirected graphs only"):
        cache.prepare(expand_grid("graphlet", {"size": [3, 4]}))
    assert not list(tmp_path.iterdir())
