"""What needs no server also needs no call that Windows or macOS lacks."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import pytest

SELECT_AND_COMPARE = """
import sys

import pandas as pd

import lafs
from lafs.selectors.registry import METHODS

X = pd.read_csv(sys.argv[1])
y = X.pop("label")
for method in METHODS:
    lafs.make_selector(method)  # imports its module
print(*lafs.LAFSSelector(k=3, random_state=0).fit(X, y).get_feature_names_out())
result = lafs.compare(sys.argv[1], target="label", k=[3], methods=["mi"], folds=2, n_jobs=1)
print(len(result.features), len(result._repr_html_()) > 1000)
"""

# Passes for a module of LAFS, and prints each call that works for it.
PROBE = """
import os, pathlib, signal
__name__ = "lafs.probe"
held = open("held", "wb")
for call in [
    "os.killpg", "signal.SIGKILL", "import fcntl", "open('/proc/self/stat', 'rb')", "open('a:b', 'wb')",
    "open('text', 'w')", "pathlib.Path('held').replace('moved')", "os.getpid()",
]:
    try:
        exec(call)
        print(call)
    except (AttributeError, ImportError, OSError, EncodingWarning):
        pass
"""


@pytest.fixture
def run_without_linux(tmp_path):
    def run(*command, check_encodings=True):
        env = os.environ | {"PYTHONPATH": str(Path(__file__).with_name("without_linux"))}
        if check_encodings:
            env["PYTHONWARNDEFAULTENCODING"] = "1"
        return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    return run


def test_the_calls_are_taken_away(run_without_linux):
    done = run_without_linux(sys.executable, "-c", PROBE)
    assert done.stdout == "os.getpid()\n", done.stderr


def test_the_selectors_and_the_comparison_work(run_without_linux, planted_csv):
    packed = planted_csv.with_suffix(".csv.gz")  # read through a temporary copy
    packed.write_bytes(gzip.compress(planted_csv.read_bytes()))
    done = run_without_linux(sys.executable, "-c", SELECT_AND_COMPARE, packed)
    assert done.stdout.splitlines() == ["x0 x1 colour", "3 True"], done.stderr
    assert done.returncode == 0
    assert "Traceback" not in done.stderr


def test_the_pipeline_says_in_one_line_what_it_lacks(run_without_linux, lafs_command, planted_csv):
    done = run_without_linux(lafs_command, "run", planted_csv, "--target", "label", check_encodings=False)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: The pipeline's servers need process groups")
    assert "Traceback" not in done.stderr
