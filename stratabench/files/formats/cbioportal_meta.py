"""What a cBioPortal study's meta files and case lists say of its data files."""

import gzip
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from stratabench.files.delimited import read_text
from stratabench.files.locate import stem_of, without_gz

_ASSAYS = ("MRNA_EXPRESSION", "METHYLATION", "PROTEIN_LEVEL", "COPY_NUMBER_ALTERATION")
_READ_BY_HEADER = ("CLINICAL", "MUTATION_EXTENDED", "GENE_PANEL_MATRIX", "STRUCTURAL_VARIANT")
_LAST_RESORTS = {"LOG2-VALUE": 1, "CONTINUOUS": 1, "Z-SCORE": 2, "SEG": 3}
_SCORES = re.compile(r"(data_\w+?)_zscores.*", re.IGNORECASE)  # For files copied without their meta files.
_FORM = re.compile(r"(_median|_all_sample|_ref_normal|_diploid)*_z_?scores?.*")
_OF_FEATURES = {"Hugo_Symbol", "Entrez_Gene_Id", "Cytoband", "NAME", "DESCRIPTION", "TRANSCRIPT_ID", "URL"}
_META = re.compile(r"(?<![a-z])meta(?![a-z])", re.IGNORECASE)
_CATEGORIES = {"sequenced": "mutation", "cna": "cna", "sv": "sv"}
_FIELD = re.compile(r"^(\w+):[ \t]*(.*?)\s*$", re.MULTILINE)


def fields(path: Path) -> dict[str, str]:
    """The `key: value` lines of a meta file, case list or gene panel; none for any other file."""
    if not (path.suffix == ".txt" or _META.search(path.name)) or not path.is_file():
        return {}
    with path.open("rb") as file:
        start = file.read(4096)
    is_meta = re.search(rb"^(cancer_study_identifier|stable_id|genetic_alteration_type):", start, re.M)
    return dict(_FIELD.findall(read_text(path))) if is_meta else {}


def _descriptions(folder: Path) -> dict[str, dict[str, str]]:
    described = (fields(path) for path in sorted(folder.glob("*")) if _META.search(path.name))
    return {own["data_filename"].removesuffix(".gz"): own for own in described if "data_filename" in own}


def description(path: Path | None) -> dict[str, str]:
    """What the meta files beside a data file say of it."""
    return _descriptions(path.parent).get(without_gz(path).name, {}) if path else {}


def listed_samples(path: Path, suffix: str) -> list[str]:
    """The samples of the study's case list that ends in `suffix`, or else of those of its category."""
    by_category = []
    for file in sorted((path.parent / "case_lists").glob("*.txt")):
        own = fields(file)
        stable_id = f"{own.get('cancer_study_identifier')}_{suffix}"
        if own.get("stable_id") == stable_id or file.stem == f"cases_{suffix}":
            return own.get("case_list_ids", "").split()
        if own.get("case_list_category") == f"all_cases_with_{_CATEGORIES[suffix]}_data":
            by_category += own.get("case_list_ids", "").split()
    return list(dict.fromkeys(by_category))


def redundant_files(paths: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """The files of a study that are no views, such as an assay's second form, each with the reason."""
    described = _descriptions(paths[0].parent) if paths else {}
    drivers = {own.get("pd_annotations_filename") for own in described.values()}
    profiles = {}
    for path in paths:
        own, name = described.get(without_gz(path).name, {}), path.name
        if _kind(own) in _ASSAYS and "normal" not in name.replace("ref_normal", "").replace("normalized", ""):
            profiles[path] = own
        elif _kind(own) and _kind(own) not in _READ_BY_HEADER:
            yield name, "it is none of the study's main assays"
        elif name in drivers:
            yield name, "it only annotates the copy number"
        elif not own and (match := _SCORES.fullmatch(name)):
            yield from (
                (name, f"{raw.name} holds the same assay") for raw in paths if stem_of(raw) == match[1]
            )
    yield from _further_profiles(profiles)


def _further_profiles(profiles: Mapping[Path, Mapping[str, str]]) -> Iterator[tuple[str, str]]:
    best: dict[tuple[str, str], Path] = {}
    for path in sorted(profiles, key=lambda path: (_resort(profiles[path]), -path.stat().st_size)):
        assay = _assay(profiles[path], path)
        if assay[0] == "MRNA_EXPRESSION" and _resort(profiles[path]) > 1 and assay not in best:
            # Older studies give the scores of any platform one ID, such as mrna_median_Zscores.
            assay = next((other for other in best if other[0] == assay[0]), assay)
        if best.setdefault(assay, path) != path:
            yield path.name, f"{best[assay].name} holds the same assay"
    # Many methods take only the patients who have every view, so a pilot platform would cost most of them.
    for molecule in dict.fromkeys(molecule for molecule, _ in best):
        if len(platforms := [path for (own, _), path in best.items() if own == molecule]) == 1:
            continue
        samples = {path: _samples(path) for path in platforms}
        main = max(samples, key=lambda path: len(samples[path]))
        for path, own in samples.items():
            if 2 * (shared := len(own & samples[main])) < len(samples[main]):
                yield (
                    path.name,
                    f"it has only {shared:,} of the {len(samples[main]):,} samples of {main.name}",
                )


def _samples(path: Path) -> set[str]:
    header = ""
    opener = open if path == without_gz(path) else gzip.open
    # A file that cannot be read gets its message when it is used.
    with suppress(OSError, EOFError, zlib.error), opener(path, "rt", errors="replace") as lines:
        header = next((line for line in lines if not line.startswith("#")), "")
    return {name.strip() for name in header.split("\t")[1:]} - _OF_FEATURES


def _kind(own: Mapping[str, str]) -> str:
    return own.get("generic_assay_type") or own.get("genetic_alteration_type") or own.get("resource_type", "")


def _resort(own: Mapping[str, str]) -> int:
    """Raw values come before z-scores and outliers, and discrete copy number before values and segments."""
    if _kind(own) == "COPY_NUMBER_ALTERATION":
        return _LAST_RESORTS.get(own.get("datatype", ""), 0)
    return 2 if own.get("datatype") == "DISCRETE" else _LAST_RESORTS.get(own.get("datatype", ""), 1)


def _assay(own: Mapping[str, str], path: Path) -> tuple[str, str]:
    """What was measured, and on which platform. Profiles that differ only in their units share both."""
    platform = _FORM.sub("", own.get("stable_id", "").lower())
    if "mirna" in f"{platform} {path.name.lower()}":
        return "miRNA", ""
    if _kind(own) == "MRNA_EXPRESSION" and "seq" in platform:
        platform = "capture" if "capture" in platform else "sequencing"
    return _kind(own), "" if _kind(own) == "COPY_NUMBER_ALTERATION" else platform
