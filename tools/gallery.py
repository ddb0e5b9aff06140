"""Redraw the gallery's figures of a report, small enough to commit. Run it when the report changes."""

import tempfile
from pathlib import Path

from PIL import Image

import stratabench

GALLERY = Path(__file__).resolve().parent.parent / "docs/gallery"
FIGURES = ("kaplan_meier", "forest", "markers_mirna", "genome_cnv")
PIXELS = 900


def copy_small(figures: Path) -> None:
    for name in FIGURES:
        with Image.open(figures / f"{name}.png") as full:
            small = full.convert("RGB")
        small.thumbnail((PIXELS, PIXELS), Image.Resampling.LANCZOS)
        # An octree keeps the colours of small areas, which tell the clusters apart.
        few = small.quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
        few.save(GALLERY / f"{name}.png", optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        stratabench.cluster("acc").save(folder)
        copy_small(Path(folder, "figures"))
