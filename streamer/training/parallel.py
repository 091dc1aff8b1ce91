"""Runs independent jobs on every core."""

from collections.abc import Callable, Sequence
from typing import Any

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from streamer.progress import progress

EVERY_CORE = -1
FEW_JOBS = 3  # so few run all at once, or the last would leave a core idle


def run_all[Returned](
    task: str,
    function: Callable[..., Returned],
    jobs: Sequence[tuple[Any, ...]],
    threads: bool = False,
) -> list[Returned]:
    """`function(*job)` for each job, in order. Threads suit work done in kernels."""
    results: list[Returned] = []
    pool = Parallel(
        n_jobs=len(jobs) if 0 < len(jobs) <= FEW_JOBS else EVERY_CORE,
        prefer="threads" if threads else None,
        return_as="generator",
    )
    # One BLAS thread a job: the cores are busy already, and sums then do not depend
    # on their number.
    with progress(task) as advance, threadpool_limits(1):
        for result in pool(delayed(function)(*job) for job in jobs):
            results.append(result)
            advance(len(results) / len(jobs))
    return results
