import json
import subprocess
import sys

import pytest

from benchmarks.aftermath import prefect_states, survivors
from lafs.cli.main import app
from lafs.config.loading import load_config
from lafs.services.workers.children import free_port
from lafs.services.workspace.paths import Workspace


@pytest.fixture
def new_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LAFS_HOME", str(tmp_path / "a home"))
    return Workspace.current()


@pytest.mark.server
def test_the_demo_runs_embedded_beside_a_users_own_modules_and_leaves_nothing_running(
    new_home, lafs_process, tmp_path, refusing_proxy
):
    for name in ("flows.py", "tasks.py", "random.py"):
        (tmp_path / name).write_text("raise SystemExit('the wrong module was imported')")
    done = lafs_process("demo", "--json")
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert len(summary["features"]) == summary["k"] and summary["rows"] == 569
    assert len(summary["leaderboard"]) == 8 * 3 + 1 and not summary["failures"]
    assert "Traceback" not in done.stderr
    assert not survivors(new_home.home)
    assert refusing_proxy.requests == []
    assert prefect_states(new_home.home, "flow_run") == {"COMPLETED": 1}
    tasks = prefect_states(new_home.home, "task_run")
    # At least the first heat, in each fold a finalist, all columns and the refits, and the other stages.
    assert tasks.keys() == {"COMPLETED"} and tasks["COMPLETED"] >= 8 + 3 * 5 + 9
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a home", "flows.py", "random.py", "tasks.py"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "absent.csv"),
        (["planted.csv", "--target", "lable"], "Did you mean 'label'?"),
        (["planted.csv", "--k", "ten"], "Bad value for 'k'"),
        (["planted.csv", "--k", "13"], "the table has 12 feature columns"),
        (["planted.csv", "--methods", "rfe"], "rfe-lgbm"),
        (["absent.yaml"], "Cannot read the config"),
    ],
)
def test_a_mistake_gets_one_message_before_anything_starts(
    new_home, planted_csv, lafs_cli, arguments, message
):
    done = lafs_cli("run", *arguments, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and len(done.stderr.splitlines()) == 1
    assert not new_home.home.exists()


@pytest.mark.parametrize(
    ("variable", "name"), [("PREFECT_API_URL", "Prefect"), ("MLFLOW_TRACKING_URI", "MLflow")]
)
def test_an_unreachable_server_is_named_without_its_password(
    pipeline, planted_csv, lafs_process, monkeypatch, variable, name
):
    address = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv(variable, f"http://ann:hunter2@{address}/api")
    done = lafs_process("run", planted_csv, "--methods", "mi")
    assert done.returncode == 1
    assert name in done.stderr and address in done.stderr
    assert "hunter2" not in done.stderr and "Traceback" not in done.stderr
    assert not survivors(pipeline.home)


def test_select_ranks_features_and_shows_names_as_they_are(new_home, planted_csv, lafs_cli):
    planted_csv.write_text(planted_csv.read_text().replace("x0,", "[red]x0:smile:,", 1))
    chosen = json.loads(lafs_cli("select", planted_csv, "--target", "label", "-k", 3, "--json").stdout)[
        "features"
    ]
    assert set(chosen) == {"[red]x0:smile:", "x1", "colour"}
    shown = lafs_cli("select", planted_csv, "-k", 2, "--method", "mi", "--drop", "x1", "--drop", "x2").stdout
    assert "[red]x0:smile:" in shown and "colour" in shown
    assert not new_home.home.exists()


def test_a_name_prints_under_an_ascii_locale(new_home, planted_csv, lafs_process, monkeypatch):
    planted_csv.write_text(planted_csv.read_text().replace("x0,", "größe,", 1), encoding="utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = lafs_process("select", planted_csv, "-k", 3, "--method", "mi")
    assert "gr\\xf6\\xdfe" in done.stdout, done.stderr


def test_init_writes_a_config_that_loads_and_never_overwrites(new_home, planted_csv, lafs_cli, tmp_path):
    assert (
        lafs_cli("init", "planted.csv", "--target", "LABEL", "--drop", "x3", "-o", "jobs/a.yaml").returncode
        == 0
    )
    path = tmp_path / "jobs" / "a.yaml"
    config = load_config(path)
    assert (config.target, config.k, config.drop) == ("label", ["auto"], ["x3"])
    assert planted_csv.samefile(config.data)
    assert lafs_cli("init", "planted.csv", "-o", path).returncode == 2

    uncommented = [
        line[1:] if line[:1] == "#" and line[1] != " " else line for line in path.read_text().splitlines()
    ]
    path.write_text("\n".join(uncommented))
    assert load_config(path) == config


@pytest.mark.parametrize(
    ("column", "values", "expected"),
    [
        ("customer_id", range(100, 160), "customer_id"),
        ("customer", [f"C{number}" for number in range(60)], "customer"),
        ("customer_id", [1, *range(1, 60)], None),
        ("Unnamed: 0", range(60), None),
        ("comment", [f"call number {number}" for number in range(60)], None),
    ],
)
def test_init_fills_in_an_id_that_names_every_row(tmp_path, column, values, expected):
    rows = [f"{value},{number % 7},{number % 2}" for number, value in enumerate(values)]
    (tmp_path / "t.csv").write_text("\n".join([f"{column},x,label", *rows]))
    app(["init", str(tmp_path / "t.csv"), "-o", str(tmp_path / "t.yaml")], standalone_mode=False)
    assert load_config(tmp_path / "t.yaml").id == expected


@pytest.mark.parametrize("command", [[], ["predict"], ["retrain"]])
def test_help_shows_no_value_beside_a_switch(command, capsys):
    app([*command, "--help"], standalone_mode=False)
    shown = capsys.readouterr().out
    assert "--help" in shown
    assert "bool>" not in shown


def test_help_and_import_load_nothing_heavy():
    code = "import sys, lafs.cli.main; print({'torch', 'numpy', 'prefect', 'mlflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_command_stops_threads_from_spinning_before_any_library_can_start_them(monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY")
    code = """
import atexit, os, sys
from lafs.cli.main import main
libraries = {"torch", "lightgbm", "xgboost"}
atexit.register(lambda: print(os.environ["OMP_WAIT_POLICY"], *libraries & set(sys.modules)))
main()
"""
    printed = subprocess.check_output([sys.executable, "-c", code, "--version"], text=True)
    assert printed.split()[1:] == ["PASSIVE"]
