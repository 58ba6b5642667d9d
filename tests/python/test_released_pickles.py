"""What a release pickled loads, and behaves as it did. A new attribute needs a class default."""

import pickle

import pytest
from core_support import ROOT
from released_pickles import covers, lacking, native_objects, observe, read

FIXTURES = ROOT / "tests" / "fixtures"
RELEASED = read(FIXTURES / "pickles-0.1.0.pkl")


@pytest.fixture(autouse=True)
def beside_the_stores(monkeypatch):
    monkeypatch.chdir(FIXTURES)


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_pickle_behaves_as_it_did_and_pickles_again(name):
    data, recorded = RELEASED[name]
    assert covers(observe(pickle.loads(data)), recorded)
    assert covers(observe(pickle.loads(pickle.dumps(pickle.loads(data)))), recorded)


def test_a_released_object_has_every_attribute_of_a_new_one():
    for name, new in native_objects().items():
        old = pickle.loads(RELEASED[name][0])
        assert lacking(old, pickle.loads(pickle.dumps(new)), name) == []


def test_the_comparisons_can_fail():
    data, recorded = RELEASED["loader"]
    old, new = pickle.loads(data), pickle.loads(data)
    vars(new._builder.config.sampler)["added"] = 1
    assert lacking(old, new) == ["._builder.config.sampler.added"]
    old.set_epoch(1)
    assert not covers(observe(old), recorded)
