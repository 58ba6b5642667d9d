"""What the tests of relational tables share."""

import graphloader as gl
import numpy as np

NEVER = 2**63 - 1


def days(*dates):
    return np.array(dates, "datetime64[D]")


def nanoseconds(*dates):
    return days(*dates).astype("datetime64[ns]").astype(np.int64).tolist()


def shop(**changes):
    """Two customers and their three orders. `changes` replace columns of the orders."""
    orders = {
        "id": [30, 10, 20],
        "customer": ["bob", "ann", "bob"],
        "placed": days("2024-03-03", "2024-03-01", "2024-03-02"),
        "total": [3.0, 1.0, 2.0],
    }
    return {
        "customers": gl.Table({"id": ["bob", "ann"], "age": [28, 35]}, key="id"),
        "orders": gl.Table(
            orders | changes, key="id", refs={"customer": "customers"}, time="placed"
        ),
    }


def references(graph, table, column, target):
    """For each row of `table`, the row that it refers to, or None. Checks the reverse edges."""
    src, dst = (end.tolist() for end in graph.edges((table, f"f2p_{column}", target)))
    back = graph.edges((target, f"rev_f2p_{column}", table))
    assert [end.tolist() for end in back] == [dst, src] and len(set(src)) == len(src)
    found = dict(zip(src, dst, strict=True))
    return [found.get(row) for row in range(graph.num_nodes[table])]
