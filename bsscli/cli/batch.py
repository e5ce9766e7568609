"""Run one job for each input. A failure is reported, and does not stop the others."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from typing import Any, NamedTuple

lazy from tqdm import tqdm

from bsscli.base.errors import BssError, naming
from bsscli.base.machine import usable_memory
from bsscli.base.threads import CORES, limited_threads
from bsscli.cli.console import Console, announce_compiling, print_result, say
from bsscli.inputs.pipes import describe, drop_captures, keep_captures
from bsscli.outputs.claims import Claim, check_claims
from bsscli.settings.common import Running
lazy from bsscli.outputs.delivery import AlreadyDone, Delivery, Ledger, delivering

MEMORY_PER_JOB = 3 << 29  # 1.5 GiB, above the peak of a long meeting at 48 kHz

Facts = dict[str, Any]  # what --json says of a job
type Work = Callable[[Delivery], Facts]


class Job(NamedTuple):
    """outputs/delivery.py shows how to make one.

    If `work` returns facts that hold "results", a list of facts with an "input" and its "outputs"
    each, then --json shows those in the job's place.
    """

    claim: Claim
    work: Work


def _attempt(job: Job, ledger: Ledger, threads: int, alone: bool) -> tuple[Facts, int]:
    running, name = job.claim.settings, describe(job.claim.recordings[0])
    facts: Facts = {"input": job.claim.recordings[0], "status": "done", "outputs": []}
    with closing(Console(name, running, bars=alone)) as journal, limited_threads(threads):
        facts["notices"] = journal.notices
        try:
            with naming(name), delivering(job.claim, journal, ledger) as delivery:
                if not running.quiet:
                    announce_compiling()
                return facts | job.work(delivery) | {"outputs": delivery.publish()}, 0
        except AlreadyDone:
            journal.notice("skipped, as its results are complete.")
            return facts | {"status": "skipped"}, 0
        except BssError as error:
            cause, status = str(error), error.exit_code
        except MemoryError:
            cause, status = f"{name}: out of memory. Try fewer --jobs or a shorter --duration.", 1
        except Exception as error:  # a fault of ours must not cost the rest of a batch either
            cause, status = f"{name}: internal error, please report it: {error!r}", 1
    return facts | {"status": "failed", "error": cause}, status


def _outcomes(jobs: list[Job], running: Running) -> Iterator[tuple[Facts, int]]:
    cores, ledger = running.jobs or CORES, Ledger(job.claim for job in jobs)
    if len(jobs) == 1:
        yield _attempt(jobs[0], ledger, cores, alone=True)
        return
    # Threads that import Numba at once see it half made, and fail or hang.
    import_module("numba")
    if not running.quiet:
        announce_compiling()
    workers = max(min(cores, len(jobs), int(usable_memory() // MEMORY_PER_JOB)), 1)
    pool = ThreadPoolExecutor(workers)
    try:
        outcomes = pool.map(lambda job: _attempt(job, ledger, cores // workers, False), jobs)
        yield from tqdm(
            outcomes, total=len(jobs), unit="file", leave=False, disable=running.quiet or None
        )
    finally:
        pool.shutdown(cancel_futures=True)


def run_jobs(jobs: list[Job], running: Running) -> int:
    """Returns the exit status."""
    check_claims([job.claim for job in jobs])
    results, statuses = [], []
    for facts, status in _outcomes(jobs, running):
        results += [facts | part for part in facts.pop("results", [{}])]
        statuses.append(status)
        if status:
            say(f"error: {facts['error']}")
        elif not running.json:
            for path in facts["outputs"]:
                print_result(str(path))
    for path in keep_captures(only_live=True) if any(statuses) else ():
        say(f"what was piped in is kept as {path}.")
    drop_captures()
    if running.json:
        print_result(json.dumps({"results": results}, indent=2, default=str))
    failed = sum(map(bool, statuses))
    if failed and len(jobs) > 1:
        say(f"{failed} of {len(jobs)} inputs failed.")
    return min(statuses) or int(failed > 0)
