"""Run one job for each input. A failure is reported, and does not stop the others."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from bsscli.base.errors import BssError, naming
from bsscli.base.journal import Journal
from bsscli.base.threads import CORES, limited_threads
from bsscli.cli.console import Console, announce_compiling, print_result, say
from bsscli.settings.common import Running

Facts = dict[str, Any]  # what --json says of a job; "outputs" lists the paths that it wrote


class Job(NamedTuple):
    input: str
    work: Callable[[Journal], Facts]
    complete: Callable[[], list[Path]] = list  # its results, if an earlier run finished them


def _attempt(job: Job, running: Running, threads: int, alone: bool) -> tuple[Facts, int]:
    name = "standard input" if job.input == "-" else job.input
    facts: Facts = {"input": job.input, "status": "done", "outputs": []}
    with closing(Console(name, running, bars=alone)) as journal, limited_threads(threads):
        facts["notices"] = journal.notices
        try:
            with naming(name):
                if running.no_clobber and (existing := job.complete()):
                    journal.notice(f"skipped, as {existing[-1]} exists.")
                    return facts | {"status": "skipped"}, 0
                if not running.quiet:
                    announce_compiling()
                return facts | job.work(journal), 0
        except BssError as error:
            cause, status = str(error), error.exit_code
        except MemoryError:
            cause, status = f"{name}: out of memory. Try fewer --jobs or a shorter --duration.", 1
        except Exception as error:  # a fault of ours must not cost the rest of a batch either
            cause, status = f"{name}: internal error, please report it: {error!r}", 1
    return facts | {"status": "failed", "error": cause}, status


def _outcomes(jobs: list[Job], running: Running) -> Iterator[tuple[Facts, int]]:
    cores = running.jobs or CORES
    if len(jobs) == 1:
        yield _attempt(jobs[0], running, cores, alone=True)
        return
    from tqdm import tqdm

    workers = min(cores, len(jobs))
    pool = ThreadPoolExecutor(workers)
    try:
        outcomes = pool.map(lambda job: _attempt(job, running, cores // workers, False), jobs)
        yield from tqdm(
            outcomes, total=len(jobs), unit="file", leave=False, disable=running.quiet or None
        )
    finally:
        pool.shutdown(cancel_futures=True)


def run_jobs(jobs: list[Job], running: Running) -> int:
    """Returns the exit status."""
    results, statuses = [], []
    for facts, status in _outcomes(jobs, running):
        results.append(facts)
        statuses.append(status)
        if status:
            say(f"error: {facts['error']}")
        elif not running.json:
            for path in facts["outputs"]:
                print_result(str(path))
    if running.json:
        print_result(json.dumps({"results": results}, indent=2, default=str))
    failed = sum(map(bool, statuses))
    if failed and len(jobs) > 1:
        say(f"{failed} of {len(jobs)} inputs failed.")
    return min(statuses) or int(failed > 0)
