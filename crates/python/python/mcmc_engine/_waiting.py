"""Waiting for the engine, and passing on what it has to say."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any

from mcmc_engine._errors import warn
from mcmc_engine._progress import Bar

if TYPE_CHECKING:
    from mcmc_engine._native import Task

TICK = 0.05  # Seconds between looks at the signals and the progress.

logger = logging.getLogger("mcmc_engine")


class Waiter:
    """Follows one task. `count` is the number of its data sets, if it has several."""

    def __init__(self, task: Task, progress: bool | None = False, count: int | None = None) -> None:
        self.task, self.bar, self.count = task, Bar(progress), count
        self.told: set[tuple[str, str]] = set()
        self.was_interrupted = False

    def result(self, keep_draws: bool = False) -> Any:
        """With `keep_draws`, the first Ctrl-C stops chains that have begun, and is not raised."""
        try:
            try:
                self._wait()
            except KeyboardInterrupt:
                if not keep_draws or self.task.progress() is None:
                    raise
                self.was_interrupted = True
                self.task.cancel()
                self._wait()
            return self.task.result()
        finally:
            self.task.close()
            self.bar.clear()

    def _wait(self) -> None:
        while not self.task.wait(TICK):
            self._tell()
            if self.count:
                done = self.task.done()
                self.bar.show(done / self.count, f"{done}/{self.count} data sets")
            else:
                self.bar.show(*(self.task.progress() or (None, "compiling")))
        self._tell()

    def _tell(self) -> None:
        for message in self.task.messages():
            remark = message["code"], message["text"]
            if message["kind"] == "note":
                logger.info("%s", message["text"])
            elif message["kind"] == "print":
                self.bar.clear()
                print(message["text"])
            elif remark not in self.told:
                self.told.add(remark)
                self.bar.clear()
                warn([remark])


def wait(task: Task) -> Any:
    """The result of a task that Ctrl-C abandons."""
    return Waiter(task).result()
