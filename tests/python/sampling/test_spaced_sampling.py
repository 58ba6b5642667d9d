"""The sampler of docs/adding-a-sampler.md."""

import re

import graphloader as gl
import pytest
import torch
from core_support import ROOT
from sampling_oracle import assert_distributed_as, picks_by_row, star


class SpacedSampler(gl.NeighborSampler):
    _RULE = "spaced"


def test_every_start_is_equally_likely_and_the_steps_are_even(device):
    sampler = SpacedSampler([3], disjoint=True)
    batch = gl.DataLoader(star(7), [0] * 3000, sampler, batch_size=3000, seed=0, device=device)[0]
    masses = {}
    for start in range(7):
        picks = tuple((start + 7 * step) // 3 for step in range(3))
        masses[picks] = masses.get(picks, 0) + 1
    assert_distributed_as(picks_by_row(batch), masses)


def test_a_rule_without_weights_refuses_them():
    with pytest.raises(ValueError, match="takes no weights"):
        gl.DataLoader(star(7, w=torch.rand(7)), [0], SpacedSampler([3], weight="w"))


def test_the_guide_shows_the_code_that_is_built():
    page = (ROOT / "docs" / "adding-a-sampler.md").read_text()
    rule, registration = re.findall(r"^```cpp\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert rule == (ROOT / "src/sampling/rules/spaced.h").read_text()
    assert registration in (ROOT / "src/sampling/rules/registry.h").read_text()
