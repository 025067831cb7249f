import pytest

from halting.laplacian import propagation


@pytest.fixture(params=["dense", "sparse"])
def route(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(propagation, "DENSE_LIMIT", 0)
        monkeypatch.setattr(propagation, "_BUSY_DENSE_LIMIT", 0)
