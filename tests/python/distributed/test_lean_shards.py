import graphloader as gl
import torch
from core_support import make_loader, random_graph


def first_batch(folder):
    loader = make_loader(gl.open(folder), widen=["x"], edge_ids=False, distributed=True)
    batch, *_ = loader
    return batch.n_id, batch.ndata["x"], batch.e_id


def test_shards_widen_tables_and_leave_out_edge_ids(ranks_of, tmp_path):
    graph = random_graph()
    table = graph.ndata["x"] = graph.ndata["x"].bfloat16()
    gl.partition(graph, tmp_path / "shards", 2)
    for n_id, x, e_id in ranks_of(2)(first_batch, tmp_path / "shards"):
        assert x.dtype == torch.float32
        assert torch.equal(x, table.float()[n_id])
        assert e_id is None
