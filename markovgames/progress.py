"""A progress bar for long work: shown on a terminal or in a notebook, silent in a pipe."""

import sys
import time
from typing import Any, Self

QUIET_SECONDS = 2.0


class Progress:
    """Counts work, and starts to draw once the work has run for `QUIET_SECONDS`."""

    def __init__(self, label: str, total: int | None = None, unit: str = "steps") -> None:
        self._options = {"desc": label, "total": total, "unit": f" {unit}"}
        self._began = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def reach(self, done: int) -> None:
        """Report that `done` units are finished in all."""
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif time.monotonic() - self._began > QUIET_SECONDS and _someone_is_watching():
            from tqdm import tqdm

            self._bar = tqdm(initial=done, leave=False, unit_scale=True, **self._options)


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
