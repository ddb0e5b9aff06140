"""A small assay, with its files and its page."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from stratabench.cohort.reading.transforms import DESCRIPTIONS
from stratabench.errors import some_of
from stratabench.report.blocks import Block, Picture, Section, Table
from stratabench.report.style import GREY, ONE_COLUMN, PALETTE, TWO_COLUMNS, new_figure
from stratabench.report.wording import counted, listed
from stratabench.storage.folders import PAGE, require_free, require_no_other_output, writing
from stratabench.storage.tables import write_table
from stratabench.transfer.model import MODEL, Model
from stratabench.validation.discovery import Discovery

PANEL, NORMALISERS = "panel.tsv", "normalisers.tsv"
_COLUMNS = {
    "accuracy": "The share of held-out patients whom the panel's model gives their label.",
    "low": "The lower end of Wilson's 95% interval.",
    "high": "Its upper end.",
    "table_accuracy": "The same when the panel is applied by hand, by the nearest centroid.",
}
_CURVE_COLUMNS = {
    "features": "The panel's size.",
    "balanced_accuracy": "The mean of the groups' accuracies.",
    **_COLUMNS,
}


@dataclass(frozen=True, eq=False)
class Panel:
    """A small assay.

    Attributes
    ----------
    discovery : Discovery
        What `validate` takes. Its `model` assigns new patients.
    view : str
        The view that the features come from.
    table : DataFrame
        One row a feature, best first: its `mean` and `sd`, and each subtype's standardised centroid.
    curve : DataFrame
        By number of `features`: the cross-validated `accuracy` of the model with its 95% interval (`low`,
        `high`), its `balanced_accuracy`, and the `table_accuracy` of the nearest centroid.
    by_group : DataFrame
        At the chosen size, by `cluster`: its `patients`, and the same accuracies and interval among them.
    full_accuracy, chance : float
        The accuracy with all of the view's features on the same folds, and the largest subtype's share.
    normalisers : Series
        For counts: the reference features that a targeted assay must also measure to tell a sample's depth,
        each with its count at the common depth. Otherwise it is empty.
    """

    discovery: Discovery
    view: str
    table: pd.DataFrame
    curve: pd.DataFrame
    by_group: pd.DataFrame
    full_accuracy: float
    chance: float
    normalisers: pd.Series

    @property
    def model(self) -> Model:
        return self.discovery.model

    @property
    def accuracy(self) -> float:
        """The cross-validated accuracy at the chosen size."""
        return float(self.curve.set_index("features").loc[len(self.table), "accuracy"])

    def summary(self) -> list[str]:
        """The panel and its accuracy, in sentences."""
        return _sentences(self)

    def save(self, folder: str | Path) -> Path:
        """Write `panel.tsv`, `model/` and `report.html`, and return the page's path.

        Parameters
        ----------
        folder : str or Path
            No file of the user's in it is replaced.

        Returns
        -------
        Path
        """
        from stratabench.report.page import render_page

        require_room(Path(folder))
        with writing(Path(folder), "panel", outdates=["report"]) as stage:
            write_table(self.table, stage / PANEL, float_format="%.6g")
            if len(self.normalisers):
                write_table(_normalisers(self), stage / NORMALISERS, float_format="%.6g")
            self.discovery.save(stage)
            title = f"A panel for the {self.discovery.names.many} of {self.discovery.name}"
            render_page(title, _sections(self), stage, journal=True)
        return Path(folder) / PAGE

    def __repr__(self) -> str:
        return "\n".join(self.summary())


def require_room(folder: Path) -> None:
    """Refuse, before any work, a folder in which a user's file or another command's model is in the way."""
    require_free(folder, [PANEL, NORMALISERS, MODEL.as_posix(), PAGE], "panel", "report")
    require_no_other_output(folder, "panel")


def _sentences(panel: Panel) -> list[str]:
    """The panel's accuracy, and its features."""
    size = len(panel.table)
    own = panel.curve.set_index("features").loc[size]
    weakest = panel.by_group.sort_values("accuracy", kind="stable").to_dict("records")[0]
    lines = [
        f"A panel of {counted(size, 'feature')} of {panel.view} gives {own['accuracy']:.0%} of held-out "
        f"patients their {panel.discovery.names.one} (95% interval {own['low']:.0%} to {own['high']:.0%}). "
        f"All features give {panel.full_accuracy:.0%}, applying the panel by hand gives "
        f"{own['table_accuracy']:.0%}, and putting everyone in the largest group gives {panel.chance:.0%}.",
        f"The accuracy is lowest in {panel.discovery.names.in_sentence(weakest['cluster'])}, at "
        f"{weakest['accuracy']:.0%} of its {counted(weakest['patients'], 'patient')}.",
        f"Best first, the features are {listed(panel.table.index, 12)}.",
    ]
    if len(panel.normalisers):
        lines.append(
            f"An assay that counts only these must also count {len(panel.normalisers)} reference features, "
            f"which tell each sample's depth: {listed(panel.normalisers.index, len(panel.normalisers))}. "
            "The accuracy was measured with depths from all features."
        )
    return (
        lines if own["low"] > panel.chance else ["The panel is not shown to be better than chance.", *lines]
    )


def _sections(panel: Panel) -> list[Section]:
    caveat = (
        "Accuracy is agreement with the discovery cohort's labels, on its own platform. "
        "Whether the panel holds in another cohort is a question for stratabench validate."
    )
    groups = Table(
        "accuracy_by_group",
        "The accuracy of this panel among the held-out patients of each group.",
        panel.by_group,
        _COLUMNS,
        shown=panel.by_group.assign(cluster=panel.by_group["cluster"].map(panel.discovery.names)),
    )
    curve = Picture.at_both_widths(
        "accuracy",
        "Five-fold cross-validation, with the features chosen again in each fold. The band is the 95% "
        "interval, and the vertical line marks this panel's size.",
        partial(_curve_figure, panel.curve, panel.full_accuracy, panel.chance, len(panel.table)),
    )
    points = Table("accuracy", "The points of that figure.", panel.curve, _CURVE_COLUMNS)
    return [
        Section("The answer", [*_sentences(panel), caveat, groups]),
        Section("Accuracy against size", [curve, points]),
        Section("Applying the panel", _instructions(panel)),
    ]


def _instructions(panel: Panel) -> list[Block]:
    """All that it takes to assign a patient with a spreadsheet."""
    caption = "The features, best first, with each group's centroid in standard deviations from the mean."
    blocks: list[Block] = [
        "The command stratabench predict takes this folder, and also aligns data from another platform. "
        "To assign a patient by hand instead, take three steps.",
        f"1. {_scale(panel)}",
        "2. From each feature's value, subtract its mean in the table below, and divide by its SD. On "
        "another platform, use the new cohort's own means and SDs, which assumes a similar mix of groups.",
        "3. For each group, sum the squared differences between those values and the group's column. The "
        "patient belongs to the group with the least sum.",
        Table("panel", caption, panel.table.reset_index(), folded=False),
    ]
    if len(panel.normalisers):
        caption = "The reference features, each with its count in a typical discovery sample of depth 1."
        blocks.append(Table("normalisers", caption, _normalisers(panel).reset_index()))
    return blocks


def _scale(panel: Panel) -> str:
    """How a measurement becomes a value on the scale of the table's means."""
    preparation = panel.model.preparation
    settings = panel.model.reading.get("files", {}).get(panel.view, {})
    if len(panel.normalisers):
        depth = (
            "divide its total count of the reference features by their total in the last table"
            if preparation.counts[panel.view].by_totals  # Many of them may then be 0.
            else "divide its count of each reference feature by the count in the last table, and take the "
            "median of those ratios"
        )
        text = f"For a sample's depth, {depth}. The value of each feature is then log2(1 + count / depth)."
    elif panel.view in preparation.counts:
        text = "The value of each feature is log2(1 + x), with x in the units of the discovery cohort."
    else:
        stated = settings.get("transforms", {})
        steps = pd.Series(
            {
                name: DESCRIPTIONS[stated.get(name, settings.get("transform") or "none")]
                for name in panel.table.index
            }
        )
        text = f"Measure each feature in the units of the discovery cohort's {panel.view}."
        for step, names in steps[steps != ""].groupby(steps).groups.items():
            which = "every feature" if len(names) == len(steps) else listed(names, len(names))
            text += f" For {which}, take the {step}."
    if panel.view in preparation.adjustments:
        text += f" The discovery cohort's values were then adjusted for {some_of(preparation.removed)}."
    return text


def _normalisers(panel: Panel) -> pd.DataFrame:
    return panel.normalisers.rename_axis("feature").to_frame("count")


def _curve_figure(
    curve: pd.DataFrame, full: float, chance: float, size: int, width: float = TWO_COLUMNS
) -> Figure:
    """Cross-validated accuracy against the panel's size."""
    figure = new_figure(width, 3)
    axes = figure.subplots()
    axes.fill_between(curve["features"], curve["low"], curve["high"], fc=PALETTE[0], alpha=0.15)
    axes.plot(curve["features"], curve["accuracy"], "o-", color=PALETTE[0], ms=3, label="Panel's model")
    axes.plot(curve["features"], curve["table_accuracy"], "s-", color=PALETTE[1], ms=3, label="By hand")
    axes.axhline(full, color="black", linewidth=0.8, linestyle="--", label="All features")
    axes.axhline(chance, color=GREY, linewidth=0.8, linestyle=":", label="Largest group for all")
    axes.axvline(size, color=GREY, linewidth=0.8, zorder=0)
    axes.set(xscale="log", ylim=(0, 1.02), xlabel="Features", ylabel="Cross-validated accuracy")
    axes.set_xticks(curve["features"], curve["features"])
    axes.minorticks_off()
    figure.legend(loc="outside upper center", ncols=2 if width <= ONE_COLUMN else 4)
    return figure
