"""Redraw the gallery's figures of a report, small enough to commit. Run it when the report changes."""

import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import ViewportSize, sync_playwright

import stratabench

GALLERY = Path(__file__).resolve().parent.parent / "docs/gallery"
SCREEN: ViewportSize = {"width": 1280, "height": 760}
SHOWN = {"markers_expression": 500, "kaplan_meier": 540}
PIXELS = {"report": 1280} | dict.fromkeys(("kaplan_meier", "forest", "markers_mirna", "genome_cnv"), 900)


def photograph(page: Path, picture: Path) -> None:
    """The page's answer, above two of its figures."""
    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=SCREEN)
        tab.goto(page.as_uri())
        table = tab.locator("figure.subtypes table").bounding_box()
        tab.screenshot(path=picture)
    assert table is not None
    left, top, whole = round(table["x"]), round(table["y"] + table["height"]) + 20, Image.open(picture)
    whole.paste("white", (left - 5, top - 15, *whole.size))
    for name, width in SHOWN.items():
        with Image.open(picture.with_stem(name)) as figure:
            figure.thumbnail((width, whole.height - top), Image.Resampling.LANCZOS)
            whole.paste(figure, (left, top))
        left += width + 10
    whole.save(picture)


def copy_small(figures: Path) -> None:
    for name, pixels in PIXELS.items():
        with Image.open(figures / f"{name}.png") as full:
            small = full.convert("RGB")
        small.thumbnail((pixels, pixels), Image.Resampling.LANCZOS)
        # This keeps the colours of small areas, and tells a pale grey from white.
        few = small.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        few.save(GALLERY / f"{name}.png", optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        stratabench.cluster("acc").save(folder)
        photograph(Path(folder, "report.html"), Path(folder, "figures/report.png"))
        copy_small(Path(folder, "figures"))
