"""The target in words and numbers, as effects and interactions show it."""

from dataclasses import dataclass, replace

from ..data.target import Task
from .bins import digits_to_tell_apart, format_value


def format_share(share: float, extra_digits: int = 0) -> str:
    """A share in percent. Near either end it has more decimals, so that only the end itself reads as that.

    >>> [format_share(share) for share in (0.00123, 0.2649, 0.9987, 1)]
    ['0.12%', '26%', '99.87%', '100%']
    """
    if share < 0.0995:
        return f"{100 * share:.{2 + extra_digits}g}%"
    return f"{share:.{max(extra_digits, 2 * (0.995 <= share < 1))}%}"


@dataclass(frozen=True)
class Outcome:
    """What a figure is a figure of: a class's probability, the response, or the relative risk."""

    task: Task
    target_name: str
    class_name: str = ""
    extra_digits: int = 0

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

    def resolving(self, low: float, high: float) -> "Outcome":
        """The same outcome, written with the digits that show a change over half of this range."""
        extra = digits_to_tell_apart(
            [low, (low + high) / 2, high],
            lambda value, extra: replace(self, extra_digits=extra).format(value),
        )
        return replace(self, extra_digits=extra)

    def format(self, value: float) -> str:
        """A value as short text.

        >>> Outcome("classification", "churn", "yes").format(0.2649), Outcome("survival", "days").format(1.5)
        ('26%', '1.50')
        """
        extra = self.extra_digits
        if self.task == "classification":
            return format_share(value, extra)
        return f"{value:.{2 + extra}f}" if self.task == "survival" else format_value(value, extra)
