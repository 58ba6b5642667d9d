"""Every switch of the public interface refuses what would be true merely by not being empty."""

import inspect

import graphloader as gl
import numpy as np
import pytest
import torch
from core_support import make_loader, plain, small_graph
from test_public_names import OBJECTS


def switches():
    for name, function in OBJECTS.items():
        parameters = inspect.signature(function).parameters.values()
        required = [
            p.name
            for p in parameters
            if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ]
        for p in parameters:
            if isinstance(p.default, bool) or str(p.annotation) == "bool | None":
                yield pytest.param(function, required, p.name, id=f"{name}({p.name})")


SWITCHES = list(switches())


@pytest.mark.parametrize("function, required, switch", SWITCHES)
def test_a_switch_refuses_a_list_and_a_string(function, required, switch):
    """A switch is checked before the other arguments are used, so they may be stand-ins."""
    assert len(SWITCHES) > 40
    for value in ([False], "False"):
        with pytest.raises((TypeError, ValueError), match=f"^{switch}( is |=)"):
            function(**dict.fromkeys(required, 1), **{switch: value})


@pytest.mark.parametrize("value", [(), {}, b"", 0.5, np.array([0, 1]), np.str_("no"), print])
def test_other_things_are_refused_too(value):
    with pytest.raises(TypeError, match=r"most_recent is .*; give True or False"):
        gl.NeighborSampler([1], most_recent=value)


def test_the_options_of_torchs_loader_are_switches_too():
    with pytest.raises(TypeError, match="pin_memory is 'no'"):
        gl.dgl.DataLoader(small_graph(), [0], gl.dgl.NeighborSampler([1]), pin_memory="no")


@pytest.mark.parametrize("make", [int, float, np.bool_, np.int8, np.array, torch.tensor])
@pytest.mark.parametrize("truth", [False, True])
def test_numbers_and_the_bools_of_numpy_and_torch_count(make, truth):
    def batches(value):
        sampler = gl.NeighborSampler([3], replace=value)
        return plain(gl.DataLoader(small_graph(), range(8), sampler, shuffle=value, seed=0))

    assert batches(make(truth)) == batches(truth) != batches(not truth)


def test_none_is_off():
    assert plain(make_loader(shuffle=None)) == plain(make_loader(shuffle=False))
