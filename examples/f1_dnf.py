"""Predicts which Formula 1 drivers will fail to finish a race in the next 30 days.

    python examples/f1_dnf.py path/to/f1

The folder holds nine CSV files of the Ergast database. The task is RelBench's `driver-dnf`, and
docs/tables.md says where this recipe differs from theirs.
"""

import argparse
from pathlib import Path

import graphloader as gl
import pandas as pd
import torch
from sage_parts import auc, mean_by_row
from torch import nn

COLUMNS = {"lat", "lng", "round", "grid", "position", "points", "laps", "wins", "statusId"}
CODES = {"statusId"}
#: Training, validation and test: a day, and the first and last window of 30 days counted from it.
SPLITS = [
    (pd.Timestamp("2005"), -665, -1),
    (pd.Timestamp("2005"), 0, 59),
    (pd.Timestamp("2010"), 0, 39),
]
WIDTH = 32
DAY = pd.Timedelta(days=1)


def load(folder):
    tables, loaders = {}, []
    for path in sorted(folder.glob("*.csv")):
        key, *names = pd.read_csv(path, nrows=0).columns
        refs = {n: f"{n[:-2]}s" for n in names if n.endswith("Id") and n != "statusId"}
        time = ("raceId", "date") if "raceId" in refs else "date" if "date" in names else None
        kept = {"columns": [n for n in names if n in COLUMNS], "categories": CODES & {*names}}
        tables[path.stem] = gl.Table(path, key=key, refs=refs, time=time, **kept)
    graph, sampler = gl.read_tables(tables), gl.NeighborSampler([128, 64], node_time="_time")
    races = pd.read_csv(folder / "races.csv", parse_dates=["date"])
    rows = pd.read_csv(folder / "results.csv").merge(races, on="raceId")
    for start, first, last in SPLITS:
        window = (rows.date - start - DAY) // (30 * DAY)
        task = rows.assign(time=start + window * 30 * DAY, dnf=rows.statusId != 1)
        task = task[window.between(first, last)].groupby(["driverId", "time"]).dnf.max()
        keys, times = zip(*task.index, strict=True)
        seeds = gl.Nodes({"drivers": graph.find_nodes(keys, "drivers")}, time=times, label=task)
        options = {"batch_size": 512, "shuffle": first < 0, "distinct": True}
        loaders.append(gl.DataLoader(graph, seeds, sampler, **options))
    return graph, loaders


class RowEncoder(nn.Module):
    """Turns the columns of one table's rows into vectors."""

    def __init__(self, graph, table) -> None:
        super().__init__()
        columns = graph.ndata[table]
        self.names = [name for name in columns if name not in ("_time", "statusId")]
        numbers = self.numbers(columns, graph.num_nodes[table])
        self.scale = numbers.abs().nanmean(0)
        self.linear = nn.Linear(2 * numbers.size(1), WIDTH)
        if codes := graph.categories.get(("ndata", table, "statusId")):
            self.status = nn.Embedding(len(codes), WIDTH)

    def numbers(self, columns, count):
        return torch.stack([torch.ones(count), *(columns[n].float() for n in self.names)], 1)

    def forward(self, columns, count):
        numbers = self.numbers(columns, count) / self.scale
        rows = self.linear(torch.cat([numbers.nan_to_num() - 1, numbers.isnan()], 1))
        return rows + self.status(columns["statusId"]) if "statusId" in columns else rows


class Layer(nn.Module):
    """GraphSAGE with a mean for each edge type, into the nodes within `hops` of a seed."""

    def __init__(self, graph, hops) -> None:
        super().__init__()
        self.hops, self.edge_types = hops, graph.edge_types
        self.own = nn.ModuleDict({table: nn.Linear(WIDTH, WIDTH) for table in graph.node_types})
        self.others = nn.ModuleList(nn.Linear(WIDTH, WIDTH, False) for _ in graph.edge_types)

    def forward(self, x, batch):
        counts = {t: sum(hops[: self.hops + 1]) for t, hops in batch.num_sampled_nodes.items()}
        out = {table: own(x[table][: counts[table]]) for table, own in self.own.items()}
        for key, linear in zip(self.edge_types, self.others, strict=True):
            src, dst = batch.edge_index[key][
                :, : sum(batch.num_sampled_edges[key][: self.hops + 1])
            ]
            if len(src):
                mean = mean_by_row(x[key[0]].index_select(0, src), dst, counts[key[2]])
                out[key[2]] = out[key[2]] + linear(mean)
        return {table: nn.functional.layer_norm(h, [WIDTH]).relu() for table, h in out.items()}


class Model(nn.Module):
    def __init__(self, graph) -> None:
        super().__init__()
        self.encoders = nn.ModuleDict({t: RowEncoder(graph, t) for t in graph.node_types})
        self.age = nn.Linear(2, WIDTH)
        self.layers = nn.ModuleList([Layer(graph, hops=1), Layer(graph, hops=0)])
        self.score = nn.Linear(WIDTH, 1)

    def forward(self, batch):
        x = {}
        for table, encoder in self.encoders.items():
            columns, inverse = batch.ndata[table], batch.inverse[table]
            # Each distinct row is encoded once, however many trees it is in.
            x[table] = encoder(columns, len(batch.distinct_id[table])).index_select(0, inverse)
            if "_time" in columns:
                now = batch.seed_time["drivers"][batch.batch[table]]
                years = (now - columns["_time"][inverse]) / (365 * DAY.value)
                x[table] = x[table] + self.age(torch.stack([years.log1p(), (-4 * years).exp()], 1))
        for layer in self.layers:
            x = layer(x, batch)
        return self.score(x["drivers"][: batch.batch_size["drivers"]]).flatten()


@torch.no_grad()
def evaluate(model, loader):
    pairs = [(model(batch), batch.label["drivers"]) for batch in loader]
    scores, failed = map(torch.cat, zip(*pairs, strict=True))
    return auc(scores[failed], scores[~failed])


def train(folder, epochs):
    """The test AUROC at the epoch that validates best."""
    graph, (training, validation, test) = load(folder)
    model, results = Model(graph), []
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for _ in range(epochs):
        for batch in training:
            labels = batch.label["drivers"].float()
            loss = nn.functional.binary_cross_entropy_with_logits(model(batch), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        results.append((evaluate(model, validation), evaluate(model, test)))
        print(f"validation AUROC {results[-1][0]:.4f}")
    return max(results, key=lambda result: result[0])[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the nine CSV files")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--seeds", type=int, default=3, help="how many runs to average")
    args, scores = parser.parse_args(), []
    for seed in range(args.seeds):
        torch.manual_seed(seed)
        scores.append(train(args.data, args.epochs))
        print(f"seed {seed}: test AUROC {scores[-1]:.4f}")
    print(f"mean test AUROC {sum(scores) / len(scores):.4f}")


if __name__ == "__main__":
    main()
