"""The pipeline: validate, split, select and score per fold, compare, select on all rows, register."""

from prefect import flow

from ..config.run import RunConfig
from ..services.workspace.snapshots import Snapshot
from ..tasks import steps
from ..tasks.study import open_study


@flow(name="lafs-run", validate_parameters=False)
def run_flow(config: RunConfig, snapshot: Snapshot) -> steps.RunSummary:
    with open_study(config, snapshot) as study:
        findings = steps.validate_table(study)
        folds = steps.split_rows(study)
        outcomes = steps.cross_validate(study, folds)
        evidence = steps.compare_methods(study, folds, outcomes)
        steps.log_comparison(study, evidence)
        selection = steps.select_on_all_rows(study, evidence)
        version = steps.register_challenger(study, evidence, selection)
        return steps.write_report(study, evidence, selection, findings, version)
