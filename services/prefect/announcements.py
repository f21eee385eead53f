"""Showing a decision of the gate in Prefect, and sending it to the webhook."""

import re
from textwrap import indent

from prefect.artifacts import create_markdown_artifact

from ...progress import printable
from ...promotion.decision import Decision
from ...promotion.figures import label_figures
from ..webhook import notify_decision


def announce(name: str, decision: Decision) -> None:
    notify_decision(name, decision)
    figures = [f"{label}: {text}" for label, text in label_figures(decision).items()]
    # As a code block, so that no column's name is read as Markdown.
    details = indent(printable("\n".join([name, *decision.lines(), *figures])), "    ")
    key = re.sub("[^a-z0-9]+", "-", f"lafs-decision-{name}".lower())
    create_markdown_artifact(f"# {decision.decision.capitalize()}\n\n{details}\n", key=key)
