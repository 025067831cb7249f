import joblib
import pytest
from dataset_files import write_files

from halting import HaltingError, resources

UNLIMITED = str(2**63 - 4096)
# Each leaves 7 MB and three cores.
SYSTEMS = {
    "version 2, container": {
        "self": "0::/",
        "memory.max": "7000000",
        "cpu.max": "300000 100000",
    },
    "version 2, nested": {
        "self": "0::/jobs/mine/step",
        "jobs/mine/step/memory.max": "max",
        "jobs/mine/step/cpu.max": "max 100000",
        "jobs/mine/memory.max": "9000000",
        "jobs/mine/memory.stat": "anon 1500000\nfile 6000000\nshmem 500000\n",
        "jobs/mine/cpu.max": "250000 100000",
        "jobs/memory.max": "80000000",
        "jobs/other/memory.max": "1",
    },
    "version 1, nested": {
        "self": "4:memory:/job/step\n2:cpu,cpuacct:/job\n1:name=systemd:/\n0::/",
        "memory/job/step/memory.limit_in_bytes": UNLIMITED,
        "memory/job/memory.limit_in_bytes": "8000000",
        "memory/job/memory.stat": "rss 0\nshmem 5\ntotal_rss 1000000\ntotal_cache 6000000\n",
        "cpu/job/cpu.cfs_quota_us": "150000",
        "cpu/job/cpu.cfs_period_us": "50000",
        "cpu/cpu.cfs_quota_us": "-1",
        "cpu/cpu.cfs_period_us": "100000",
    },
    "version 1, container": {
        "self": "4:memory:/docker/abc\n2:cpu:/docker/abc",
        "memory/memory.limit_in_bytes": "7000000",
        "cpu/cpu.cfs_quota_us": "300000",
        "cpu/cpu.cfs_period_us": "100000",
    },
}


@pytest.fixture
def groups(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(resources, "_HIERARCHIES", tmp_path)
    monkeypatch.setattr(resources, "_groups", resources._groups.__wrapped__)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    return tmp_path


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_tightest_control_group_counts(groups, system):
    write_files(groups, SYSTEMS[system])
    assert resources.available_memory() == 7_000_000
    assert [resources.job_count(n) for n in (None, -1, -2, -9, 5)] == [3, 3, 2, 1, 5]
    with pytest.raises(HaltingError, match=r"This .*8 MB.* 7 MB"):
        resources.require_memory(8e6, "This")


def test_a_system_without_control_groups(groups):
    assert resources.job_count(None) == 64
    assert resources.available_memory() > 7_000_000
