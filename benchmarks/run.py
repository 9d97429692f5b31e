#!/usr/bin/env python3
"""Times every command and interface of wavelens, beside LLVM 22, and prints Markdown tables.

    cargo build --release && cargo bench --no-run
    benchmarks/run.py --files FOLDER --library libfoo.so --sample libbar.so > tables.md
    benchmarks/run.py --only 'scaling.*check'

It needs Linux, GNU time, and LLVM 22 with its linker. Commands run as whole processes on one core, with their output
thrown away. Each is repeated for a short while, and its best time counts. Peak memory includes the pages of mapped
files. The exit status is 1 if a command fails, or if ten times the input takes over twelve times as long.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import jobs
import sources
from jobs import Job
from subject import Subject
from timing import Cost, Failure, Stopwatch, output, words

ROOT = Path(__file__).resolve().parent.parent
MOST_GROWTH = 12
STATEMENTS = 40_000
"""Of the smaller of two made-up inputs."""
TRACE_MEGABYTES = 3
ELEMENTS = 400_000
SAXPY = ROOT / "examples/saxpy.hsaco"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.2g}" if value < 0.995 else f"{value:.1f}"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{figure(seconds * 1e3)} ms"


def size(count: int) -> str:
    unit, name = (1e9, "GB") if count >= 1e9 else (1e6, "MB") if count >= 1e6 else (1e3, "kB")
    return f"{figure(count / unit)} {name}"


def cells(cost: Cost) -> list[str]:
    return [duration(cost.seconds), size(cost.peak_bytes)]


def line(row: Iterable[str]) -> None:
    print(f"| {' | '.join(row)} |", flush=True)


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@dataclass
class Run:
    arguments: argparse.Namespace
    wavelens: Path
    stopwatch: Stopwatch
    scratch: Path
    failed: bool = False

    def wants(self, part: str, row: str) -> bool:
        return re.search(self.arguments.only, f"{part}: {row}".replace("`", "")) is not None

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def fail(self, reason: object) -> None:
        print(reason, file=sys.stderr)
        self.failed = True

    def table(
        self, part: str, title: Callable[[], str], heads: list[str], rows: dict[str, Callable[[], list[str]]]
    ) -> None:
        wanted = {name: row for name, row in rows.items() if self.wants(part, name)}
        if wanted:
            print(f"\n### {title()}\n")
            line(["Command", *heads])
            print("|---" * (len(heads) + 1) + "|")
        with one_core():
            for name, row in wanted.items():
                try:
                    found = row()
                except Failure as failure:
                    self.fail(failure)
                    found = ["failed"]
                line([name, *found, *[""] * (len(heads) - len(found))])

    def comparison(self, part: str, title: Callable[[], str], rows: Iterable[Job]) -> None:
        def compare(job: Job) -> list[str]:
            ours = self.stopwatch.cost(job.ours())
            if job.theirs is None:
                return cells(ours)
            work = job.theirs()
            theirs = self.stopwatch.cost(work)
            tools = dict.fromkeys(f"`{command[0].removesuffix('-22')}`" for command in work.commands)
            return [*cells(ours), " and ".join(tools), *cells(theirs), figure(theirs.seconds / ours.seconds)]

        heads = ["Time", "Memory", "Beside", "Its time", "Its memory", "Times as fast"]
        self.table(part, title, heads, {job.name: partial(compare, job) for job in rows})

    def growth(self, title: str, small: Iterable[Job], large: Iterable[Job]) -> None:
        def compare(less: Job, more: Job) -> list[str]:
            before, after = self.stopwatch.cost(less.ours()), self.stopwatch.cost(more.ours())
            if after.seconds > MOST_GROWTH * before.seconds:
                before, after = self.stopwatch.settle(less.ours(), more.ours())
            ratio = after.seconds / before.seconds
            if ratio > MOST_GROWTH:
                self.fail(f"{less.name} takes {ratio:.1f} times as long on ten times the input")
            return [duration(before.seconds), *cells(after), f"{ratio:.1f}"]

        rows: dict[str, Callable[[], list[str]]] = {}
        for less, more in zip(small, large, strict=True):
            rows[less.name] = partial(compare, less, more)
        heads = ["Time", "With ten times the input", "Memory then", "Times as long"]
        self.table(f"scaling, {title}", lambda: f"Scaling: {title}", heads, rows)

    def binary(self, part: str, path: Path) -> None:
        def whole() -> str:
            return f"`{path.name}`: {size(subject.code_bytes)} of kernels in {len(subject.objects):,} code objects"

        def share() -> str:
            code = sum(one.code_bytes for objects in subject.share.values() for one in objects)
            return f"{code / subject.code_bytes:.0%} of the code of `{path.name}`, as extracted code objects"

        def chosen() -> str:
            return f"One code object of `{path.name}`: {size(subject.chosen.code_bytes)} for {subject.chosen.processor}"

        with tempfile.TemporaryDirectory(dir=self.scratch) as scratch:
            subject = Subject(path, self.wavelens, Path(scratch))
            if subject.is_code_object:
                title = f"One code object: `{path.name}`"
                return self.comparison(part, lambda: title, jobs.on_all(subject))
            self.comparison(f"{part}, whole", whole, jobs.on_whole(subject))
            self.comparison(f"{part}, share", share, jobs.on_share(subject))
            self.comparison(f"{part}, object", chosen, jobs.on_object(subject))

    def source(self, lines: Iterable[str]) -> Path:
        path = self.folder() / "source.s"
        path.write_text("".join(f"{text}\n" for text in lines))
        return path

    def made_up(self, kernels: int, instructions: int) -> Path:
        source = self.source(sources.kernels(kernels, instructions))
        output(self.wavelens, "asm --no-check -t", sources.PROCESSOR, source, "-o", source.with_suffix(".co"))
        return source.with_suffix(".co")

    def every_command(self, kernels: int, instructions: int) -> Iterable[Job]:
        return jobs.on_all(Subject(self.made_up(kernels, instructions), self.wavelens, self.folder()))

    def kinds_of_source(self, statements: int) -> list[Job]:
        def job(name: str) -> Job:
            return jobs.on_source(self.wavelens, name, cache(lambda: self.source(sources.KINDS[name](statements))))

        return list(map(job, sources.KINDS))

    def bench(self, name: str) -> str:
        return f"cargo bench --quiet --profile {self.arguments.profile} --bench {name} --"

    def traces(self, megabytes: int) -> Iterator[Job]:
        @cache
        def folder() -> Path:
            path = self.folder()
            output(self.bench("trace"), str(megabytes), "--write", path)
            return path

        return jobs.on_trace(self.wavelens, folder)

    def interfaces(self) -> None:
        """Each of these benchmarks prints a table of its own, and may use every core."""
        sample = cache(lambda: self.arguments.sample or self.made_up(100, 4000))
        python = ROOT / "crates/python/benches/against_llvm.py"
        benches: dict[str, Callable[[], list[str | Path]]] = {
            "Rust: one instruction at a time": lambda: [self.bench("instructions"), sample()],
            "Rust: threads": lambda: [self.bench("threads"), sample()],
            "Rust: traces": lambda: [self.bench("trace"), str(10 * TRACE_MEGABYTES)],
            "C: LLVM's disassembler interface": lambda: [self.bench("llvm"), sample()],
            "Python": lambda: [self.arguments.python, python, "--turns 3", sample()],
        }
        for name, command in benches.items():
            if self.wants("interfaces", name):
                print(f"\n### {name}\n", flush=True)
                if status := subprocess.run(words(*command()), check=False).returncode:
                    self.fail(f"{name}: the benchmark ended with {status}")

    def everything(self) -> None:
        self.comparison("instruction", lambda: "One instruction", jobs.on_instruction(self.wavelens, self.folder()))
        self.binary("kernel", self.arguments.kernel)
        launch = partial(jobs.on_launch, self.wavelens, SAXPY)
        self.comparison("kernel, launch", lambda: "One workgroup of `saxpy`", launch(256))
        package = self.arguments.package
        self.comparison(
            "package", lambda: f"A split package: `{package.name}`", jobs.on_package(self.wavelens, package)
        )
        for folder in self.arguments.files:
            self.binary(f"files {folder.name}", folder)
        for library in self.arguments.library:
            self.binary(f"library {library.name}", library)
        large, kernels = self.kinds_of_source(10 * STATEMENTS), STATEMENTS // 400
        self.comparison("source", lambda: f"Made-up source of {10 * STATEMENTS:,} statements", large)
        self.growth("more source", self.kinds_of_source(STATEMENTS), large)
        self.growth("more kernels", self.every_command(kernels, 400), self.every_command(10 * kernels, 400))
        self.growth("a longer kernel", self.every_command(1, STATEMENTS), self.every_command(1, 10 * STATEMENTS))
        self.growth("a larger launch", launch(ELEMENTS), launch(10 * ELEMENTS))
        self.growth("a longer trace", self.traces(TRACE_MEGABYTES), self.traces(10 * TRACE_MEGABYTES))
        self.interfaces()


def parse_arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--kernel", type=path, default=SAXPY, help="a small code object (default: the example)")
    add("--files", type=path, action="append", default=[], metavar="FOLDER", help="a folder of small code objects")
    add("--library", type=path, action="append", default=[], help="a library; may be given several times")
    split = ROOT / "crates/cli/tests/fixtures/packages/split"
    add("--package", type=path, default=split, metavar="FOLDER", help="a split package (default: a small one)")
    add("--sample", type=path, help="a library of some megabytes for Rust, C and Python (default: made-up kernels)")
    add(
        "--only",
        default="",
        metavar="REGEX",
        help="only the rows whose `PART: COMMAND` matches. A part is `instruction`, `kernel`, `package`, "
        "`source`, `scaling, TITLE`, `interfaces`, or `files NAME` or `library NAME` with "
        "`, whole`, `, share` or `, object`",
    )
    add("--clock", choices=["wall", "processor"], default="wall", help="on a busy machine, take `processor`")
    add("--patience", type=float, default=0.3, metavar="SECONDS", help="how long to repeat a command (default: 0.3)")
    add("--profile", default="release", help="the Cargo profile that was built (default: release)")
    add("--wavelens", type=path, help="the program (default: that of the profile)")
    add("--python", type=path, default=Path(sys.executable), help="a Python that has the module (default: this one)")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    os.chdir(ROOT)
    wavelens = arguments.wavelens or ROOT / "target" / arguments.profile / "wavelens"
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(arguments, wavelens, Stopwatch(arguments.clock == "wall", arguments.patience), Path(scratch))
        try:
            run.everything()
        except (Failure, OSError) as failure:
            run.fail(failure)
    return int(run.failed)


if __name__ == "__main__":
    sys.exit(main())
