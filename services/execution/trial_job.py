"""An experiment's job. Workers load this module, so it stays free of Prefect."""

from dataclasses import dataclass

from .jobs import Job


@dataclass(frozen=True)
class TrialJob(Job):
    trial: str = ""  # the table and the repetition, for the progress lines and Prefect's task runs

    @property
    def label(self) -> str:
        return f"{self.recipe.method} on {self.trial}"
