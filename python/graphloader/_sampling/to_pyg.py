"""A native batch as PyG's `Data` or `HeteroData`, with the attributes that its loaders set."""

from collections.abc import Mapping
from typing import Any

from .._graph.pyg_data import of_type

#: Where a batch with `aggregate` keeps its edges, so that the plain call of a model fails.
INNER_EDGES = "inner_edge_index"

#: The fields that keep their names. By type, each goes to the store of its key.
_FIELDS = (
    *("n_id", "e_id", "batch", "node_mask", "edge_mask", "input_id", "seed_time", "label"),
    *("batch_size", "edge_label_index", "edge_label", "edge_label_time"),
    *("dst_shared_is_positive", "dst_shared_log_q"),
)
#: The fields of triplets, and the end of the links' type whose store has each.
_TRIPLETS = {"src_index": 0, "dst_pos_index": 2, "dst_neg_index": 2}
_TRIPLETS |= {"dst_neg_mask": 2, "dst_neg_historical": 2, "dst_neg_hard": 2, "dst_shared_index": 2}


def to_pyg(batch: Any) -> Any:
    if batch.hops is not None:
        raise ValueError(
            "the batch has histories, which are arrays, and a Data is a graph; "
            "sample with a NeighborSampler that has edge_time"
        )
    if batch.blocks is not None:
        raise ValueError(
            "the batch has blocks, whose hops repeat edges, and a Data is one graph; "
            "sample with blocks=False"
        )
    from torch_geometric.data import Data, HeteroData

    typed = isinstance(batch.n_id, Mapping)
    out = HeteroData() if typed else Data()

    def by_type(value: Any) -> Any:
        if value is None:
            return {}
        return value if typed and isinstance(value, Mapping) else {None: value}

    def put(name: Any, key: str, value: Any) -> None:
        store = (out.stores[0] if name is None else out[name])._mapping
        if key in store:
            raise ValueError(f"a table is called {key!r}, which a Data has already; rename it")
        if value is not None:
            store[key] = value

    for name, n_id in by_type(batch.n_id).items():
        put(name, "num_nodes", len(n_id))
    for name, index in by_type(getattr(batch, "edge_index", None)).items():
        put(name, INNER_EDGES if batch._reductions else "edge_index", index)
    inverse = by_type(batch.inverse)
    for name, tables in by_type(batch.ndata).items():
        for key, rows in tables.items():
            put(name, key, rows[inverse[name]] if inverse else rows)
    for name, tables in by_type(batch.edata).items():
        for key, rows in tables.items():
            put(name, key, rows)

    fields = list(_FIELDS)
    if batch._layered and not batch._outward:  # PyG trims layers by these.
        fields += ["num_sampled_nodes", "num_sampled_edges"]
    # A sampler or a transform may have added attributes.
    own = {*fields, "ndata", "edata"}
    types = {*out.node_types, *out.edge_types} if typed else set()
    for key, value in vars(batch).items():
        if key[0] == "_" or key in own or hasattr(type(batch), key):
            continue
        if isinstance(value, Mapping) and not (value and types.issuperset(value)):
            put(None, key, value)
        else:
            fields.append(key)
    if batch._reductions:
        out.aggregate = dict(batch._reductions)
        fields.append("aggregated")
    for key in fields:
        for name, value in by_type(getattr(batch, key, None)).items():
            # As in PyG, the ids that the graph has as a table stand.
            if key not in ("n_id", "e_id") or key not in of_type(out, name):
                put(name, key, value)
    for key, end in _TRIPLETS.items():
        for name, value in by_type(getattr(batch, key)).items():
            put(name and name[end], key, value.squeeze(-1) if value.dim() > 1 else value)
    if batch.walks is not None:
        out.walks = batch.walks
    return out
