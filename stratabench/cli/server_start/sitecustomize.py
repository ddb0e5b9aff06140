"""Python runs this first in MLflow's server process, since `ui` puts its folder on PYTHONPATH.

By default that process spends a third of its start searching the imported objects for garbage.
"""

import gc
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from runpy import run_path

gc.set_threshold(1_000_000)

# The installation's own file of this name, which this one hides.
_others = [folder for folder in sys.path if Path(folder) != Path(__file__).parent]
if (_hidden := PathFinder.find_spec("sitecustomize", _others)) and _hidden.origin:
    run_path(_hidden.origin, run_name="sitecustomize")
