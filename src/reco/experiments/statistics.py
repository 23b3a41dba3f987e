"""Estimates with 95% intervals. Runs of one reference are not independent, nor are those of one policy."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from statsmodels.genmod.families import Poisson
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

from reco.arrays import Array


class Estimate(NamedTuple):
    """`low` and `high` are NaN if there is nothing to take an interval over."""

    value: float
    low: float = np.nan
    high: float = np.nan

    def scaled(self, factor: float, shift: float = 0.0) -> "Estimate":
        return Estimate(*(factor * part + shift for part in self))

    def text(self, form: str) -> str:
        interval = "" if np.isnan(self.low) else f" ({self.low:{form}} to {self.high:{form}})"
        return f"{self.value:{form}}{interval}"


@contextmanager
def _exact_fits_allowed() -> Iterator[None]:
    """statsmodels warns of small or exactly fitted samples, which give NaN or a point for an interval."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _as_change(log_ratio: Any, low: Any, high: Any) -> Estimate:
    return Estimate(*np.expm1([log_ratio, low, high]).tolist())


def mean(values: pd.Series, groups: Any = None) -> Estimate:
    """Student's interval, over `values` or over the means of their `groups`."""
    units = (values if groups is None else values.groupby(groups).mean()).dropna().astype(float)
    return Estimate(units.mean(), *(DescrStatsW(units).tconfint_mean() if len(units) > 1 else ()))


def share(flags: pd.Series, units: int | None = None) -> Estimate:
    """Wilson's interval, as if from `units` independent trials."""
    count = units or len(flags)
    return Estimate(flags.mean(), *proportion_confint(flags.mean() * count, count, method="wilson"))


def effects(values: pd.Series, design: pd.DataFrame, groups: pd.Series) -> dict[str, Estimate]:
    """The relative change in the mean of `values` for a unit step in each column of `design`.

    A log link makes these ratios of means, as the papers' percentages are. Errors are clustered by `groups`,
    so they assume nothing of the Poisson family and allow for the pairing.
    """
    known = values.notna().to_numpy()
    scaled, codes = values[known].to_numpy(float) / values.mean(), pd.factorize(groups[known])[0]
    model = GLM(scaled, design[known].astype(float).assign(constant=1.0).to_numpy(), Poisson())
    with _exact_fits_allowed():
        if codes.max() > 0:
            fitted = model.fit(cov_type="cluster", cov_kwds={"groups": codes}, use_t=True)
            estimates, bounds = fitted.params, fitted.conf_int()
        else:
            estimates = model.fit(scale=1.0).params
            bounds = np.full((len(estimates), 2), np.nan)
    return {str(name): _as_change(estimates[at], *bounds[at]) for at, name in enumerate(design)}


def change(values: pd.Series, treated: pd.Series, groups: pd.Series) -> Estimate:
    """The relative change in the mean from the other rows to the `treated` ones."""
    return effects(values, treated.to_frame("treated"), groups)["treated"]


def change_over_seeds(treated: Array, control: Array, paired: bool = False) -> Estimate:
    """The relative change between two sets of policies, from one positive figure for each policy.

    Student's interval on the logarithms if `paired`, and Welch's if the sets were trained apart.
    """
    treated, control = np.log(treated), np.log(control)
    if len(treated) < 2:
        return _as_change(treated[0] - control[0], np.nan, np.nan)
    if paired:
        return _as_change(np.mean(treated - control), *DescrStatsW(treated - control).tconfint_mean())
    bounds = CompareMeans.from_data(treated, control).tconfint_diff(usevar="unequal")
    return _as_change(treated.mean() - control.mean(), *bounds)


def rms_change(squares: pd.Series, treated: pd.Series, groups: pd.Series) -> Estimate:
    """The relative change in the root of the mean of `squares`."""
    return Estimate(*(np.sqrt(1 + part) - 1 for part in change(squares, treated, groups)))
