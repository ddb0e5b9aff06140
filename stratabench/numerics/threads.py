"""Threads for our own compiled loops."""

from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info


def blas_threads() -> int:
    return min((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=1)


def thread_pool() -> ThreadPoolExecutor:
    """As many threads as BLAS may use, so that one limit governs both."""
    return ThreadPoolExecutor(blas_threads())
