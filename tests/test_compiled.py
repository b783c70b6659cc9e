"""The cache of compiled loops, across processes."""

import os
import subprocess
import sys
from pathlib import Path

SUM_ROWS = """
import sys
import numpy as np
from worker.text import Slices

spans = Slices.ending(np.zeros(2, np.int32), np.array([2]))
for width in map(int, sys.argv[1:]):
    assert spans.sums(np.ones((1, width), np.float32)).tolist() == [[2] * width]
"""


def test_loops_that_different_runs_cached_for_different_widths_load_together(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for widths in ["3"], ["3", "7"], ["3", "7"]:
        command = [sys.executable, "-c", SUM_ROWS, *widths]
        subprocess.run(command, env=env, cwd=Path(__file__).parents[1], check=True)
