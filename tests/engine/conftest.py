import pytest

from snn_causal.engine.fused import engine, layout
from snn_causal.support import threads


@pytest.fixture
def _always_shared(monkeypatch):
    monkeypatch.setattr(layout, "WORTH_A_PART", 1)
    monkeypatch.setattr(layout, "TILE", 64)
    monkeypatch.setattr(engine, "WORTH_A_THREAD", 1)
    monkeypatch.setattr(threads, "WORTH_COMPANY", 0)
    monkeypatch.setattr(threads, "_crowding", threads._Crowding())
