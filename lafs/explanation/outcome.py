"""The target in words and numbers, as effects and interactions show it."""

from dataclasses import dataclass

from ..data.target import Task
from .bins import format_value


@dataclass(frozen=True)
class Outcome:
    """What a figure is a figure of: a class's probability, the response, or the relative risk."""

    task: Task
    target_name: str
    class_name: str = ""

    @property
    def label(self) -> str:
        if self.task == "classification":
            return f"probability of {self.target_name} = {self.class_name!r}"
        return "relative risk" if self.task == "survival" else f"predicted {self.target_name!r}"

    @property
    def observed_label(self) -> str:
        """The same figure, counted in the data."""
        if self.task == "classification":
            return f"share of {self.target_name} = {self.class_name!r}"
        return (
            "ratio of observed to expected events"
            if self.task == "survival"
            else f"mean {self.target_name!r}"
        )

    def format(self, value: float) -> str:
        """A value as short text.

        >>> Outcome("classification", "churn", "yes").format(0.2649), Outcome("survival", "days").format(1.5)
        ('26%', '1.50')
        """
        if self.task == "classification":
            return f"{100 * value:.2g}%" if value < 0.0995 else f"{value:.0%}"
        return f"{value:.2f}" if self.task == "survival" else format_value(value)
