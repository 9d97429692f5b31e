"""Times whole processes."""

import os
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

Command = tuple[str, ...]

MOST_RUNS = 30


class Failure(Exception):
    """A command did not do its job."""


@dataclass(frozen=True)
class Work:
    """Commands that run one after another and count as one."""

    commands: tuple[Command, ...]
    statuses: tuple[int, ...] = (0,)
    """The exit statuses that mean that the job was done."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def words(*parts: str | Path) -> Command:
    """A command line in which each string is split at its spaces, and each path stays whole."""
    return tuple(word for part in parts for word in (shlex.split(part) if isinstance(part, str) else [str(part)]))


def output(*parts: str | Path) -> str:
    command = words(*parts)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failure(f"{shlex.join(command[:8])} ended with {done.returncode}:\n{done.stderr[:1000]}")
    return done.stdout


@dataclass
class Stopwatch:
    on_wall: bool
    """Whether to read the wall clock, or else the processor's time."""
    patience: float
    """For how many seconds to repeat a job."""
    known: dict[Work, Cost] = field(default_factory=dict)

    def cost(self, work: Work) -> Cost:
        """The least time of several runs, and the peak memory of the first."""
        if work not in self.known:
            # Linux counts this interpreter's memory into the peak of its children, so a small program starts them.
            with tempfile.NamedTemporaryFile("r") as peaks:
                times = [self.once(work, words("time --quiet --format=%M --append --output", Path(peaks.name)))]
                peak = max(map(int, peaks)) * 1024
            while sum(times) < self.patience and len(times) < MOST_RUNS:
                times.append(self.once(work, ()))
            self.known[work] = Cost(min(times), peak)
        return self.known[work]

    def settle(self, *works: Work) -> list[Cost]:
        """Runs each a few times more, in turn, in case another program was in the way."""
        for work in works * 3:
            cost = self.cost(work)
            self.known[work] = Cost(min(cost.seconds, self.once(work, ())), cost.peak_bytes)
        return [self.known[work] for work in works]

    def once(self, work: Work, prefix: Command) -> float:
        total = 0.0
        for command in work.commands:
            with tempfile.TemporaryFile() as messages:
                start = time.perf_counter()
                child = subprocess.Popen(prefix + command, stdout=subprocess.DEVNULL, stderr=messages)
                _, status, usage = os.wait4(child.pid, 0)
                total += time.perf_counter() - start if self.on_wall else usage.ru_utime + usage.ru_stime
                child.returncode = os.waitstatus_to_exitcode(status)
                if child.returncode not in work.statuses:
                    messages.seek(0)
                    text = messages.read(1000).decode(errors="replace")
                    raise Failure(f"{shlex.join(command[:8])} ended with {child.returncode}:\n{text}")
        return total
