"""What `own_seeds` needs to know of a partition. The core's `DealToOwners` makes the order."""

import torch

from .._building.settings import plain
from .._graph.graph import Graph
from .._sampling.links import Links
from .._sampling.seeds import Nodes, Seeds
from .shard import Shard


def describe_partition(graph: Graph, **orders: object) -> tuple[int, str]:
    """Its ranks and owners, so a partition that is written again in the same way is the same.

    `orders` are the loader's other arguments that would decide the order.
    """
    if not isinstance(graph, Shard):
        raise ValueError(
            "own_seeds is True, but graph is whole, so no rank owns a seed; "
            "leave it out, or open a partition"
        )
    for name in (name for name, given in orders.items() if given):
        raise ValueError(f"own_seeds and {name} each decide the order; leave one out")
    names = graph._schema.nodes.names
    owners = graph._schema.nodes.join([graph._owners(number) for number in range(len(names))])
    return graph._ranks, plain(owners)


def owners_of(seeds: Seeds, shard: Shard) -> torch.Tensor:
    """The rank of each of the seeds, which have been checked. A link goes with its source."""
    schema = shard._schema
    if isinstance(seeds, Links):
        pairs = schema.edges.split("pairs", seeds._pairs)
        nodes = [(schema.ends[number][0], src) for number, (src, _) in pairs.items()]
    else:
        assert isinstance(seeds, Nodes)
        nodes = list(schema.nodes.split("seeds", seeds._ids).items())
    none = torch.empty(0, dtype=torch.int32, device="cpu")
    return torch.cat([none, *(shard._owners(number)[ids.cpu()].int() for number, ids in nodes)])
