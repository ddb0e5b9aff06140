"""What the new cohorts say of each group's survival, in sentences."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from stratabench.report.wording import listed, p_text
from stratabench.validation.discovery import Discovery
from stratabench.validation.evidence import LEVEL
from stratabench.validation.prognosis import (
    CONFIRMED,
    NO_DIRECTION,
    NOT_CONFIRMED,
    NOT_ESTIMABLE,
    POOLED,
    REVERSED,
    UNNAMED,
)

_DIRECTIONS = {
    CONFIRMED: ", in the discovery's direction",
    REVERSED: ", so the discovery's effect is reversed",
}
_UNCLEAR = {
    NOT_CONFIRMED: "the discovery's direction is not confirmed",
    NO_DIRECTION: "no clear difference from the rest",
}


def endpoint_text(name: str) -> str:
    return "the unnamed endpoint" if name == UNNAMED else name


def survival_sentences(found: Discovery, table: pd.DataFrame, lacking: Mapping[str, str]) -> list[str]:
    """Each endpoint's findings, pooled where they can be, after what could not be tested or pooled.

    `table` is `Validation.survival`, and `lacking` says why each cohort without a row there has none.
    """
    if table.empty and found.hazards.empty:
        return []
    lines = [f"Survival is not tested in {cohort}, which {why}." for cohort, why in lacking.items()]
    if len(table) and found.hazards.empty:
        lines.append("The discovery cohort has no survival, so there is no direction to confirm.")
    own = table[table["cohort"] != POOLED]
    cohorts = {str(name): list(rows["cohort"].unique()) for name, rows in own.groupby("endpoint", sort=False)}
    if len({tuple(names) for names in cohorts.values()}) > 1:
        each = (f"{endpoint_text(name)} is from {listed(names)}" for name, names in cohorts.items())
        lines.append(f"Different endpoints are not pooled: {'; '.join(each)}.")
    if len(unnamed := cohorts.get(UNNAMED, [])) > 1:
        lines.append(
            f"The files of {listed(unnamed)} do not name their endpoint, and it is pooled as one. If they "
            "differ, name the columns, as in OS_time and OS_event, or PFS_time and PFS_event."
        )
    for _, rows in table.groupby("endpoint", sort=False):
        lines += _of_endpoint(found, rows)
    return lines


def _of_endpoint(found: Discovery, table: pd.DataFrame) -> Iterator[str]:
    if len(found.sizes) == 2:  # The other group's ratio is the same fact.
        is_worse = table["discovery_ratio"] > 1
        table = table[is_worse if is_worse.any() else table["cluster"] == table["cluster"].max()]
    is_pool = table["cohort"] == POOLED
    each = table[~is_pool]
    is_pooled = each["cluster"].isin(table["cluster"][is_pool])
    deciding = pd.concat([table[is_pool], each[~is_pooled | (each["finding"] == REVERSED)]])
    for (cohort, finding), rows in deciding.groupby(["cohort", "finding"], sort=False):
        endpoint = rows["endpoint"].iloc[0]
        place = f"{'Survival (endpoint not named)' if endpoint == UNNAMED else endpoint} in {cohort}"
        groups = listed(map(found.names.in_sentence, rows["cluster"]), 12)
        tests = table["p"][table["cohort"] == cohort].count()
        corrected = f" after Holm's correction for {tests} tests" if tests > 1 else ""
        is_clear = rows["adjusted_p"] <= LEVEL
        if finding == NOT_ESTIMABLE:
            yield f"{place}: the hazard ratio of {groups} cannot be estimated."
        elif not is_clear.all():
            unclear = rows[~is_clear].itertuples()
            ratios = (f"{found.names.in_sentence(row.cluster)}, with {_ratio(row)}" for row in unclear)
            yield f"{place}: {_UNCLEAR[finding]}{corrected}, for {'; nor for '.join(ratios)}."
        for row in rows[is_clear].itertuples():
            does = (
                f"{found.names.in_sentence(row.cluster)} does {'worse' if row.hazard_ratio > 1 else 'better'}"
            )
            yield f"{place}: {does} than the rest{_DIRECTIONS.get(finding, '')}, with {_ratio(row)}."
    for row in table[table["heterogeneity_p"] <= LEVEL].itertuples():
        apart = each[each["cluster"] == row.cluster].dropna(subset="hazard_ratio")
        ratios = (f"{own.hazard_ratio:.2f} in {own.cohort}" for own in apart.itertuples())
        group = found.names.in_sentence(row.cluster)
        yield (
            f"The cohorts disagree on {endpoint_text(row.endpoint)} for {group}, "
            f"so the pooled ratio is only an average: {listed(ratios)} (Cochran's Q, "
            f"{p_text(row.heterogeneity_p)}; I² = {row.i_squared:.0%})."
        )


def _ratio(row: Any) -> str:
    p = p_text(row.p) + f", corrected {p_text(row.adjusted_p)}" * (row.adjusted_p > row.p)
    text = f"hazard ratio {row.hazard_ratio:.2f} (95% interval {row.low:.2f} to {row.high:.2f}; {p})"
    if pd.isna(row.discovery_ratio):
        return text
    other = f" for {endpoint_text(row.discovery_endpoint)}" * (row.discovery_endpoint != row.endpoint)
    first = f"{row.discovery_ratio:.2f} ({row.discovery_low:.2f} to {row.discovery_high:.2f})"
    doubt = ", which showed no clear direction" * (row.finding == NO_DIRECTION)
    return f"{text} against {first}{other} in the discovery cohort{doubt}"
