import os
import subprocess
import sys

import numpy as np
import pandas as pd
from numba.core.dispatcher import Dispatcher

from lafs import LAFSSelector
from lafs.engine.compiling import CACHED_NOTICE, UNCACHED_NOTICE

SCRIPT = """
from lafs.engine.compiling import kernel, load_kernels

@kernel("i8(i8)")
def double(x):
    return 2 * x

load_kernels()
print(double(21))
"""


def start(script, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, script], env=environment | variables, **pipes)


def test_of_workers_that_start_together_one_compiles_and_says_so(tmp_path):
    (tmp_path / "worker.py").write_text(SCRIPT)
    workers = [start(tmp_path / "worker.py") for _ in range(3)]
    outputs = sorted(worker.communicate() for worker in workers)
    assert outputs == [("42\n", ""), ("42\n", ""), ("42\n", CACHED_NOTICE + "\n")]


def test_a_read_only_install_uses_the_users_cache_or_else_none(tmp_path):
    script = tmp_path / "worker.py"
    script.write_text(SCRIPT)
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    home = str(tmp_path / "home")
    assert start(script, XDG_CACHE_HOME=home).communicate() == ("42\n", CACHED_NOTICE + "\n")
    assert start(script, XDG_CACHE_HOME=home).communicate() == ("42\n", "")
    assert start(script, XDG_CACHE_HOME=str(script)).communicate() == ("42\n", UNCACHED_NOTICE + "\n")


def test_a_fit_on_the_cpu_does_not_import_torch():
    code = (
        "import sys, lafs; lafs.LAFSSelector(1).fit([[0, 1], [1, 3], [2, 2]], [0, 1, 1]); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numba" in modules and "torch" not in modules


def test_no_kind_of_table_needs_a_second_compilation(rng):
    values = rng.standard_normal((90, 6), np.float32)
    frame = pd.DataFrame(values).assign(text=rng.choice(list("abcdefghijk"), 90)).rename(columns=str)
    survival = {"time": rng.random(90), "event": values[:, 0] > 0}
    for X in (values, np.asfortranarray(values), values[:, :1], frame):
        for y in (values[:, 0], values[:, 0] > 0, np.arange(90) % 3, survival):
            LAFSSelector(1, steps=20).fit(X, y, sample_weight=rng.random(90))
    modules = [module for name, module in sys.modules.items() if name.startswith("lafs.engine.")]
    kernels = [item for module in modules for item in vars(module).values() if isinstance(item, Dispatcher)]
    assert {len(kernel.signatures) for kernel in kernels} == {1}
