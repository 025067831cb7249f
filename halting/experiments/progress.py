"""A progress bar whose time remaining allows for tasks of very different lengths."""

import sys
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from statistics import fmean, median_low
from time import monotonic

from tqdm import tqdm

from halting.experiments.experiment import Task
from halting.experiments.journal import Record

_WARM_UP = 4  # tasks whose times may include starting up


def format_duration(seconds: float) -> str:
    """Return a rough duration.

    >>> [format_duration(seconds) for seconds in (0.2, 600, 9000, 400000)]
    ['1 s', '10 min', '2.5 h', '4.6 days']
    """
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 6000:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 172800 else f"{seconds / 86400:.1f} days"


class Progress:
    """Expects a task to last as long as is typical of its series, or else of the others."""

    def __init__(self, name: str, left: list[Task], done: Iterable[Record]) -> None:
        self._left = Counter(task.key for task in left)
        self._times: dict[str, list[float]] = defaultdict(list)
        for record in done:
            self._times[record.key].append(record.scores.seconds)
        self._typical = {key: median_low(times) for key, times in self._times.items()}
        n_done = sum(map(len, self._times.values()))
        self._unconverged, self._work = 0, 0.0
        self._ends: deque[tuple[float, float]] = deque(maxlen=200)  # (time, work done by then)
        self.bar = tqdm(
            desc=name,
            total=n_done + len(left),
            initial=n_done,
            bar_format="{l_bar}{bar}| {n_fmt}/{total_fmt} tasks, {elapsed}{postfix}",
            mininterval=0.2 if sys.stderr.isatty() else 30,  # keeps log files short
            maxinterval=30,
            miniters=1,
        )

    def update(self, record: Record) -> None:
        """Count a finished task."""
        self._left[record.key] -= 1
        self._times[record.key].append(record.scores.seconds)
        self._typical[record.key] = median_low(self._times[record.key])
        self._unconverged += record.scores.unconverged
        average = fmean(self._typical.values())
        work = sum(count * self._typical.get(key, average) for key, count in self._left.items())
        self._work += record.scores.seconds
        if self.bar.n - self.bar.initial < _WARM_UP:
            self._ends.clear()
        self._ends.append((monotonic(), self._work))
        (then, work_then), notes = self._ends[0], []
        if self._left.total() and self._work > work_then:
            # The recent pace of all workers together, which leaves out starting up.
            pace = (monotonic() - then) / (self._work - work_then)
            notes += [f"about {format_duration(work * pace)} left"]
        notes += [f"{self._unconverged:,} fits unconverged"] if self._unconverged else []
        self.bar.set_postfix_str(", ".join(notes), refresh=False)
        self.bar.update()
