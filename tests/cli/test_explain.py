import json

import pytest

import lafs


def test_a_version_is_explained_in_text_and_json(pipeline, planted_csv, lafs_cli):
    planted_csv.write_text(planted_csv.read_text().replace("x7", "[bold]x7"))
    result = lafs.run(planted_csv, methods="lgbm-gain", k=3, folds=2, drop="x9", model="linear", n_jobs=1)

    def explain(*arguments):
        return lafs_cli("explain", "planted", *arguments).stdout

    content = json.loads(explain("--json"))
    assert (content["version"], content["metric"], content["notes"]) == (1, "auc", [])
    assert [column["name"] for column in content["columns"][:3]] == result.features
    assert len(content["columns"]) == 12
    assert content["columns"][-1] == {
        "name": "x9",
        "status": "excluded",
        "reason": "Dropped by the config (--drop).",
        **dict.fromkeys(["q_value", "drop_loss", "low", "high"]),
    }
    text = explain()
    assert all(part in text for part in ("selected: 3", "no-signal: 8", "excluded: 1", "[bold]x7"))
    one = explain("x0", "--version", "1")
    assert one.startswith("x0 in planted version 1: selected")
    assert "Higher values raise the probability of label = 'yes'" in one
    assert "Drop loss in AUC: 0." in one
    assert "Did you mean 'colour'" in lafs_cli("explain", "planted", "color").stderr
    with pytest.raises(lafs.InputError, match="no version 2"):
        lafs.explain("planted", version=2)
