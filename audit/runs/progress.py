"""Progress of each stage: a bar on a terminal, plain lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich import progress
from rich.console import Console

from audit.errors import printable

_SECONDS_BETWEEN_LINES = 20
_SHARE_FOR_ESTIMATE = 0.03  # before that, start-up would pass for the pace


class Progress:
    def __init__(self, shown: bool = True) -> None:
        self._console = Console(
            stderr=True, quiet=not shown, highlight=False, markup=False, emoji=False, soft_wrap=True
        )

    def note(self, text: str) -> None:
        self._console.print(printable(text))

    def reused(self, title: str) -> None:
        self._console.print(f"{title}: already done")

    @contextmanager
    def stage(self, title: str, total: float | None) -> Iterator[Callable[[float], None]]:
        started = printed = time.monotonic()
        done = 0.0
        live = self._console.is_interactive
        bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn(title, markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.fields[left]}"),
            console=self._console,
            transient=True,
            disable=not live,
        )
        task = bar.add_task(title, total=total, left="")

        def advance(amount: float) -> None:
            nonlocal done, printed
            if not total:
                return
            done = min(done + amount, total)
            now = time.monotonic()
            if done < _SHARE_FOR_ESTIMATE * total:
                return
            left = f"about {_duration((now - started) * (total / done - 1))} left"
            bar.update(task, completed=done, left=left)
            if not live and done < total and now - printed > _SECONDS_BETWEEN_LINES:
                self._console.print(f"{title}: {done / total:.0%}, {left}")
                printed = now

        if not live:
            self._console.print(f"{title}: started")
        with bar if live else nullcontext():
            yield advance
        self._console.print(f"{title}: done in {_duration(time.monotonic() - started)}")


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
