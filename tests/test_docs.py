import os
import re
import subprocess
from pathlib import Path

import pytest

from lafs.cli.main import app
from lafs.config.run import ColumnRule, RunConfig

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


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
        done = subprocess.run(command, shell=True, capture_output=True, text=True)
        assert done.returncode == 0, (command, done.stderr)
    assert len((tmp_path / "scores.csv").read_text().splitlines()) == 201


def test_every_key_and_command_is_in_the_reference():
    keys = (ROOT / "docs" / "config.md").read_text()
    assert [
        key for key in (*RunConfig.model_fields, *ColumnRule.model_fields) if f"`{key}`" not in keys
    ] == []
    page = (ROOT / "docs" / "cli.md").read_text()
    assert [
        c.callback.__name__ for c in app.registered_commands if f"`lafs {c.callback.__name__}" not in page
    ] == []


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
