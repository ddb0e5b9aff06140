"""Compare clustering methods on patient cohorts, and find the subtypes in your own."""

import lazy_loader

from stratabench.system.caches import ensure_cache_folder

__version__ = "0.3.0"

ensure_cache_folder()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
