"""What MLflow's pages show of a version, and the timeline that is read from them."""

import shutil

import lafs
from lafs.services.mlflow.registry.history import SUMMARY_TAG, load_timeline


def description(registry, version):
    return registry.versions()[version].description


def test_decisions_are_added_to_what_a_person_wrote(registry, register, capsys):
    client = registry.client
    lafs.promote("churn", register(registry))
    register(registry, ["x2", "x0"])
    assert "`x2`, `x0`" in description(registry, 2)
    written = f"Checked by model risk.\n\n{description(registry, 2).replace('best', 'BEST')} *Agreed.*"
    client.update_model_version("churn", "2", written)

    lafs.promote("churn", reason="See <the ticket>.")
    assert description(registry, 2).startswith(written)
    assert "promoted.** By hand. Reason: See &#60;the ticket&#62;." in description(registry, 2)
    assert "Removed from the features of version 1: `x1`." in description(registry, 2)
    assert description(registry, 1).endswith("replaced by version 2.**")

    lafs.rollback("churn")
    assert description(registry, 2).endswith("rolled back to version 1.**")
    assert "champion again, by a rollback.**" in description(registry, 1)

    client.update_model_version("churn", "2", "x" * 4990)
    client.update_model_version("churn", "1", "")  # as an earlier LAFS left it
    assert lafs.promote("churn", 2).champion == 2
    assert description(registry, 2) == "x" * 4990
    assert "version 2 has no room" in capsys.readouterr().err
    assert "`x0`, `x1`" in description(registry, 1)


def test_the_timeline_reads_a_versions_files_at_most_once(registry, register, workspace):
    client = registry.client
    for features in (["x0", "x1"], ["x0", "x2"], ["x3"], ["x4"]):
        register(registry, features)
    client.create_model_version("churn", "s3://elsewhere")
    client.delete_model_version("churn", "3")
    for version in ("1", "4"):
        client.delete_model_version_tag("churn", version, SUMMARY_TAG)
    client.set_model_version_tag("churn", "2", SUMMARY_TAG, "edited")
    shutil.rmtree(workspace.run_artifacts(registry.run_id(4)))

    entries = load_timeline(registry).entries
    features = {entry.number: entry.summary and entry.summary.features for entry in entries}
    assert features == {1: ["x0", "x1"], 2: ["x0", "x2"], 4: None, 5: None}
    assert registry.versions()[5].tags == {}
    shutil.rmtree(workspace.artifacts)
    assert load_timeline(registry).entries == entries
