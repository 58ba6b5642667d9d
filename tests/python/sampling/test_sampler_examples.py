import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
DATA = ROOT.parent / "shared" / "data"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "data", "least"),
    [
        ("typed_acm.py", "acm", 0.7),
        ("link_cora.py", "cora/cora.npz", 0.85),
        ("temporal_links.py", "files/CollegeMsg.txt", 0.9),
        ("graph_mixer.py", "files/CollegeMsg.txt", 0.88),
        ("recommend_gowalla.py", "gowalla", 0.1),
    ],
)
def test_one_epoch_learns(script, data, least):
    if not (DATA / data).exists():
        pytest.skip(f"{DATA / data} is absent")
    command = [sys.executable, ROOT / "examples" / script, DATA / data, "--epochs", "1"]
    assert float(subprocess.check_output(command, text=True).split()[-1]) > least
