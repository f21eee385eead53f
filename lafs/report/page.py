"""One run as one HTML file, with no scripts and nothing to fetch."""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..evaluation.cross_validation import CrossValidation
from ..evaluation.pricing import format_cost
from ..evaluation.verdict import format_score
from ..explanation.columns import format_loss, format_q
from ..explanation.explanation import Explanation
from ..explanation.near_copies import MIN_SIMILARITY
from ..explanation.outcome import format_share
from ..models.spec import ModelSpec
from ..promotion.history import Timeline
from .effect_panels import effect_panels, interaction_cells
from .periods import score_by_period
from .provenance import Provenance, config_text
from .style import method_styles
from .tables import MAX_FEATURES, difference_rows, drop_loss_rows, feature_rows, heat_map, trade_off_rows

# Control characters, overrides of the writing direction, and what UTF-8 cannot encode.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MODEL_LABELS = {"xgboost": "XGBoost", "lightgbm": "LightGBM", "linear": "a linear model"}


def render_report(
    *,
    config: RunConfig,
    provenance: Provenance,
    dataset: Dataset,
    cross_validation: CrossValidation,
    verdict: list[str],
    explanation: Explanation,
    warnings: list[str],
    decision: dict[str, Any] | None = None,
    timeline: Timeline | None = None,
) -> str:
    """The report as HTML, to be saved as UTF-8.

    `decision` is the promotion gate's: `decision`, `reason`, `added`, `removed` and `figures`
    (texts by label).
    """
    from .charts import draw_charts
    from .probability_charts import draw_probability_charts
    from .trend import draw_trend

    comparison = cross_validation.comparison
    styles = method_styles(candidate.method for candidate, _ in comparison.standings())
    per_fold = cross_validation.results[comparison.chosen.method]
    features = explanation.features
    evidence_rows = drop_loss_rows(explanation)
    effects = [row["evidence"].effect for row in evidence_rows if row["evidence"].effect]
    model = ModelSpec(config.model).name
    return render_page(
        "report.html.j2",
        name=config.model_name,
        model=_MODEL_LABELS.get(model, model),
        version=provenance.version,
        facts=provenance.facts(config),
        config_text=config_text(config),
        verdict=verdict,
        metrics=comparison.scoring.metrics,
        dataset=dataset,
        comparison=comparison,
        metric=comparison.metric,
        n_folds=len(per_fold),
        features=features,
        styles=styles,
        charts=draw_charts(comparison, styles),
        trade_off_rows=trade_off_rows(comparison),
        periods=score_by_period(config, dataset, cross_validation),
        probabilities=draw_probability_charts(dataset, cross_validation),
        differences=difference_rows(comparison),
        feature_rows=feature_rows(dataset, per_fold, explanation) if features else [],
        heat_map=heat_map(dataset, comparison, features),
        explanation=explanation,
        evidence_rows=evidence_rows,
        effect_panels=effect_panels(effects),
        warnings=[warning for warning in warnings if warning not in verdict],
        notes=dataset.notes,
        decision=decision,
        trend=None if timeline is None else draw_trend(timeline, comparison.metric),
    )


def render_page(template: str, /, **values: Any) -> str:
    """Fill in one of the templates."""
    html = _environment().get_template(template).render(**values)
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", html)


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(score=format_score, count="{:,}".format, shorten=_shorten)
    environment.filters.update(cost=format_cost, percent=format_share)
    environment.filters.update(loss=format_loss, q_value=format_q, interaction_cells=interaction_cells)
    environment.globals.update(min_similarity=MIN_SIMILARITY, max_features=MAX_FEATURES)
    return environment


def _shorten(name: str, max_length: int = 70) -> str:
    """Cut the middle out, since long names tend to differ at their ends.

    >>> _shorten("sensor_temperature_mean", max_length=11)
    'senso…_mean'
    """
    if len(name) <= max_length:
        return name
    half = max_length // 2
    return f"{name[:half]}…{name[-half:]}"
