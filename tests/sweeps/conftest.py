import pytest

from snn_causal.sweeps import tasks, workers


@pytest.fixture
def small_tasks(monkeypatch):
    """Two points a task, so that a small grid has several."""
    monkeypatch.setattr(tasks, "MOST_POINTS", 2)


@pytest.fixture
def computed(monkeypatch):
    """The (point, measure) pairs that this process has computed."""
    pairs, compute = [], workers.compute

    def counting(plan, task, *rest):
        pairs.extend((point, measure) for point in task.shape.points.tolist() for measure in task.measures)
        return compute(plan, task, *rest)

    monkeypatch.setattr(workers, "compute", counting)
    return pairs
