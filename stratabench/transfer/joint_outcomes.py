"""The metadata, known classes and endpoints of several studies, each as one table."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace

import pandas as pd

from stratabench.cohort import Cohort, Endpoint, categorical_columns
from stratabench.cohort.columns.endpoints import family_of
from stratabench.cohort.columns.names import TechnicalRole
from stratabench.cohort.endpoint import STUDY
from stratabench.errors import InputError, some_of
from stratabench.prepare.confounders import technical_roles

Ids = Mapping[str, Mapping[Hashable, str]]  # By study, each ID as it is in the joined cohort.
_UNNAMED = "survival"
_OTHER_UNIT = 10  # Months and years differ twelvefold, which the follow-up of one disease seldom does.


def stacked_tables(tables: Mapping[str, pd.DataFrame | None], ids: Ids) -> pd.DataFrame | None:
    """The studies' tables under the joint IDs. A column that holds categories in any does so in all."""
    parts = [
        table.set_axis(table.index.map(ids[study]), copy=False)
        for study, table in tables.items()
        if table is not None
    ]
    if not parts:
        return None
    categories = dict.fromkeys(name for part in parts for name in part.columns[categorical_columns(part)])
    if not categories:
        return pd.concat(parts).rename_axis("sample_id", copy=False)
    texts = {name: [_as_text(part[name]) for part in parts if name in part] for name in categories}
    joined = pd.concat([part.astype({name: object for name in categories if name in part}) for part in parts])
    for name, columns in texts.items():
        # A level keeps its first spelling, so that "Male" and "male" are one.
        levels = [level for column in columns for level in column.cat.categories]
        spelling = {level.casefold(): level for level in levels[::-1]}
        has = [name in part for part in parts]
        values = pd.concat([column.astype(object).str.casefold().map(spelling) for column in columns])
        joined.loc[pd.Index(has).repeat([len(part) for part in parts]), name] = values.to_numpy()
        order = dict.fromkeys(spelling[level.casefold()] for level in levels)
        joined[name] = pd.Categorical(joined[name], list(order))
    return joined.rename_axis("sample_id")


def _as_text(column: pd.Series) -> pd.Series:
    levels = column.astype("category").cat.categories
    return column.astype("category").cat.rename_categories(
        [f"{level:.15g}" if isinstance(level, float) else str(level) for level in levels]
    )


def joint_metadata(
    cohorts: Mapping[str, Cohort], ids: Ids, studies: pd.Series
) -> tuple[pd.DataFrame, dict[str, TechnicalRole]]:
    """The metadata with `study`, and the technical variables' roles. No batch spans two studies."""
    tables: dict[str, pd.DataFrame | None] = {}
    technical: dict[str, TechnicalRole] = {}
    spelling: dict[str, str] = {STUDY: f"{STUDY} (as read)"}
    for study, cohort in cohorts.items():
        if cohort.metadata is None:
            continue
        table, roles = cohort.metadata.copy(), technical_roles(cohort)
        for name in [name for name, role in roles.items() if role == "batch"]:
            batches = _as_text(table[name])
            table[name] = batches.cat.rename_categories(f"{study}:" + batches.cat.categories)
        alike = table.columns.astype(str).str.casefold()
        names = {
            name: spelling.setdefault(plain, name)
            for name, plain in zip(table, alike, strict=True)
            if (alike == plain).sum() == 1
        }
        tables[study] = table.rename(columns=names)
        technical |= {names.get(name, name): role for name, role in cohort.technical.items()}
    stacked = stacked_tables(tables, ids)
    metadata = studies.to_frame() if stacked is None else studies.to_frame().join(stacked)
    return metadata, technical | {STUDY: "origin"}


def joint_endpoints(cohorts: Mapping[str, Cohort], ids: Ids, notes: list[str]) -> tuple[Endpoint, ...]:
    """Each kind of endpoint in one unit of time, that of the most patients first."""
    kinds: dict[tuple[str, bool], dict[str, Endpoint]] = {}
    for study, cohort in cohorts.items():
        for endpoint in cohort.endpoints:
            is_timed = endpoint.kind != "binary"
            key = family_of(endpoint.name) or endpoint.name.casefold(), is_timed
            own = kinds.setdefault(key, {})
            (kinds.setdefault((endpoint.name, is_timed), {}) if study in own else own)[study] = endpoint
    unnamed, overall = kinds.get((_UNNAMED, True), {}), kinds.get(("OS", True), {})
    if unnamed and overall and unnamed.keys().isdisjoint(overall):
        notes.append(f"The survival in {some_of(unnamed)} has no name, and is taken for overall survival.")
        overall |= kinds.pop((_UNNAMED, True))
    primary = Counter(cohort.endpoints[0].name for cohort in cohorts.values() if cohort.endpoints)
    joined = [_joint_endpoint(own, ids, notes) for own in kinds.values()]
    return tuple(sorted(joined, key=lambda own: (-len(own.table), -primary[own.name])))


def _joint_endpoint(endpoints: Mapping[str, Endpoint], ids: Ids, notes: list[str]) -> Endpoint:
    first = next(iter(endpoints.values()))
    tables = {study: own.table for study, own in endpoints.items()}
    unit = next((own.unit for own in endpoints.values() if own.unit), None)
    if first.kind != "binary":
        for study, own in endpoints.items():
            if unit and own.unit and own.unit != unit:
                tables[study] = own.in_unit(unit).table
                notes.append(f"The times of {own.name} in {study} were converted from {own.unit} to {unit}.")
        if unknown := [study for study, own in endpoints.items() if not own.unit]:
            _require_one_unit(first.name, tables, unknown)
            unit = None
    for column, usual in (("entry", 0.0), ("competing", False)):
        if any(column in table for table in tables.values()):
            tables = {study: own.assign(**{column: own.get(column, usual)}) for study, own in tables.items()}
    table = stacked_tables({study: own.assign(**{STUDY: study}) for study, own in tables.items()}, ids)
    assert table is not None
    origins, meanings = ({getattr(own, part) for own in endpoints.values()} for part in ("origin", "meaning"))
    return replace(
        first,
        table=table,
        unit=unit,
        origin=first.origin if len(origins) == 1 else None,
        meaning=first.meaning if len(meanings) == 1 else "",
    )


def _require_one_unit(name: str, tables: Mapping[str, pd.DataFrame], unknown: list[str]) -> None:
    longest = pd.Series({study: table["time"].quantile(0.9) for study, table in tables.items()})
    for study in unknown:
        for other in longest.index[
            (longest > _OTHER_UNIT * longest[study]) | (longest < longest[study] / _OTHER_UNIT)
        ]:
            raise InputError(
                f"The times of {name!r} reach about {longest[study]:,.0f} in {study} and "
                f"{longest[other]:,.0f} in {other}, so their units seem to differ. State the unit in "
                f"{some_of(unknown)}: in the column's name, as in `os_months`, or as `unit` in cohort.yaml."
            )
