"""The examples, and every block of Python in the manual."""

import re

import pytest
from core_support import ROOT, random_graph, real_data, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def trained_accuracy(*arguments):
    output = run_python(ROOT / "examples" / "train_sage.py", *arguments).stdout
    assert "waiting on the loader" in output
    return float(re.search(r"test accuracy: (\S+)", output)[1])


@pytest.mark.slow
@pytest.mark.parametrize("name", [None, "cora", "facebook"])
def test_sage_learns(name):
    assert trained_accuracy(*(["--data", real_data(name)] if name else [])) >= 0.86


@pytest.mark.slow
def test_sage_trains_on_a_store(tmp_path):
    graph = random_graph()
    graph.ndata["y"] = [node % 2 for node in range(300)]
    graph.ndata["x"] = graph.ndata["y"][:, None] * 2.0 - 1
    graph.ndata["y"][:30] = -1  # No label.
    graph.save(tmp_path / "store")
    assert trained_accuracy("--data", tmp_path / "store") > 0.9


@pytest.mark.slow
def test_layerwise_inference_matches_whole_neighbourhoods():
    assert "[20000, 8] match" in run_python(ROOT / "examples" / "layerwise_inference.py").stdout


@pytest.mark.slow
def test_layerwise_inference_reads_a_narrow_store(tmp_path):
    graph = random_graph()
    graph.ndata["y"] = [node % 2 for node in range(300)]
    graph.ndata["x"] = graph.ndata["y"][:, None].half()
    graph.save(tmp_path / "store")
    script = ROOT / "examples" / "layerwise_inference.py"
    assert "[300, 8] match" in run_python(script, "--data", tmp_path / "store").stdout


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_manual_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in BLOCK.findall(page.read_text()):
        exec(compile(block, page.name, "exec"), names)
    assert "graphloader" in {
        getattr(value, "__name__", "").split(".")[0] for value in names.values()
    }
