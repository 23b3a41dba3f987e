"""Every numerical claim of both papers beside our measurement, with a verdict by rule (docs/scorecard.md)."""

import numpy as np
import pandas as pd

from reco.experiments.claims import MEASURES
from reco.experiments.results import LABELS, SHIPPED, Results
from reco.experiments.statistics import Estimate
from reco.experiments.study_summaries import claimed
from reco.experiments.summaries import published

SOURCES = (
    "experiments/claims.py",
    "experiments/scorecard.py",
    "experiments/statistics.py",
    "experiments/study_summaries.py",
)
VERDICTS = HOLDS, DIRECTION, FAILS, HARDWARE, NOT_RUN = (
    "holds",
    "holds in direction only",
    "does not hold",
    "needs hardware",
    "not run",
)
LEVEL_TOLERANCE, EFFECT_SHARE = 0.1, 0.8
_FORMS = {"change": "+.1%", "share": ".1%", "count": ",.0f"}


def verdict(kind: str, paper: float, ours: Estimate | None, no_effect: float = 0.0) -> str:
    """`kind` is "effect", "at most", "at least", "about" or "hardware"."""
    if kind == "hardware":
        return HARDWARE
    if ours is None:
        return NOT_RUN
    if kind == "effect":
        value, *bounds = (np.array(ours) - no_effect) / (paper - no_effect)
        return FAILS if not min(bounds) > 0 else HOLDS if value >= EFFECT_SHARE else DIRECTION
    excess = (ours.value - paper) / abs(paper)
    worse = {"at most": excess, "at least": -excess, "about": abs(excess)}[kind]
    return HOLDS if worse <= LEVEL_TOLERANCE else FAILS


def scorecard(results: Results = SHIPPED) -> tuple[pd.DataFrame, str]:
    """A row for each claim, and a label. Shipped results stand in for any that are not of the full profile."""
    ours: dict[str, Estimate] = {}
    borrowed = []
    for name, measure in MEASURES.items():
        if not (own := name in results and results.load(name)[1]["label"] == LABELS["full"]):
            borrowed.append(name)
        ours |= measure(*(results if own else SHIPPED).load(name))
    label = LABELS["full"] + f", with the shipped results of {', '.join(borrowed)}" * bool(borrowed)
    if len(borrowed) == len(MEASURES):
        label = "Simulation, the shipped full profile: a quick subset is too small for verdicts"
    claims = published("claims")
    claims["published"] = claims.index.map(claimed)
    claims[["ours", "low", "high"]] = [ours.get(name, Estimate(np.nan)) for name in claims.index]
    claims["verdict"] = [
        verdict(claim.kind, claim.published, ours.get(claim.Index), np.nan_to_num(claim.no_effect))
        for claim in claims.itertuples()
    ]
    return claims.reset_index(), label


def scorecard_table(claims: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for claim in claims.itertuples():
        form = _FORMS.get(claim.form, ".3g")
        rows.append(
            {
                "Claim": f"{claim.paper}: {claim.claim}",
                "Source": claim.source,
                "Published": f"{claim.published:{form}}",
                "Ours (95% interval)": ""
                if np.isnan(claim.ours)
                else Estimate(claim.ours, claim.low, claim.high).text(form),
                "Notebook": "" if pd.isna(claim.notebook) else claim.notebook,
                "Verdict": claim.verdict,
            }
        )
    return pd.DataFrame(rows).set_index("Claim")


def headline_table(claims: pd.DataFrame) -> pd.DataFrame:
    return scorecard_table(claims[claims["headline"] == "yes"]).drop(columns=["Source", "Notebook"])


def tally_table(claims: pd.DataFrame) -> pd.DataFrame:
    counts = pd.crosstab(claims["paper"], claims["verdict"]).reindex(columns=VERDICTS, fill_value=0)
    return counts[::-1].map(str).rename_axis(index="Claims", columns=None)
