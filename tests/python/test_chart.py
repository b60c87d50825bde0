"""bench/chart.py, on results as bench/compare.py prints them."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

CHART = Path(__file__).parents[2] / "bench/chart.py"


def chart(results, out):
    return subprocess.run([sys.executable, CHART, "--out", out], input=results, capture_output=True, text=True)


def test_bars_are_as_long_as_the_ratios(tmp_path):
    rows = [{"workload": "a<b", "step_ms": {"ingot": 1, "jax": ratio}, "ratio": ratio} for ratio in (0.5, 8)]
    chart(json.dumps({"device": "cpu", "workloads": rows, "geometric_mean": 2}), tmp_path / "c.svg").check_returncode()
    _, *widths = (float(rect.get("width")) for rect in ElementTree.parse(tmp_path / "c.svg").findall("{*}rect"))
    assert [width / widths[-1] for width in widths] == pytest.approx([0.25, 4, 1], rel=0.01)


def test_other_input_is_refused(tmp_path):
    assert "not the output of `compare.py --json`" in chart("| Workload |", tmp_path / "c.svg").stderr
    assert not (tmp_path / "c.svg").exists()
