"""The loaders that a release pickled load, and give the batches that they gave."""

import pickle
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
sys.path.append(str(TESTS / "python"))

from released_pickles import covers, lacking, observe, pyg_objects, read  # noqa: E402

RELEASED = read(TESTS / "fixtures" / "pickles-0.1.0-pyg.pkl")


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_loader_gives_its_batches(name):
    data, recorded = RELEASED[name]
    old, new = pickle.loads(data), pickle.loads(pickle.dumps(pyg_objects()[name]))
    assert lacking(old, new) == []
    assert covers(observe(old), recorded)
