"""What is timed: every command and format, with the tool of LLVM that does the same job."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sources import PROCESSOR
from subject import Subject
from timing import Work, words

ANY_FINDINGS = (0, 1)


@dataclass(frozen=True)
class Job:
    """A row of a table. Its work is behind a call, so that a row that is left out prepares nothing."""

    name: str
    ours: Callable[[], Work]
    theirs: Callable[[], Work] | None = None


def work(*parts: str | Path) -> Work:
    command = words(*parts)
    return Work((command,), ANY_FINDINGS if command[1] in ("check", "diff") else (0,))


def on_instruction(wavelens: Path, scratch: Path) -> Iterator[Job]:
    text, digits, out = scratch / "one.s", scratch / "one.txt", scratch / "out"
    text.write_text("v_fma_f32 v0, v1, s2, 1.0\n")
    digits.write_text("0x00 0x00 0x13 0xd6 0x01 0x05 0xc8 0x03\n")
    given, mc = "-t gfx1100 -x 'd6130000 03c80501'", "-triple=amdgcn -mcpu=gfx1100"

    def job(name: str, ours: list[str | Path], theirs: list[str | Path] | None = None) -> Job:
        return Job(name, lambda: work(wavelens, *ours), (lambda: work("llvm-mc-22", *theirs)) if theirs else None)

    for flags, file in [("-show-encoding", text), ("-disassemble", digits)]:
        yield job(f"`mc {flags}`", ["mc", mc, flags, file], [mc, flags, file])
    yield job("`dis -x`", ["dis", given], [mc, "-disassemble", digits])
    yield job(
        "`asm --format raw`", ["asm -t gfx1100 --format raw", text, "-o", out], [mc, "-filetype=obj", text, "-o", out]
    )
    yield job("`check -x`", ["check", given])
    for command in ["explain", "explain --format json"]:
        yield job(f"`{command}`", [command, "-t gfx1100 'd6130000 03c80501'"])


def on_whole(subject: Subject) -> Iterator[Job]:
    """Commands on all of an input."""
    wavelens, path, out = subject.wavelens, subject.path, subject.scratch / "out"

    def plain(command: str) -> Job:
        return Job(f"`{command}`", lambda: work(wavelens, command, path))

    def offloading() -> Work:
        return work("llvm-objdump-22 --offloading", subject.link)

    yield from map(plain, ["ls", "ls --format json", "objdump -d", "dis", "dis --annotate"])
    yield from (plain(f"dis --format {form}") for form in ["source", "json", "aco"])
    yield Job("`dis -k`", lambda: work(wavelens, "dis -t", subject.chosen.processor, "-k", subject.kernel, path))
    yield from map(plain, ["check", "report"])
    yield Job("`check --save-baseline`", lambda: work(wavelens, "check", path, "--save-baseline", subject.baseline))
    yield Job("`check --baseline`", lambda: work(wavelens, "check", path, "--baseline", subject.baseline))
    is_host = subject.header.startswith(b"\x7fELF") and not subject.is_code_object
    yield Job(
        "`extract`",
        lambda: work(wavelens, "extract", path, "-o", out.with_suffix(".d")),
        offloading if is_host else None,
    )
    yield Job("`patch`, less every tenth wait", lambda: work(wavelens, "patch", subject.host, subject.edit, "-o", out))
    yield Job("`diff` after that patch", lambda: work(wavelens, "diff", path, subject.edited))


def on_share(subject: Subject) -> Iterator[Job]:
    """Commands on code objects that LLVM can read in a few seconds."""

    def job(command: str, peer: str | None = None) -> Job:
        def files() -> list[list[Path]]:
            return [[one.path for one in objects] for objects in subject.share.values()]

        def ours() -> Work:
            return work(subject.wavelens, command, *(file for group in files() for file in group))

        def theirs() -> Work:
            # llvm-objdump reads all its files for the processor of the first.
            return Work(tuple(words(str(peer), *group) for group in files()))

        return Job(f"`{command}`", ours, theirs if peer else None)

    yield job("ls", "llvm-readelf-22 --notes")
    yield from (job(command, "llvm-objdump-22 -d") for command in ["objdump -d", "dis", "check"])
    yield from map(job, ["dis --lines", "check --format json", "check --format sarif", "check --unneeded"])


def on_object(subject: Subject) -> Iterator[Job]:
    """Commands on one code object, its source and its bare code."""
    wavelens, out = subject.wavelens, subject.scratch / "out"

    def mc(flags: str, file: Callable[[], Path] = lambda: subject.source) -> Callable[[str | Path], Work]:
        def under(program: str | Path) -> Work:
            processor = subject.chosen.processor
            halves = "-mattr=+real-true16" if processor.startswith(("gfx11", "gfx12")) else ""
            name = "mc" if program == wavelens else ""
            return work(program, name, f"-triple=amdgcn-amd-amdhsa -mcpu={processor}", halves, flags, file(), "-o", out)

        return under

    def stand_in(name: str, under: Callable[[str | Path], Work]) -> Job:
        return Job(f"`mc {name}`", lambda: under(wavelens), lambda: under("llvm-mc-22"))

    def asm(flags: str, peer: Callable[[], Work]) -> Job:
        return Job(f"`asm{flags}`", lambda: work(wavelens, f"asm{flags}", subject.source, "-o", out), peer)

    def to_object() -> Work:
        return mc("-filetype=obj")("llvm-mc-22")

    def to_loadable() -> Work:
        return Work((*to_object().commands, words("ld.lld-22 -shared", out, "-o", out.with_suffix(".co"))))

    def diff(flags: str) -> Job:
        return Job(f"`diff {flags}`", lambda: work(wavelens, "diff", flags, subject.chosen.path, subject.edited_object))

    def report(flags: str) -> Job:
        return Job(f"`report {flags}`", lambda: work(wavelens, "report", flags, subject.chosen.path))

    yield stand_in("-filetype=obj", mc("-filetype=obj"))
    yield stand_in("-show-encoding", mc("-show-encoding"))
    yield stand_in("-disassemble", mc("-disassemble -hex", lambda: subject.hex))
    yield asm(" --format object --no-check", to_object)
    yield asm(" --no-check", to_loadable)
    yield asm("", to_loadable)
    yield Job("`check` of source", lambda: work(wavelens, "check", subject.source))
    yield Job("`check --fix` of missing waits", lambda: work(wavelens, "check --fix", subject.edited_object, "-o", out))
    yield Job("`check --fix` of them in source", lambda: work(wavelens, "check --fix", subject.edit, "-o", out))
    yield from map(diff, ["--all", "--ignore-registers", "--format json"])
    yield from map(report, ["--all", "--format dot"])
    yield Job("`clrxdisasm`", lambda: work(wavelens, "clrxdisasm --raw -g", subject.chosen.processor, subject.raw))


def on_all(subject: Subject) -> Iterable[Job]:
    """All of those, for an input that is one code object. Of two rows for one command, that with a peer stays."""
    return {job.name: job for on in (on_whole, on_share, on_object) for job in on(subject)}.values()


def on_source(wavelens: Path, name: str, source: Callable[[], Path]) -> Job:
    def flags() -> list[str | Path]:
        return [
            f"-triple=amdgcn-amd-amdhsa -mcpu={PROCESSOR} -filetype=obj",
            source(),
            "-o",
            source().with_suffix(".o"),
        ]

    return Job(
        f"`mc -filetype=obj` of {name}", lambda: work(wavelens, "mc", *flags()), lambda: work("llvm-mc-22", *flags())
    )


def on_package(wavelens: Path, folder: Path) -> Iterator[Job]:
    """Commands on libraries whose code lies in `.kpack` archives."""

    def job(command: str) -> Job:
        return Job(f"`{command}`", lambda: work(wavelens, command, folder))

    yield from map(job, ["ls", "dis", "check"])


def on_launch(wavelens: Path, saxpy: Path, elements: int) -> Iterator[Job]:
    """Runs of the example's kernel."""
    launch = f"-k saxpy --grid {-(-elements // 256)} --block 256"
    arguments = f"-- 2.0 f32[{elements}]=3 f32[{elements}]=1 {elements}"

    def job(command: str) -> Job:
        return Job(f"`{command}`", lambda: work(wavelens, command, saxpy, launch, arguments))

    yield from map(job, ["run --no-check", "run"])


def on_trace(wavelens: Path, folder: Callable[[], Path]) -> Iterator[Job]:
    """Commands on the code and the trace that the library's benchmark writes."""

    def job(command: str, *more: Callable[[], Path]) -> Job:
        def ours() -> Work:
            return work(wavelens, command, *(path() for path in more), folder() / "code", "--trace", folder() / "trace")

        return Job(f"`{command}` of a trace", ours)

    yield from map(job, ["profile", "profile --format json", "dis", "report"])
    yield job("profile --timeline", lambda: folder() / "timeline.json")
