"""All views of a cohort as one denoised space, which strata clusters and the structure test examines."""

from stratabench.numerics.embedding._joint import Embedding, ReducedViews

__all__ = ["Embedding", "ReducedViews"]
