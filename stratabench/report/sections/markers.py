"""The features that set each group apart, in the views that were clustered and in those held out."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.figure import Figure

from stratabench.cohort import NOISE
from stratabench.numerics.random import stream
from stratabench.report.blocks import Block, Picture, Section
from stratabench.report.defining_features import defining_features
from stratabench.report.feature_tables import counts_text, feature_tables, strongest_in_turn
from stratabench.report.sheet import DIVERGING, LINE, MARGIN, Sheet
from stratabench.report.style import GREY, LIGHT_PALETTE, cluster_colour
from stratabench.report.wording import cell_text, counted, listed, readable, share_text, short_names
from stratabench.subtypes.analyses.copy_number import CALLS, Change, CopyNumber
from stratabench.subtypes.analyses.differences import largest_groups
from stratabench.subtypes.analyses.markers import Markers, closest_annotations
from stratabench.subtypes.names import Names
from stratabench.subtypes.result import Result

_CIRCULAR = "Descriptive only: these features made the clusters, so their p-values are circular."
_INDEPENDENT = "These views played no part in the clustering, so their p-values are not circular."
_MOST_HEAT_MAPS = 8
_METHODS = (
    "Features were compared between the groups by Kruskal-Wallis or chi-square tests, and each group with "
    "all other patients by Mann-Whitney tests, with Cliff's delta as the effect (Cliff 1993, Psychol Bull "
    "114:494), at a false discovery rate of 5% (Benjamini & Hochberg 1995, J R Stat Soc B 57:289). For "
    "features that were clustered, these comparisons are descriptive."
)
_MOST_MARKERS = 30
_MOST_ALTERATIONS = 25
_Z_LIMIT = 2.5
_ALTERED = ("#1B3A5C", "#B2182B", "#117733", "#AA4499")
_UNALTERED = "#E3E3E3"
_WIDENED = " The smallest groups are drawn wider than their share."
_MOST_PATIENTS = 1500
_MOST_TRACKS = 4
_NARROWEST = 0.02  # Of the width, so that the smallest group can carry its number.
_ROW = 0.112
_AMOUNTS = LinearSegmentedColormap.from_list("amounts", ["#DCD9EC", "#3F007D"]).with_extremes(bad="white")
_MOST_GENOMES = 12
_MOST_STEPS = 1000
_CHANGE_COLOURS: dict[Change, str] = {"gain": "#B2182B", "loss": "#2166AC"}


def build(result: Result) -> list[Section]:
    if not result.measured.prepared:
        return []
    tracks = _clinical_tracks(result)
    sections = (_section(own, tracks) for own in (Markers(result, True), Markers(result.cross_fitted, False)))
    return [section for section in sections if section.blocks]


def _section(markers: Markers, tracks: pd.DataFrame) -> Section:
    result, comparisons = markers.result, markers.comparisons
    title, name, caveat = (
        ("Marker features", "cluster", _CIRCULAR)
        if markers.clustered
        else ("Held-out views", "held_out", _INDEPENDENT)
    )
    pictures = _pictures(markers, tracks)
    if not comparisons:
        return Section(title, pictures)

    blocks: list[Block] = [f"{counts_text(comparisons)} {caveat}"]
    if result.cohort.studies is not None:
        blocks.append(
            "The tests and their effects are stratified by study. Means and shares pool the studies."
        )
    if result.repeated:
        blocks.append("The tests, means and shares take one sample of each subject.")
    labels, everyone = largest_groups(result.groups), result.groups[result.groups != NOISE]
    if len(labels) < len(everyone):
        blocks.append(f"Only the {labels.nunique()} largest of {everyone.nunique():,} groups are compared.")
    portraits = defining_features(comparisons, markers.assays, markers.copies)
    if not markers.clustered:
        blocks += [f"{result.names(group)}: {text}." for group, text in portraits.items()]
    elif "visits" not in result.fit.views_used:
        portraits = dict.fromkeys(labels.unique(), "none passes the false discovery rate") | portraits
    blocks += [*pictures, *feature_tables(comparisons, name, "cluster", caveat)]
    rules = (
        f"In {view}, {_rule(copies)}; an arm was gained or lost where most of its features were."
        for view, copies in markers.copies.items()
    )
    # Where only visits or distances were clustered, the other views are all that can describe the groups.
    describes = markers.clustered or not result.measured.clustered
    return Section(
        title,
        blocks,
        portraits={"defining_features": portraits} if describes else {},
        methods=(_METHODS, *rules),
    )


def _pictures(markers: Markers, tracks: pd.DataFrame) -> list[Picture]:
    rng = stream(markers.result.seed, "heat map")
    pictures = _oncoprint(markers, tracks, rng) if markers.altered else []
    for view, copies in markers.copies.items():
        pictures += _genome(markers.result, view, copies)
    others = [
        view
        for view, comparison in markers.comparisons.items()
        if view in markers.assays.keys() - {*markers.altered, *markers.copies}
        and len(comparison.found.markers)
    ]
    return pictures + [_heat_map(markers, view, tracks, rng) for view in others[:_MOST_HEAT_MAPS]]


def _heat_map(markers: Markers, view: str, tracks: pd.DataFrame, rng: np.random.Generator) -> Picture:
    """Markers in rows and patients in columns, both by group. The view must have a marker."""
    result, comparison = markers.result, markers.comparisons[view]
    labels = largest_groups(result.groups)
    labels = labels[labels.index.isin(result.measured.described[view].index)]
    shown = _drawn_patients(labels, rng)
    chosen = strongest_in_turn(comparison.found.markers, _MOST_MARKERS, ["feature", "level"])
    chosen = chosen.sort_values(["group", "effect"], ascending=[True, False], kind="stable")
    rows, logged = [scores[shown.index] for scores in markers.z_scores(view, chosen)], markers.is_logged(view)
    names = [
        name if pd.isna(level) else f"{name} = {short_names([cell_text(level)], 20)[0]}"
        for name, level in zip(short_names(chosen["feature"]), chosen["level"], strict=True)
    ]
    grid, cells = (
        _PatientGrid(result, shown, tracks),
        DIVERGING(np.array(rows) / (2 * _Z_LIMIT) + 0.5, bytes=True),
    )

    def draw(width: float) -> Figure:
        sheet, left, bottom = grid.drawn(width, cells, names)
        ends = f"≤ −{_Z_LIMIT}", f"≥ {_Z_LIMIT}"
        bottom = sheet.scale(bottom, "z of log" if logged else "z-score", DIVERGING, ends, left)
        if np.isnan(rows).any():
            bottom = sheet.key(bottom, "", [("missing", GREY)], left)
        return sheet.finished(bottom)

    caption = (
        f"The strongest markers of each {result.names.one} in {view}, high or low, from the top of the "
        f"table of markers. {_who_is_shown(result, len(shown), len(labels))}"
    )
    return Picture.at_both_widths(f"markers_{view}", caption + _WIDENED * grid.widened, draw)


def _oncoprint(markers: Markers, tracks: pd.DataFrame, rng: np.random.Generator) -> list[Picture]:
    """The alterations of 0/1 views: the most frequent, and the groups' markers."""
    result, tables, comparisons = markers.result, markers.altered, markers.comparisons
    labels, events, shares = largest_groups(result.groups), markers.alterations, markers.frequencies
    frequent = shares[shares > 0].sort_values(ascending=False, kind="stable").index
    marked = []
    if found := {view: comparisons[view].found.markers for view in tables if view in comparisons}:
        ranked = pd.concat(found, names=["view"]).reset_index("view")
        ranked = ranked.sort_values("effect", key=abs, ascending=False, kind="stable")
        chosen = strongest_in_turn(ranked[ranked["level"].isna()], _MOST_ALTERATIONS, ["view", "feature"])
        marked = [key for key in zip(chosen["view"], chosen["feature"], strict=True) if key in frequent]
    by_rank = [*frequent[: _MOST_ALTERATIONS // 2], *marked, *frequent[:_MOST_ALTERATIONS]]
    wanted = list(dict.fromkeys(by_rank))[:_MOST_ALTERATIONS]
    if not wanted:
        return []
    # Each row goes with the group that has most carriers in excess, so that its alterations form a block.
    by_group = events[wanted].groupby(labels).mean()
    owners = (events[wanted] - shares[wanted]).groupby(labels).sum().idxmax()
    rows = sorted(wanted, key=lambda key: (owners[key], -np.nan_to_num(by_group[key][owners[key]])))
    shown = _drawn_patients(labels[events.index], rng)
    shown = shown[_in_cascade(events.loc[shown.index, rows], shown, by_group[rows])]
    values = events.loc[shown.index, rows].to_numpy().T

    colours = {view: _ALTERED[number % len(_ALTERED)] for number, view in enumerate(tables)}
    palette = (255 * to_rgba_array([*(colours[view] for view, _ in rows), _UNALTERED, "white"])).astype(
        np.uint8
    )
    codes = np.where(values == 1, np.arange(len(rows))[:, None], np.where(np.isnan(values), -1, -2))
    grid, notes = _PatientGrid(result, shown, tracks), [share_text(shares[key], 1) for key in rows]
    key = [*zip(short_names(colours), colours.values(), strict=True), ("none", _UNALTERED)]

    def draw(width: float) -> Figure:
        sheet, left, bottom = grid.drawn(width, palette[codes], [name for _, name in rows], notes)
        return sheet.finished(sheet.key(bottom, "Alteration", key, left))

    leading = next((place for place, key in enumerate(frequent) if key not in wanted), len(frequent))
    which = f"the {leading} most frequent alterations" if leading < len(frequent) else "every alteration"
    if others := len(wanted) - leading:
        which += f", and {others} more that mark a {result.names.one}"
    caption = (
        f"Oncoprint of {listed(tables)}: {which}. The shares on the right are of all who were assayed."
        f"{' White cells were not assayed.' * bool(np.isnan(values).any())} "
        f"{_who_is_shown(result, len(shown), len(events))}"
    )
    return [Picture.at_both_widths("oncoprint", caption + _WIDENED * grid.widened, draw)]


def _in_cascade(events: pd.DataFrame, labels: pd.Series, shares: pd.DataFrame) -> pd.Index:
    """Within each group, patients with its commonest alteration first, and so on down."""
    order = []
    for group, own in events.groupby(labels):
        rising = np.argsort(shares.loc[group].fillna(0).to_numpy(), kind="stable")
        order.extend(own.index[np.lexsort(-own.fillna(-1).to_numpy().T[rising])])
    return pd.Index(order)


def _clinical_tracks(result: Result) -> pd.DataFrame:
    """The known classes and clinical variables that can be drawn and agree most with the groups."""
    drawable = [
        name
        for name, column in result.annotations.items()
        if column.nunique() > 1 and (_is_amount(column) or column.nunique() <= len(LIGHT_PALETTE))
    ]
    return closest_annotations(result, drawable, _MOST_TRACKS)


def _is_amount(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and column.nunique() > 5


def _drawn_patients(labels: pd.Series, rng: np.random.Generator) -> pd.Series:
    """By group, in random order within each. Of very many patients, the same share of each group."""
    labels = labels.sort_index().sample(frac=1, random_state=rng)
    share = min(1, _MOST_PATIENTS / len(labels))
    kept = labels.groupby(labels).cumcount() < share * labels.map(labels.value_counts())
    return labels[kept].sort_values(kind="stable")


def _who_is_shown(result: Result, drawn: int, measured: int) -> str:
    """`measured` have the view and are in one of the groups that are compared."""
    everyone, reasons = len(result.groups), []
    if measured < everyone:
        reasons.append(f"{everyone - measured:,} lack these data or are in none of the groups shown")
    if drawn < measured:
        reasons.append(f"{measured - drawn:,} are left out at random")
    if not reasons:
        return f"All {counted(everyone, result.row)} are shown."
    return f"{drawn:,} of {counted(everyone, result.row)} are shown: {listed(reasons)}."


class _PatientGrid:
    """Patients in columns by group, under the groups' colours and the clinical tracks."""

    def __init__(self, result: Result, labels: pd.Series, tracks: pd.DataFrame) -> None:
        self._names = result.names
        self._tracks = {name: _track(column, labels.index) for name, column in tracks.items()}
        self._sizes = labels.value_counts(sort=False)
        self._whole_sizes = result.groups.value_counts()
        repeats = np.ceil(_NARROWEST * len(labels) / self._sizes).astype(int)
        self._columns = np.repeat(np.arange(len(labels)), labels.map(repeats))
        self._edges = np.append(0, (self._sizes * repeats).cumsum()) / len(self._columns)
        self.widened = bool((repeats > 1).any())

    def drawn(
        self, width: float, cells: np.ndarray, rows: Sequence[str], notes: Sequence[str] = ()
    ) -> tuple[Sheet, float, float]:
        """The sheet, and the left and top of the key's next line.

        `cells` is rows x patients x RGBA, and `notes` stand to the right of the rows.
        """
        sheet, heading = Sheet(width), self._names.one.capitalize()
        longest = 24 if sheet.is_narrow else 48
        titles = short_names(map(readable, self._tracks), 48)
        rows, beside = short_names(rows, longest), short_names(titles, longest)
        keyed = () if sheet.is_narrow else [*titles, "Alteration"]
        left = 2 * MARGIN + max(
            sheet.text_width([*rows, *beside, heading]), sheet.text_width(keyed, bold=True)
        )
        across = width - left - MARGIN - (sheet.text_width(notes) + 0.04 if notes else 0)
        edges = left + across * self._edges
        self._draw_groups(sheet, edges, heading)
        top = first = MARGIN + 2.3 * LINE
        strips = np.array([strip for strip, _ in self._tracks.values()])
        for colours, texts in ((strips, beside), (cells, rows)):
            if len(texts):
                sheet.image(colours[:, self._columns], (left, top, across, _ROW * len(texts)))
                for number, text in enumerate(texts):
                    sheet.text(left - MARGIN / 2, top + _ROW * (number + 0.5), text, "right")
                top += _ROW * len(texts) + 0.04
        for number, note in enumerate(notes[::-1]):
            sheet.text(width - MARGIN, top - 0.04 - _ROW * (number + 0.5), note, "right")
        sheet.lines([[(x, first - 1.3 * LINE), (x, top)] for x in edges[1:-1]], "white", 1.5)

        groups = [(self._described(cluster), cluster_colour(cluster)) for cluster in self._sizes.index]
        bottom = sheet.key(top + MARGIN, heading, groups, left)
        for title, (_, key) in zip(titles, self._tracks.values(), strict=True):
            if isinstance(key, tuple):
                bottom = sheet.scale(bottom, title, _AMOUNTS, key, left)
            else:
                bottom = sheet.key(bottom, title, key, left)
        return sheet, left, bottom

    def _described(self, cluster: int) -> str:
        number = f"{cluster}: " if cluster in self._names.given else ""
        size, whole = self._sizes[cluster], self._whole_sizes[cluster]
        count = f"n = {size:,}" if size == whole else f"{size:,} of {whole:,}"
        return f"{number}{short_names([self._names(cluster)], 30)[0]} ({count})"

    def _draw_groups(self, sheet: Sheet, edges: np.ndarray, heading: str) -> None:
        sheet.text(edges[0] - MARGIN / 2, MARGIN + 1.5 * LINE, heading, "right")
        for cluster, start, end in zip(self._sizes.index, edges[:-1], edges[1:], strict=True):
            sheet.box((start, MARGIN + LINE, end - start, LINE), cluster_colour(cluster))
            name = self._names(cluster)
            fits = sheet.text_width([name]) + MARGIN < end - start
            sheet.text((start + end) / 2, MARGIN + 0.4 * LINE, name if fits else str(cluster), "center")


def _track(column: pd.Series, shown: pd.Index) -> tuple[np.ndarray, tuple[str, str] | list[tuple[str, str]]]:
    """Each shown patient's colour, white where missing; and the ends of the scale, or the levels' colours.

    Colours are dealt over the whole cohort, so that they mean the same in every figure.
    """
    places = column.index.get_indexer(shown)
    if _is_amount(column):
        low, high = column.quantile([0.02, 0.98], interpolation="nearest")
        shares = (column.to_numpy(dtype=float)[places] - low) / ((high - low) or 1)
        return _AMOUNTS(shares, bytes=True), (f"≤ {cell_text(low)}", f"≥ {cell_text(high)}")
    codes, levels = pd.factorize(column, sort=True)
    colours = (255 * to_rgba_array([*LIGHT_PALETTE, "white"])).astype(np.uint8)
    texts = short_names(map(cell_text, levels), 48)
    key = [(texts[code], LIGHT_PALETTE[code]) for code in np.unique(codes[places]) if code >= 0]
    return colours[codes[places]], key


def _genome(result: Result, view: str, copies: CopyNumber) -> list[Picture]:
    labels = largest_groups(result.groups, _MOST_GENOMES)
    labels = labels[labels.index.isin(copies.calls.index)]
    if labels.empty:
        return []
    caption = (
        f"Copy number along the genome in {view}: the share of each {result.names.one} with a gain or a "
        f"loss, where {_rule(copies)}. Each of the {len(copies.places):,} features has the same width, and "
        "dotted lines are centromeres."
    )
    if result.groups.max() >= _MOST_GENOMES:
        caption += f" The {_MOST_GENOMES} largest {result.names.many} are shown."
    draw = partial(_genome_figure, labels, result.names, copies)
    return [Picture.at_both_widths(f"genome_{view}", caption, draw)]


def _genome_figure(labels: pd.Series, group_names: Names, copies: CopyNumber, width: float) -> Figure:
    sheet, sizes = Sheet(width), labels.value_counts().sort_index()
    names = short_names(map(group_names, sizes.index), 12 if sheet.is_narrow else 24)
    left = 3 * MARGIN + sheet.text_width([*names, f"n = {sizes.max():,}"])
    right, half = sheet.width - 0.42, 0.3 if len(sizes) <= 6 else 0.2
    count = len(copies.places)
    starts = np.arange(0, count, -(-count // _MOST_STEPS))
    x = left + (right - left) * np.append(starts, count) / count

    top = first = MARGIN + 2 * LINE
    for name, (cluster, size) in zip(names, sizes.items(), strict=True):
        middle, patients = top + half, labels.index[labels == cluster]
        for change, colour in _CHANGE_COLOURS.items():
            call = CALLS[change]
            y = middle - call * half * copies.shares(patients, change, starts)
            sheet.axes.fill_between(
                x, middle, np.append(y, y[-1]), step="post", color=colour, lw=0, zorder=0.7
            )
            sheet.text(right + 0.04, middle - call * (half - 0.04), "100%", size=6)
        sheet.lines([[(left, middle), (right, middle)]], width=0.4)
        sheet.lines([[(left, y), (right, y)] for y in (top, top + 2 * half)], "#CCCCCC", 0.3)
        sheet.box((left - MARGIN, top, 0.05, 2 * half), cluster_colour(cluster))
        sheet.text(left - 1.5 * MARGIN, middle - LINE / 2, name, "right")
        sheet.text(left - 1.5 * MARGIN, middle + LINE / 2, f"n = {size:,}", "right")
        top += 2 * half + 0.08
    _draw_chromosomes(sheet, copies.places, (left, first, right - left, top - 0.08 - first))
    return sheet.finished(sheet.key(top, "Share with", _CHANGE_COLOURS.items(), left))


def _draw_chromosomes(sheet: Sheet, places: pd.DataFrame, box: tuple[float, float, float, float]) -> None:
    left, top, width, height = box
    step, start = width / len(places), left
    last_names = dict.fromkeys((0.6, 1.4), -np.inf)  # Where the last name stands, on each of two lines.
    for number, (name, size) in enumerate(places["chromosome"].value_counts(sort=False).items()):
        if number % 2:
            sheet.box((start, top, size * step, height), "#F0F0F0")
        middle = start + size * step / 2
        if line := next((line for line, last in last_names.items() if middle - last >= 0.14), None):
            sheet.text(middle, top - LINE * line, name, "center")
            last_names[line] = middle
        start += size * step
    changes = places.ne(places.shift())
    centromeres = left + step * np.flatnonzero(changes["arm"] & ~changes["chromosome"])
    sheet.lines([[(x, top), (x, top + height)] for x in centromeres], "#999999", 0.3, linestyles="dotted")


def _rule(copies: CopyNumber) -> str:
    low, high = copies.neutral - copies.step, copies.neutral + copies.step
    return f"a gain is a value over {high:g}, and a loss one under {low:g}"
