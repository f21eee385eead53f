import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def pins(file):
    lines = (ROOT / file).read_text().splitlines()
    return dict(line.split("==") for line in lines if not line.startswith("#"))


def test_the_wheel_holds_every_module_and_template_under_one_name(tmp_path):
    expected = set()
    for package, folder in PROJECT["tool"]["setuptools"]["package-dir"].items():
        copy = tmp_path / folder
        shutil.copytree(ROOT / folder, copy, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        files = [path.relative_to(copy) for path in copy.rglob("*") if path.is_file()]
        expected |= {Path(*package.split("."), file).as_posix() for file in files}
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, tmp_path)

    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    done = subprocess.run([sys.executable, "-c", build], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    assert {"lafs/report/report.html.j2", "lafs/configs/demo.yaml", "lafs/cli/main.py"} <= expected


def test_the_oldest_versions_are_the_declared_floors():
    floors = dict(re.findall(r"([\w-]+)>=([\d.]+)", " ".join(PROJECT["project"]["dependencies"])))
    floors["mlflow-skinny"] = floors["mlflow"]  # MLflow requires its own version of these two.
    floors["mlflow-tracing"] = floors["mlflow"]
    oldest = pins("constraints-oldest.txt")
    assert {name: floors[name] for name in oldest} == oldest
