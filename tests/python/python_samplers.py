"""Samplers in Python that give the batches of native ones."""

import graphloader as gl
import torch


class Hops(gl.PythonSampler):
    """With fan-outs of -1, it is `NeighborSampler` on a graph without types."""

    def __init__(self, fanouts, blocks=False, weight=None):
        self.fanouts, self.blocks, self.weight = fanouts, blocks, weight

    def sample(self, graph, seeds, key):
        n_id, first, blocks = seeds.n_id, 0, []
        for hop, fanout in enumerate(self.fanouts):
            picks = gl.pick(graph, n_id[first:], fanout, key=key + hop, weight=self.weight)
            num_dst = len(n_id)
            n_id, source = gl.relabel(n_id, picks.neighbor)
            index = torch.stack([source, first + picks.row])
            blocks.append(
                gl.Block(edge_index=index, e_id=picks.e_id, num_src=len(n_id), num_dst=num_dst)
            )
            first = 0 if self.blocks else num_dst
        if self.blocks:
            return gl.Batch(n_id=n_id, blocks=blocks[::-1])
        return gl.Batch(
            n_id=n_id,
            edge_index=torch.cat([block.edge_index for block in blocks], 1),
            e_id=torch.cat([block.e_id for block in blocks]),
            num_sampled_nodes=[len(seeds.n_id), *(b.num_src - b.num_dst for b in blocks)],
            num_sampled_edges=[len(block.e_id) for block in blocks],
        )


class TypedHop(gl.PythonSampler):
    """`NeighborSampler([-1], blocks=True)` on a typed graph. It leaves out empty edge types."""

    def sample(self, graph, seeds, key):
        n_id, index, e_id = dict(seeds.n_id), {}, {}
        for kind in graph.edge_types:
            picks = gl.pick(graph, seeds.n_id[kind[2]], -1, key=key, edge_type=kind)
            if len(picks.row):
                n_id[kind[0]], source = gl.relabel(n_id[kind[0]], picks.neighbor)
                index[kind], e_id[kind] = torch.stack([source, picks.row]), picks.e_id
        num_src, num_dst = ({k: len(v) for k, v in ids.items()} for ids in (n_id, seeds.n_id))
        block = gl.Block(edge_index=index, e_id=e_id, num_src=num_src, num_dst=num_dst)
        return gl.Batch(n_id=n_id, blocks=[block])


class Calling(gl.PythonSampler):
    def __init__(self, function):
        self._function = function

    def sample(self, graph, seeds, key):
        return self._function(seeds, key)
