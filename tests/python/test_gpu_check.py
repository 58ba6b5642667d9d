import os
import subprocess

from core_support import ROOT


def check(*arguments, python):
    return subprocess.run(
        [ROOT / "tests" / "gpu-check.sh", "--rehearse", *arguments],
        env=os.environ | {"PYTHON": str(python)},
        capture_output=True,
        text=True,
    )


def test_the_gpu_check_goes_on_after_a_failure_and_sums_up(tmp_path):
    python = tmp_path / "python"
    python.write_text(
        '#!/bin/sh\necho "2 passed in 0.1s: $1"\n[ "$1" != examples/train_sage.py ]\n'
    )
    python.chmod(0o755)
    out = tmp_path / "a report"
    assert check("--out", out, "train", "sanitize", python=python).returncode == 1
    summary = (out / "summary.txt").read_text()
    assert "train: FAILED" in summary and "sanitize: passed" in summary and "4 passed" in summary
    assert "0.1s: tests/full_hop.py" in (out / "train.log").read_text()
    assert check("--out", out, "sanitize", python=python).returncode == 0


def test_the_gpu_check_refuses_an_unknown_step():
    result = check("trian", python="false")
    assert result.returncode == 2 and "The steps are" in result.stderr
