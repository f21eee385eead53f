import os
import re
import subprocess
from inspect import Signature, signature
from pathlib import Path

import pytest
from typer.main import get_command

import lafs
from lafs.cli.main import app
from lafs.config.run import ColumnRule, RunConfig

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs" / "reference.md").read_text()
COMMANDS = get_command(app).commands


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def run_shell(command):
    """Run a documented command, with a small comparison, and return its output."""
    if re.match("lafs (run|retrain) ", command):
        command += " --methods lafs -k 3 --folds 2 --model linear --n-jobs 1"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == 0, (command, done.stderr)
    return done.stdout


def test_the_readmes_examples_run(pipeline, planted_csv, lafs_command, tmp_path, monkeypatch, capsys):
    (tmp_path / "customers.csv").write_text(planted_csv.read_text().replace("label", "churned"))
    for code in blocks("README.md", "python"):
        exec(code, {})
    assert "worst" in capsys.readouterr().out

    monkeypatch.setenv("PATH", str(Path(lafs_command).parent), prepend=os.pathsep)
    lines = [line for block in blocks("README.md", "sh") for line in block.splitlines()]
    commands = [
        line for line in lines if line.startswith("lafs ") and not re.match("lafs (ui|schedule)", line)
    ]
    assert len(commands) >= 4
    for command in commands:
        run_shell(command)
    assert len((tmp_path / "scores.csv").read_text().splitlines()) == 201


def test_the_start_page_leads_to_a_second_champion(pipeline, lafs_command, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(lafs_command).parent), prepend=os.pathsep)
    (table,) = blocks("docs/start.md", "python")
    exec(table, {})
    commands = re.findall(r"^\$ (?!lafs schedule)(.*)", "".join(blocks("docs/start.md", "console")), re.M)
    outputs = [run_shell(command) for command in commands]
    assert "The champion of churn is version 2." in outputs[-1]
    assert (tmp_path / "scores.csv").exists()


def test_every_key_is_in_the_reference():
    keys = (*RunConfig.model_fields, *ColumnRule.model_fields)
    assert [key for key in keys if f"`{key}`" not in REFERENCE] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_a_commands_own_flags(name):
    (row,) = re.findall(rf"^\| `lafs {name}\b.*", REFERENCE, re.M)
    options = COMMANDS[name].params
    flags = {
        flag for option in options for flag in (*option.opts, *option.secondary_opts) if flag[:2] == "--"
    }
    shared = {"--json", *(f"--{key.replace('_', '-')}" for key in RunConfig.model_fields)}
    documented = set(re.findall(r"`(--[\w-]+)`", row))
    assert flags - shared - {f"--no-{flag[2:]}" for flag in shared} <= documented <= flags


def test_the_python_page_has_every_export_with_its_signature():
    page = (ROOT / "docs" / "python.md").read_text()
    for name in lafs.__all__:
        exported = getattr(lafs, name)
        if isinstance(exported, type):
            assert f"`{name}`" in page
        else:
            bare = [each.replace(annotation=each.empty) for each in signature(exported).parameters.values()]
            assert f"`{name}{Signature(bare)}`" in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
                path,
                anchor,
            )
