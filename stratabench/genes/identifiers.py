"""Feature names as the symbols that the HGNC approves."""

import re
from collections.abc import Hashable, Iterable
from functools import cache
from pathlib import Path

import pandas as pd

_HGNC = Path(__file__).parent / "hgnc.tsv.gz"
_PARTS = re.compile(r"[|()\s]+|_(?=ENSG)|(?<=\d{11})_")
_SUFFIX = re.compile(r"(?<=^ENSG\d{11})\.\d+$|(?<=\d)_AT$")  # Ensembl's version, and Brainarray's `_at`.
_FEWEST_GENES = 0.5
_MANY_NUMBERS, _LOW_ENTREZ_ID = 50, 10_000  # Most genes have a higher ID.


@cache
def hgnc() -> pd.DataFrame:
    """The human genes, indexed by their HGNC symbol. Every caller gets the same table: do not edit it.

    Returns
    -------
    DataFrame
        `entrez_id`, `ensembl_gene_id`, `locus_group`, `location` and `alias_symbol`, all as text. The
        aliases include previous symbols. Several aliases or Ensembl IDs are joined with `|`.
    """
    return pd.read_csv(_HGNC, sep="\t", dtype=str, keep_default_na=False, na_values="NA", index_col="symbol")


def approved_symbols(names: Iterable[Hashable]) -> pd.Series:
    """The approved symbol of each name.

    A name is tried, in any case, as an approved symbol, an Ensembl or Entrez ID, and a previous symbol or
    alias. A previous symbol or alias that several genes share stands for none. Of a compound such as
    `TP53|7157` or `TP53 (7157)`, the ID decides. Consecutive numbers are positions, not Entrez IDs, and so
    are 50 or more that all lie under 10,000, as those of OTUs do after a filter.

    Parameters
    ----------
    names : iterable of str or int
        The features of one view.

    Returns
    -------
    Series
        Indexed by `names`, and missing where a name is no gene. Several names may share a symbol.

    Examples
    --------
    >>> approved_symbols(["ENSG00000091831.23", "7157", "MLL3", "bmi_at_entry"]).tolist()
    ['ESR1', 'TP53', 'KMT2C', None]
    """
    index = pd.Index(list(names), dtype=object, tupleize_cols=False)
    keys = [str(name).strip().upper() for name in index]
    positions = _are_positions([int(key) for key in keys if key.isdecimal()])
    symbols = [None if positions and key.isdecimal() else _symbol(key) for key in keys]
    return pd.Series(symbols, index, dtype=object, name="symbol")


def holds_genes(symbols: pd.Series) -> bool:
    """Whether a view is one of genes, as at least half of its names show.

    Clinical columns such as `sex` and `AST` are old gene symbols too, so one match proves nothing.

    Parameters
    ----------
    symbols : Series
        From `approved_symbols`.
    """
    return bool(symbols.notna().mean() >= _FEWEST_GENES)


def _are_positions(numbers: list[int]) -> bool:
    if len(numbers) >= _MANY_NUMBERS and max(numbers) < _LOW_ENTREZ_ID:
        return True
    return len(numbers) > 2 and max(numbers) - min(numbers) < len(numbers)


def _symbol(key: str) -> str | None:
    ids, symbols = _lookups()
    if key in symbols:
        return symbols[key]
    parts = [_SUFFIX.sub("", part) for part in _PARTS.split(key) if part]
    if not 0 < len(parts) <= 2 or (len(parts) == 2 and "|" not in key and not _is_compound(key)):
        return None
    found = [ids[part] for part in parts if part in ids] + [symbols.get(part) for part in parts]
    return next(filter(None, found), None)


def _is_compound(key: str) -> bool:
    """`TP53 (7157)` names a gene, and `week 12` does not."""
    return "ENSG" in key or key.endswith(")")


@cache
def _lookups() -> tuple[dict[str, str], dict[str, str | None]]:
    """The approved symbol by ID, and by any symbol; all keys are in upper case."""
    table = hgnc()
    ids = dict(zip(*_entries(table["entrez_id"]), strict=True))
    ids.update(zip(*_entries(table["ensembl_gene_id"]), strict=True))
    owners: dict[str, str | None] = {}
    for alias, symbol in zip(*_entries(table["alias_symbol"]), strict=True):
        if not alias.isdecimal() and owners.setdefault(alias, symbol) != symbol:
            owners[alias] = None
    return ids, owners | {symbol.upper(): symbol for symbol in table.index}


def _entries(column: pd.Series) -> tuple[list[str], list[str]]:
    """Each name in a column's cells, in upper case, and the symbol of its row."""
    cells = column.dropna()
    counts = [cell.count("|") + 1 for cell in cells]
    return "|".join(cells).upper().split("|"), cells.index.repeat(counts).tolist()
