"""The one pool of workers, in which a task that hangs, crashes or outgrows its memory costs only itself.

Each worker leads a process group, so that stopping it also stops the programs that it started. `run` forks
its workers from a server that has imported the science once. `ordered_map` forks them from this process,
whose data they then have already. Only starting a worker needs Unix.
"""

import contextlib
import math
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, Literal, TypeVar

from threadpoolctl import threadpool_info, threadpool_limits

from stratabench.system.machine import free_memory, peak_memory

Task = TypeVar("Task")
Done = TypeVar("Done")
Start = Literal["fork", "forkserver"]

_POLL_SECONDS = 0.1
_MOST_FORKED_BYTES = 3 << 30  # Of all the workers, if each grew as large as this process has been.
THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("RAYON_NUM_THREADS", "LOKY_MAX_CPU_COUNT"),
)
_may_fork = False
_granted_forks = 0  # In a background worker and beside one, where the libraries keep to one thread.


@dataclass(frozen=True)
class Lost:
    """Stands in for the result of a task whose worker died or was stopped."""

    reason: str
    timed_out: bool = False


class Deadline:
    """When the parent will stop a worker. The worker moves it, so that only the fit is on the clock."""

    def __init__(self) -> None:
        self._time = multiprocessing.RawValue("d", math.inf)

    def allow(self, seconds: float) -> None:
        self._time.value = time.monotonic() + seconds

    @property
    def passed(self) -> bool:
        return time.monotonic() > self._time.value


def cores() -> int:
    """Those that this process may use, within any limit of its container or its Slurm job."""
    from joblib import cpu_count

    return cpu_count()


def memory_of(leader: int) -> int:
    """Resident bytes of a process and its session, which is far quicker to find than its descendants."""
    import psutil  # Only `run` weighs its workers.

    total = 0
    for pid in psutil.pids():
        with contextlib.suppress(OSError, psutil.Error):
            if pid == leader or (pid and os.getsid(pid) == leader):
                total += psutil.Process(pid).memory_info().rss
    return total


def can_start(start: Start) -> bool:
    return start in multiprocessing.get_all_start_methods() and hasattr(os, "setsid")


def start_server(modules: Sequence[str]) -> None:
    """Have the server import these modules now, while this process does whatever comes next."""
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload(list(modules))
    was_set = "PYTHONSAFEPATH" in os.environ
    # Else a script called random.py in the working directory would be imported for the library.
    os.environ["PYTHONSAFEPATH"] = "1"
    forkserver.ensure_running()
    if not was_set:
        del os.environ["PYTHONSAFEPATH"]


def _serve(
    work: Callable[[Any, Deadline], Any],
    tasks: Connection,
    lifeline: tuple[Connection, Connection],
    deadline: Deadline,
    environment: dict[str, str],
    threads: int,
    start: Start,
) -> None:
    global _granted_forks
    _granted_forks = 0
    os.setsid()
    our_end, parents_end = lifeline
    parents_end.close()
    # A shell needs no interpreter lock, so it ends the group even while compiled code hangs here.
    guard = subprocess.Popen("read _; kill -s KILL 0", shell=True, stdin=our_end.fileno())
    os.environ.clear()
    os.environ.update(environment | dict.fromkeys(THREAD_VARIABLES, str(threads)))
    os.dup2(2, 1)  # What a method prints is no result.
    if start != "fork":  # A fork has its parent's limits.
        threadpool_limits(threads)
    with contextlib.suppress(EOFError, BrokenPipeError):
        while guard.poll() is None:
            task = tasks.recv()
            try:
                tasks.send((work(task, deadline), None))
            except Exception as error:
                tasks.send((None, error))


class _Worker(Generic[Task, Done]):
    result: Done | Lost

    def __init__(self, work: Callable[[Task, Deadline], Done], threads: int, start: Start) -> None:
        self.deadline = Deadline()
        self.connection, theirs = multiprocessing.Pipe()
        their_end, self._alive = lifeline = multiprocessing.Pipe(duplex=False)
        arguments = (work, theirs, lifeline, self.deadline, dict(os.environ), threads, start)
        context: Any = multiprocessing.get_context(start)
        self.process = context.Process(target=_serve, args=arguments)
        self.process.start()
        theirs.close()
        their_end.close()

    def give(self, task: Task) -> None:
        self.task = task
        self.deadline.allow(math.inf)
        with contextlib.suppress(ConnectionError):  # Its death is noticed with the other workers' results.
            self.connection.send(task)

    def has_ended(self, memory_gb: float | None) -> bool:
        """Whether its task now has a `result`. What the task raised is raised."""
        if self.connection.poll():
            try:
                self.result, error = self.connection.recv()
            except (EOFError, OSError):
                self.result, error = self._death(), None
            if error is not None:
                raise error
        elif not self.process.is_alive():
            self.result = self._death()
        elif self.deadline.passed:
            self.result = Lost("It was stopped at the time limit.", timed_out=True)
        elif memory_gb and memory_of(self.process.pid) > memory_gb * 2**30:
            self.result = Lost(
                f"It was stopped at the memory limit of {memory_gb:.3g} GB. Raise memory_gb to allow more."
            )
        else:
            return False
        return True

    def stop(self) -> None:
        self._alive.close()
        self.process.kill()
        self.process.join()
        self.connection.close()

    def _death(self) -> Lost:
        self.process.join(1)
        code = self.process.exitcode or 0
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
        hint = ", as happens when the machine runs out of memory" if code == -signal.SIGKILL else ""
        return Lost(f"Its process {how}{hint}.")


def run_tasks(
    work: Callable[[Task, Deadline], Done],
    tasks: Iterable[Task],
    *,
    start: Start,
    jobs: int,
    threads: int = 1,
    memory_gb: float | None = None,
) -> Generator[tuple[Task, Done | Lost], None, None]:
    """Yield each task with `work(task, deadline)`, or `Lost`, as it ends. What `work` raises is raised."""
    waiting = iter(tasks)
    busy: list[_Worker[Task, Done]] = []

    def employ(worker: _Worker[Task, Done] | None) -> None:
        if (task := next(waiting, None)) is not None:
            worker = worker or _Worker(work, threads, start)
            busy.append(worker)
            worker.give(task)
        elif worker:
            worker.stop()

    try:
        for _ in range(jobs):
            employ(None)
        weighed = time.monotonic()
        while busy:
            wait([end for w in busy for end in (w.connection, w.process.sentinel)], _POLL_SECONDS)
            if weigh := time.monotonic() - weighed > _POLL_SECONDS:
                weighed = time.monotonic()
            for worker in list(busy):
                if worker.has_ended(memory_gb if weigh else None):
                    task, result = worker.task, worker.result
                    busy.remove(worker)
                    if isinstance(result, Lost):
                        worker.stop()
                    employ(None if isinstance(result, Lost) else worker)
                    yield task, result
    finally:
        for worker in busy:
            worker.stop()


def allow_forks(allowed: bool = True) -> None:
    """Only a command of ours turns this on: a caller's threads, or their GPU, would not survive a fork."""
    global _may_fork
    # macOS's system libraries crash after a fork.
    _may_fork = allowed and sys.platform == "linux" and can_start("fork")


def forks_allowed() -> bool:
    """True in a command of ours, until it loads anyone else's method."""
    return _may_fork


@contextlib.contextmanager
def ordered_map(work: Callable[[Task], Done], tasks: Sequence[Task]) -> Iterator[Iterator[Done]]:
    """`map`, shared among forked workers if forks are allowed. Leaving the block stops them.

    A task that no worker finishes, because it raised or its worker was killed, is done here when its turn
    comes. So errors are raised as they would be without workers, and `work` must be safe to repeat.
    """
    jobs = min(_most_forks(), len(tasks)) if _may_fork else 1
    if jobs < 2:
        yield map(work, tasks)
        return

    def in_order() -> Iterator[Done]:
        done: dict[int, Done | Lost] = {}
        for place, task in enumerate(tasks):
            with contextlib.suppress(Exception):  # It ends the pool: a task raised, or a fork was refused.
                while place not in done and (ended := next(pool, None)):
                    done.update([ended])
            result = done.pop(place, Lost("The pool has ended."))
            yield work(task) if isinstance(result, Lost) else result

    pool = run_tasks(lambda place, _: work(tasks[place]), range(len(tasks)), start="fork", jobs=jobs)
    with _one_thread(jobs), contextlib.closing(pool):
        yield in_order()


@contextlib.contextmanager
def in_background(work: Callable[[], Done]) -> Iterator[Callable[[], Done]]:
    """Start `work` now in a forked worker, if forks are allowed, and give a function that waits for it.

    As in `ordered_map`, work that the worker does not finish is done here.
    """
    jobs, worker = _most_forks() if _may_fork else 1, None
    owner = os.getpid()

    def granted(task: int, deadline: Deadline) -> Done:
        global _granted_forks
        _granted_forks = jobs
        return work()

    def result() -> Done:
        if os.getpid() != owner:  # A later fork must not take the answer from its parent.
            return work()
        with contextlib.suppress(Exception):
            while worker and not worker.has_ended(None):
                wait([worker.connection, worker.process.sentinel], _POLL_SECONDS)
            if worker and not isinstance(worker.result, Lost):
                return worker.result
        return work()

    with contextlib.ExitStack() as stack:
        if jobs > 1:
            stack.enter_context(_one_thread(jobs))
            with contextlib.suppress(OSError):
                worker = _Worker(granted, jobs, "fork")
                stack.callback(worker.stop)
                worker.give(0)
        yield result


@contextlib.contextmanager
def _one_thread(forks: int) -> Iterator[None]:
    """On cores that workers share, BLAS's threads spin while they wait for each other. Forks do not."""
    global _granted_forks
    before, _granted_forks = _granted_forks, forks
    try:
        with contextlib.nullcontext() if before else threadpool_limits(1):
            yield
    finally:
        _granted_forks = before


def _most_forks() -> int:
    """No more than the threads that BLAS may use, so that one limit governs both."""
    if _granted_forks:
        return _granted_forks
    threads = [pool["num_threads"] for pool in threadpool_info()]
    return min(cores(), *threads, min(free_memory(), _MOST_FORKED_BYTES) // peak_memory())
