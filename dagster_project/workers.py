"""Where the work for some engines runs: on this machine's threads, or on a Dask cluster's workers."""

import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Thread
from typing import Any

import loky
from threadpoolctl import threadpool_limits

from watchkeeper.errors import WatchkeeperError
from watchkeeper.garbage import collect_garbage_seldom
from watchkeeper.preloading import import_compute_packages, import_reader_libraries

type Task[Label, Result] = tuple[Label, Callable[[], Result]]
WATCH_SECONDS = 2
WORKERLESS_SECONDS = 60  # long enough for a cluster to start a worker in place of a lost one
MOST_THREADS, MOST_PROCESSES = 4, 8  # each holds one batch in memory


@dataclass(frozen=True)
class Workers:
    executor: Executor
    slots: int
    name: str = "A worker"
    watch: Callable[[], None] = lambda: None  # raises an error if the work can no longer be done

    def run[Label, Result](self, lanes: Iterable[Iterator[Task[Label, Result]]]) -> Iterator[tuple[Label, Result]]:
        """Yield results as they come. A lane's next task is drawn only once its last has been handled."""
        waiting = deque(lanes)
        running: dict[Future[Result], tuple[Label, Iterator[Task[Label, Result]]]] = {}
        while waiting or running:
            while waiting and len(running) < self.slots:
                lane = waiting.popleft()
                if task := next(lane, None):
                    running[self._guarded(partial(self.executor.submit, task[1]))] = task[0], lane
            done = wait(running, WATCH_SECONDS, FIRST_COMPLETED).done
            if not done:
                self._guarded(self.watch)
            for future in done:
                label, lane = running.pop(future)
                yield label, self._guarded(future.result)
                waiting.appendleft(lane)

    def _guarded[Result](self, call: Callable[[], Result]) -> Result:
        """Tasks return their own failures, so an error here is no engine's fault."""
        try:
            return call()
        except Exception as error:
            cause = next(iter(str(error).splitlines()), "") or "its tasks were cancelled"
            raise WatchkeeperError(
                f"{self.name} stopped working: {cause.rstrip('.')}. The next run goes on from here."
            ) from error


@contextmanager
def local_workers(spare: int = 0) -> Iterator[Workers]:
    """So many `spare` tasks wait ready, so that no thread is idle while the writer stores and reads."""
    import_reader_libraries()
    threads = min(loky.cpu_count(), MOST_THREADS)  # which, unlike os.cpu_count, obeys affinity and container limits
    with ThreadPoolExecutor(threads) as executor:
        yield Workers(executor, threads + spare)


@contextmanager
def computing_threads() -> Iterator[Workers]:
    """Each has a core, and its matrices are small. BLAS's own threads would only spin, and take ten times as long."""
    import_compute_packages()  # also because only a BLAS that is loaded can be limited
    with threadpool_limits(1, "blas"), local_workers(spare=1) as workers:
        yield workers


@contextmanager
def process_workers(most: int) -> Iterator[Workers]:
    """For much work in small steps, which threads cannot share."""
    count = min(loky.cpu_count(), most)
    settings = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
    settings["LOKY_MAX_MEMORY_LEAK_SIZE"] = "4e9"  # or one large batch would pass for a leak, and restart its worker
    with loky.ProcessPoolExecutor(count, initializer=partial(_serve, os.getpid()), env=settings) as executor:
        yield Workers(executor, count + 1, "A worker process")


def _serve(parent: int) -> None:
    """A worker process leaves Ctrl-C for its parent to answer, and ends with it, however that ends."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=end_with_parent, daemon=True).start()
    collect_garbage_seldom()


@contextmanager
def dask_workers(address: str) -> Iterator[Workers]:
    try:
        import dask
        from distributed import Client, WorkerPlugin
    except ImportError:
        raise WatchkeeperError("A scheduler needs Dask: install Watchkeeper with its `dask` extra.") from None

    class PreloadPlugin(WorkerPlugin):
        """Runs on each worker before its first task, also on one that joins later."""

        def setup(self, worker: object) -> None:
            import_compute_packages()

    try:
        client: Any = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WatchkeeperError(f"No Dask scheduler answers at {address}: {error}") from None
    # A task carries its engines' rows, so that a worker needs no files and a lost task can run again.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}):
        try:
            client.wait_for_workers(1, timeout=WORKERLESS_SECONDS)
        except TimeoutError:
            raise WatchkeeperError(f"The Dask scheduler at {address} has no workers.") from None
        client.register_plugin(PreloadPlugin(), name="watchkeeper-preload")
        slots, name = sum(client.nthreads().values()) + 1, f"The Dask cluster at {address}"
        yield Workers(client.get_executor(pure=False), slots, name, partial(_watch, client))


def _watch(client: Any) -> None:
    """Left to itself, Dask waits for ever for a worker to come back."""
    deadline = time.monotonic() + WORKERLESS_SECONDS
    while client.status == "running" and not client.sync(client.scheduler.ncores, callback_timeout=WORKERLESS_SECONDS):
        if time.monotonic() > deadline:
            raise ConnectionError(f"it has had no workers for {WORKERLESS_SECONDS} s")
        time.sleep(WATCH_SECONDS)
    if client.status != "running":
        raise ConnectionError("its scheduler was lost")
