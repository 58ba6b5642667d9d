"""examples/f1_dnf.py, on the Ergast database."""

import importlib
import inspect

import pytest
import torch
from core_support import ROOT, real_data


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module("f1_dnf")


def test_twenty_lines_give_the_training_rows_of_relbench(example):
    assert len(inspect.getsourcelines(example.load)[0]) <= 20
    graph, (training, *_) = example.load(real_data("f1"))
    assert len(graph.edge_types) == 26
    rows = 0
    for batch in training:
        rows += len(batch.label["drivers"])
        now = batch.seed_time["drivers"][batch.batch["results"]]
        assert (batch.ndata["results"]["_time"][batch.inverse["results"]] <= now).all()
    assert rows == 11_411


@pytest.mark.slow
def test_one_epoch_learns(example):
    torch.manual_seed(0)
    assert example.train(real_data("f1"), epochs=1) > 0.7
