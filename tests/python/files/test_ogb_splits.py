"""OGB's `split_dict.pt`, which is a pickle."""

import os

import graphloader as gl
import numpy as np
import pytest
import torch
from files_support import write

SPLIT = {"train": [0, 3], "valid": [1], "test": [2]}
MASKS = {"train_mask": [0, 3], "val_mask": [1], "test_mask": [2]}


def ogb_folder(folder, split, typed=False):
    files = {"raw/edge.csv": "0,1\n", "raw/num-node-list.csv": "4\n"}
    if typed:
        files = {
            "raw/num-node-dict.csv": "author,paper\n2,4\n",
            "raw/triplet-type-list.csv": "author,writes,paper\n",
            "raw/relations/author___writes___paper/edge.csv": "1,3\n",
        }
    for name in [*files, "split/time/split_dict.pt"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(folder, files.get(name, ""), name)
    torch.save(split, folder / "split/time/split_dict.pt")
    return folder


def masks(tables):
    return {name: mask.nonzero().flatten().tolist() for name, mask in tables.items()}


@pytest.mark.parametrize("kind", [torch.tensor, np.array, np.int32, list])
def test_the_split_gives_the_masks(tmp_path, kind):
    ogb_folder(tmp_path / "plain", {part: kind(ids) for part, ids in SPLIT.items()})
    ogb_folder(tmp_path / "typed", {p: {"paper": kind(ids)} for p, ids in SPLIT.items()}, True)
    if kind in (np.array, np.int32) and torch.__version__ < (2, 6):
        with pytest.raises(ValueError, match=r"from torch 2\.6"):
            gl.read_ogb(tmp_path / "plain")
        return
    assert masks(gl.read_ogb(tmp_path / "plain").ndata) == MASKS
    typed = gl.read_ogb(tmp_path / "typed").ndata
    assert (masks(typed["paper"]), masks(typed["author"])) == (MASKS, {})


@pytest.mark.parametrize(
    ("split", "message"),
    [
        (SPLIT | {"test": [4]}, "4 is outside"),
        (SPLIT | {"test": torch.ones(4, dtype=torch.bool)}, "not a vector of node ids"),
        (SPLIT | {"train": {"edge": torch.tensor([[0, 1]])}}, "is it a node data set"),
        ({"train": [0]}, "no 'valid'"),
    ],
)
def test_a_split_of_something_else_is_refused(tmp_path, split, message):
    with pytest.raises(ValueError, match=rf"split_dict\.pt.*{message}"):
        gl.read_ogb(ogb_folder(tmp_path, split))


def test_nothing_in_it_is_run_and_the_advice_works(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(ValueError, match=r"train\.csv, valid\.csv and test\.csv beside it"):
        gl.read_ogb(ogb_folder(tmp_path, SPLIT | {"train": Call()}))
    assert not (tmp_path / "ran").exists()
    for part, ids in SPLIT.items():
        write(tmp_path / "split/time", "\n".join(map(str, ids)), f"{part}.csv")
    assert masks(gl.read_ogb(tmp_path).ndata) == MASKS
