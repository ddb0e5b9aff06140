"""The unit of time that a cohort's visits, endpoints and landmark share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from stratabench.cohort.cohort import Cohort
from stratabench.cohort.endpoint import DAYS_IN
from stratabench.cohort.views import Views


def stated_unit(settings: Mapping[str, Any]) -> str | None:
    """That of the visits, in the settings that read them."""
    files = settings.get("files", {}).values()
    return next((own["unit"] for own in files if own.get("role") == "visits" and own.get("unit")), None)


def visit_unit(cohort: Cohort) -> str | None:
    """The unit of the visits' times and of the landmark, if the files state it. Endpoints share it."""
    return stated_unit(cohort.account.settings) or next(
        (own.unit for own in cohort.endpoints if own.unit), None
    )


def in_unit(cohort: Cohort, unit: str | None) -> Cohort:
    """The cohort with its visits and endpoints in this unit. Times of no stated unit are taken to have it."""
    if unit is None:
        return cohort
    factor = DAYS_IN[visit_unit(cohort) or unit] / DAYS_IN[unit]
    files = {
        name: own | {"unit": unit} if own.get("role") == "visits" else own
        for name, own in cohort.account.settings.get("files", {}).items()
    }
    converted = {own.unit for own in cohort.endpoints} | {visit_unit(cohort)}
    notes = [f"Times were converted from {own} to {unit}." for own in DAYS_IN if own in converted - {unit}]
    account = replace(
        cohort.account,
        settings=cohort.account.settings | {"files": files},
        notes=(*cohort.account.notes, *notes),
    )
    return replace(
        cohort,
        views=_scaled(cohort.views, factor),
        held_out=_scaled(cohort.held_out, factor),
        survival=None,
        endpoints=tuple(own.in_unit(unit) for own in cohort.endpoints),
        account=account,
    )


def _scaled(views: Views, factor: float) -> Views:
    if views.visits is None or factor == 1:
        return views
    schedule = views.schedule and tuple(factor * time for time in views.schedule)
    return replace(views, visits=views.visits.assign(time=factor * views.visits["time"]), schedule=schedule)
