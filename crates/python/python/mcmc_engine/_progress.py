"""A progress bar, for a terminal or a notebook."""

from __future__ import annotations

import html
import shutil
import sys
import time
from typing import Any

DELAY = 0.5  # Seconds. A quick run shows no bar.
LOG_INTERVAL = 10.0  # Seconds between lines, where a line cannot be drawn again.
CELLS = 20


class Bar:
    """Shows nothing unless it is `wanted`, which by default it is where someone is watching."""

    def __init__(self, wanted: bool | None) -> None:
        ipython = sys.modules.get("IPython")
        self.in_notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
        self.in_terminal = sys.stderr is not None and sys.stderr.isatty()
        self.wanted = (self.in_notebook or self.in_terminal) if wanted is None else wanted
        self.due = time.monotonic() + DELAY
        self.display: Any = None
        self.length = 0

    def show(self, share: float | None, words: str) -> None:
        if not self.wanted or time.monotonic() < self.due:
            return
        if self.in_notebook:
            value = "" if share is None else f' value="{share:.3f}"'
            self._display(f"<progress{value}></progress> {html.escape(words)}")
        elif self.in_terminal:
            filled = "#" * round(CELLS * min(share or 0, 1))
            line = f"[{filled:-<{CELLS}}] {words}"[: shutil.get_terminal_size().columns - 1]
            print(f"\r{line:{self.length}}", end="", file=sys.stderr, flush=True)
            self.length = len(line)
        else:
            print(words, file=sys.stderr, flush=True)
            self.due = time.monotonic() + LOG_INTERVAL

    def clear(self) -> None:
        if self.display is not None:
            self._display("")
        if self.length:
            print(f"\r{'':{self.length}}\r", end="", file=sys.stderr, flush=True)
            self.length = 0

    def _display(self, markup: str) -> None:
        from IPython.display import HTML, display

        if self.display is None:
            self.display = display(HTML(markup), display_id=True)
        else:
            self.display.update(HTML(markup))
