"""Nightly retraining with the library's own stages and gate, but no servers and no report."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from lafs.errors import InputError
from lafs.models.predictor import Predictor
from lafs.monitoring.stretches import profile_in_order
from lafs.pipeline import stages
from lafs.pipeline.final_model import train_final_model
from lafs.pipeline.intake import load_run_config, read_and_plan
from lafs.pipeline.retraining import choose_features
from lafs.pipeline.table import StoredTable
from lafs.promotion import policy
from lafs.promotion.champion import Champion, PastVersion, count_missed_nights, find_origins, find_references
from lafs.promotion.decision import Decision
from lafs.promotion.gate import Challenger, describe_staleness, judge
from lafs.promotion.rows import TrainingRows
from lafs.promotion.table_summary import TableSummary
from lafs.promotion.version import VersionRecord, row_roles
from lafs.validation.checks import column_warnings
from lafs.validation.late_labels import check_late_labels
from lafs.validation.profile import profile_columns


class Version(NamedTuple):
    past: PastVersion
    predictor: Predictor
    profiles: dict[str, Any]


class Production:
    """A registry in memory. `settings` are config keys, and `folder` takes the snapshots."""

    def __init__(self, folder: Path, **settings: Any) -> None:
        self.folder = folder
        self.settings = settings
        self.versions: dict[int, Version] = {}
        self.history: list[Decision] = []

    @property
    def champion(self) -> int | None:
        return self.history[-1].champion if self.history else None

    def retrain(self, frame: pd.DataFrame, **settings: Any) -> Decision:
        """Decide about a table, and act on the decision."""
        self.history.append(self.try_out(frame, **settings))
        return self.history[-1]

    def promote(self) -> None:
        """Make the last retraining's version the champion, as a person would."""
        self.history.append(replace(self.history[-1], decision="promoted", manual=True))

    def try_out(self, frame: pd.DataFrame, **settings: Any) -> Decision:
        """Register a version of a table and judge it, but leave production as it is."""
        plan = read_and_plan(load_run_config(frame, self.settings | settings), frame)
        config, dataset, champion = plan.config, plan.dataset, self.load_champion()
        needed = policy.required_features(champion.record, config) if champion else []
        if (missing := set(needed) - set(dataset.names)) and not config.allow_schema_change:
            raise InputError(f"The champion needs {sorted(missing)}.")  # The drift suite stops such a run.
        table = StoredTable.write(dataset, self.folder)

        def run_jobs(jobs: list[Any]) -> list[Any]:
            return [job.run(table) for job in jobs]

        folds = stages.split(config, table)
        outcomes = stages.cross_validate(config, table, folds, run_jobs)
        compared = stages.compare_methods(config, table, folds, outcomes, run_jobs)
        preferred = champion.record.features if champion else []
        selection = stages.select_features(config, table, compared, run_jobs, preferred)
        compared, selection, contest = choose_features(config, table, compared, selection, champion, run_jobs)
        predictor = train_final_model(config, table, compared, selection)
        table.path.unlink()
        if predictor is None:
            staleness = describe_staleness(champion, None, compared.comparison.deciding_metric)
            return policy.settle(policy.decide_without_signal(self.champion), staleness, [], self.champion)

        number = len(self.versions) + 1
        record = VersionRecord.of(
            dataset, table.snapshot.digest, config.redacted(), compared.comparison, predictor, {}
        )
        rows = TrainingRows.of(dataset, predictor.features, row_roles(record.config))
        uniform = dataset.uniform()
        profiles = profile_in_order(uniform.features[predictor.features], uniform.order)
        profiles = {
            n: each.for_model(predictor.encoding.categories.get(n, ())) for n, each in profiles.items()
        }
        self.versions[number] = Version(
            PastVersion(number, record, rows, TableSummary.of(dataset)), predictor, profiles
        )
        findings = column_warnings(profile_columns(dataset), dataset.target_name)
        findings += check_late_labels(dataset, config.label_delay)
        judgement = judge(config, dataset, Challenger(number, record, compared, findings, contest), champion)
        return policy.settle(judgement.decision, judgement.staleness, self.history, self.champion)

    def load_champion(self) -> Champion | None:
        if (number := self.champion) is None:
            return None
        references = [
            replace(self.versions[earlier].past, nights=nights)
            for earlier, nights in find_references(self.history, number).items()
        ]
        origin = self.versions[find_origins(self.history, number)[0]].past
        _, predictor, profiles = self.versions[number]
        n_missed = count_missed_nights(self.history, number)
        return Champion(references, origin, predictor, profiles, datetime.now(UTC), n_missed)
