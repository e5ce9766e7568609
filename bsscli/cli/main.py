"""How the `bss` process starts and ends. It imports nothing slow until it can be interrupted."""

import gc
import os
import signal
import sys
from collections.abc import Callable

lazy from bsscli.base.machine import reuse_freed_memory
lazy from bsscli.cli.program import abandon, dispatch

INTERRUPTED = 130


def run(arguments: list[str] | None = None) -> int:
    """Returns the exit status."""
    return dispatch(arguments)


def _on_signals(clean_up: Callable[[], str]) -> None:
    """`clean_up` returns anything more that there is to say."""

    # An exception would have to wait for the other threads, and the compiler can swallow it.
    def interrupt(*_: object) -> None:
        try:
            os.write(2, os.fsencode("\n" * os.isatty(2) + f"bss: interrupted.{clean_up()}\n"))
        finally:
            os._exit(INTERRUPTED)

    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, interrupt)
    # A closed terminal, unless under nohup. Windows has no such signal.
    if (hangup := getattr(signal, "SIGHUP", None)) and signal.getsignal(hangup) != signal.SIG_IGN:
        signal.signal(hangup, interrupt)


def main() -> None:
    _on_signals(str)
    # Our own threads share out the work. BLAS's would compete, and make sums depend on --jobs.
    for library in "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM":
        os.environ[f"{library}_THREADS"] = "1"
    gc.set_threshold(500_000)  # collecting during Numba's import costs a tenth of a second
    _on_signals(abandon)
    reuse_freed_memory()
    status = run()
    gc.freeze()  # and so does collecting on the way out
    sys.exit(status)
