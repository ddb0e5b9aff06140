"""Each group's strongest markers, in the words of their assay."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from stratabench.report.wording import cell_text, listed, share_of, short_names
from stratabench.subtypes.analyses.copy_number import CopyNumber, JointEvent
from stratabench.subtypes.analyses.differences import Comparison, Shares
from stratabench.subtypes.analyses.markers import arms_view
from stratabench.subtypes.assays import EVENT_VERBS, Assay

_MOST_PHRASES = 5
_CANDIDATES = 12
_NOTABLE = 1 / 3  # Of the group's largest effect. A weaker marker does not define it.
_ABSENT = 0.05


class _Phrase(NamedTuple):
    strength: float
    text: str
    is_event: bool


def defining_features(
    comparisons: Mapping[str, Comparison], assays: Mapping[str, Assay], copies: Mapping[str, CopyNumber]
) -> dict[int, str]:
    """Up to five markers of each group, by the size of their effect in either direction.

    Every view gives its best marker before any gives a second, since effects on counts and on measurements
    are not alike. Mutations and other events are told first.
    """
    views = [view for view in comparisons if view in assays]
    tops = {view: _candidates(each, assays.get(view)) for view, each in comparisons.items()}
    portraits = {}
    for group in sorted({group for top in tops.values() for group in top["group"]}):
        own = {view: top[top["group"] == group] for view, top in tops.items()}
        turns = []
        for view in views:
            if (arms := arms_view(view)) in own:
                phrases = _copy_phrases(own[view], own[arms], comparisons[arms].labels == group, copies[view])
            else:
                phrases = list(_phrases(own[view], comparisons[view], assays[view]))
            turns += [(turn, phrase, view) for turn, phrase in enumerate(phrases)]
        weakest = _NOTABLE * max((phrase.strength for _, phrase, _ in turns), default=0)
        notable = [each for each in turns if each[1].strength >= weakest]
        notable.sort(key=lambda each: (each[0], not each[1].is_event, -each[1].strength))
        chosen = sorted(notable[:_MOST_PHRASES], key=lambda each: (not each[1].is_event, -each[1].strength))
        portraits[group] = "; ".join(
            phrase.text + f" ({view})" * (len(views) > 1 and not phrase.is_event)
            for _, phrase, view in chosen
        )
    return portraits


def _candidates(comparison: Comparison, assay: Assay | None) -> pd.DataFrame:
    """Two groups would only negate each other, and a community is known by the taxa that it holds.

    So each of those gets the features that are high in it.
    """
    markers = comparison.found.markers
    if assay == "taxa" or (comparison.labels.nunique() == 2 and assay != "clinical"):
        is_high = markers["effect"] > 0
        is_absent = (markers["mean"] < _ABSENT) & (assay in EVENT_VERBS)
        markers = markers[is_high | is_absent | ~is_high.groupby(markers["group"]).transform("any")]
    return markers.groupby("group").head(_CANDIDATES)


def _event(name: str, shares: Shares, verb: str = "") -> str:
    """An event's share in the group and in the rest. One that the group lacks is told as an absence."""
    text = f"{share_of(shares.own, shares.assayed)} against {share_of(shares.rest, shares.assayed_of_rest)}"
    if shares.effect < 0 and shares.own < _ABSENT:
        return f"{name} wild type ({verb} in {text})" if verb else f"no {name} ({text})"
    only = "only " if shares.effect < 0 and shares.own < 0.5 else ""
    return f"{name} {verb}".strip() + f" in {only}{text}"


def _phrases(markers: pd.DataFrame, comparison: Comparison, assay: Assay) -> Iterator[_Phrase]:
    markers = markers.drop_duplicates("feature").head(_MOST_PHRASES)
    for name, marker in zip(short_names(markers["feature"], 60), markers.itertuples(), strict=True):
        values, inside = comparison.table[marker.feature].dropna(), comparison.labels == marker.group
        if pd.notna(marker.level):
            shares = Shares.of(values == marker.level, inside)
            yield _Phrase(marker.effect, _event(f"{name} = {cell_text(marker.level)}", shares), True)
        elif ((values == 0) | (values == 1)).all():
            text = _event(name, Shares.of(values, inside), EVENT_VERBS.get(assay, ""))
            yield _Phrase(abs(marker.effect), text, True)
        else:
            words = ("less", "more") if assay == "taxa" else ("lower", "higher")
            text = f"{words[marker.effect > 0]} {name}"
            if assay == "clinical":
                text += f", mean {cell_text(marker.mean)} against {cell_text(marker.mean_of_rest)}"
            yield _Phrase(abs(marker.effect), text, False)


def _copy_phrases(
    features: pd.DataFrame, arms: pd.DataFrame, inside: pd.Series, copies: CopyNumber
) -> list[_Phrase]:
    """Events of whole arms, and then single features where no such event accounts for them."""
    phrases = [_joint_phrase(event) for event in copies.joint_events(arms, inside)]
    covered = {copies.event_names[row.feature][0]: abs(row.effect) for row in arms[::-1].itertuples()}
    places = features.assign(arm=features["feature"].map(copies.places["arm"])).drop_duplicates("arm")
    for marker in places[places["feature"].isin(copies.calls.columns)].itertuples():
        if covered.get(marker.arm, 0) < abs(marker.effect) / 2:
            on_arm = pd.notna(marker.arm) and marker.arm not in str(marker.feature)
            where = f"{marker.feature} on {marker.arm}" if on_arm else marker.feature
            change, shares = copies.clearest_change(marker.feature, inside)
            if abs(shares.effect) >= _ABSENT:
                phrases.append(_Phrase(abs(shares.effect), _event(f"{change} at {where}", shares), True))
    return sorted(phrases, key=lambda phrase: -phrase.strength)


def _joint_phrase(event: JointEvent) -> _Phrase:
    arms, word = event.arms, event.change
    whole = {arm[:-1] for arm in arms if {arm[:-1] + "p", arm[:-1] + "q"} <= set(arms)}
    parts = list(dict.fromkeys(f"chromosome {arm[:-1]}" if arm[:-1] in whole else arm for arm in arms))
    if len(parts) > 1 and not whole and word == "loss":
        text = f"{'/'.join(parts)} codeletion"
    else:
        text = f"{word} of {listed(parts)}"
    return _Phrase(abs(event.shares.effect), _event(text, event.shares), True)
