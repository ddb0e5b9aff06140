"""Which variables a page shows on another scale than their files have."""

from collections.abc import Collection

from stratabench.cohort import Cohort
from stratabench.cohort.reading.transforms import DESCRIPTIONS
from stratabench.report.wording import listed

_MOST_NAMED = 12


def scale_notes(cohort: Cohort, shown: Collection[str]) -> list[str]:
    """A sentence for each transform that the cohort's settings apply to some of these variables."""
    names: dict[str, list[str]] = {}
    for table in cohort.account.settings.get("files", {}).values():
        numeric = [name for name, kind in table.get("types", {}).items() if kind == "numeric"]
        for name, transform in (
            dict.fromkeys(numeric, table.get("transform")) | table.get("transforms", {})
        ).items():
            if name in shown and transform not in (None, "none", "counts"):
                names.setdefault(DESCRIPTIONS[transform], []).append(name)
    return [f"The values of {listed(own, _MOST_NAMED)} are given as {scale}." for scale, own in names.items()]
