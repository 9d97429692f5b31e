"""Times the Python module beside the command, LLVM 22's C API and llvm-mc, and fails if it misses a goal.

    python crates/python/benches/against_llvm.py LIBRARY

LIBRARY should have some megabytes of code. The two sides of each row take turns, and the best time of each counts.
"""

import argparse
import ctypes
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import wavelens

COMMAND = Path(sysconfig.get_path("scripts"), "wavelens")
TRIPLE = "amdgcn-amd-amdhsa"
ITERATED_BYTES = 1 << 20
KERNELS, KERNEL_LINES = 20, 200

Job = Callable[[], object]


class Row(NamedTuple):
    name: str
    ours: Job
    theirs: Job
    goal: float
    """The least that their time may be, in units of ours."""


def seconds(job: Job) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def run(*arguments: str | Path, feed: bytes | None = None) -> bytes:
    return subprocess.run(arguments, input=feed, check=True, stdout=subprocess.PIPE).stdout


def listings(library: Path, folder: Path) -> Iterator[Row]:
    ours, theirs = folder / "ours", folder / "theirs"
    yield Row(
        "listing to a file, beside `wavelens dis -o`",
        lambda: wavelens.open(library).save_listing(ours),
        lambda: run(COMMAND, "dis", library, "-o", theirs),
        1 / 1.3,
    )
    assert ours.read_bytes() == theirs.read_bytes()
    yield Row(
        "listing as a str, beside `wavelens dis -o`",
        lambda: wavelens.open(library).listing(),
        lambda: run(COMMAND, "dis", library, "-o", theirs),
        1 / 1.3,
    )


def llvm_texts(processor: str, wave: int) -> Callable[[bytes], list[str]]:
    llvm = ctypes.CDLL("libLLVM-22.so")
    for part in ("TargetInfo", "TargetMC", "Disassembler"):
        getattr(llvm, f"LLVMInitializeAMDGPU{part}")()
    pointer, size = ctypes.c_void_p, ctypes.c_size_t
    create, decode = llvm.LLVMCreateDisasmCPUFeatures, llvm.LLVMDisasmInstruction
    create.restype, decode.restype = pointer, size
    decode.argtypes = [pointer, pointer, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_char_p, size]
    context = create(TRIPLE.encode(), processor.encode(), b"+wavefrontsize%d" % wave, None, 0, None, None)
    text = ctypes.create_string_buffer(256)

    def texts(code: bytes) -> list[str]:
        start, offset, end, found = ctypes.cast(ctypes.c_char_p(code), pointer).value or 0, 0, len(code), []
        while offset < end:
            offset += decode(context, start + offset, end - offset, offset, text, 256) or 4
            found.append(text.value.decode())
        return found

    return texts


def iteration(kernels: list[wavelens.Function], processor: str) -> Row:
    code, wave = bytearray(), kernels[0].wave
    for kernel in kernels:
        code += kernel.code if len(code) < ITERATED_BYTES else b""
    data, theirs = bytes(code), llvm_texts(processor, wave)

    def ours() -> list[str]:
        return [instruction.text for instruction in wavelens.disassemble(data, processor, wave=wave)]

    count = len(ours())
    assert count == len(theirs(data))
    return Row(f"text of {count} instructions, beside ctypes", ours, lambda: theirs(data), 8)


def source_of(kernel: wavelens.Function) -> str | None:
    """A kernel of its first instructions, each once, since the assembler remembers the lines that it has seen."""
    head = [".globl k", ".type k,@function", ".p2align 8", "k:"]
    tail = [".rodata", ".p2align 6", ".amdhsa_kernel k", ".amdhsa_next_free_vgpr 128", ".amdhsa_next_free_sgpr 96"]
    tail += [".amdhsa_accum_offset 128"] * (".amdhsa_accum_offset" in (kernel.descriptor or {}))
    tail += [".end_amdhsa_kernel"]
    texts = dict.fromkeys(found.text for found in kernel.instructions if found.branch_target is None)
    lines = [*head, *islice(texts, KERNEL_LINES - len(head) - len(tail)), *tail]
    return "\n".join(lines) + "\n" if len(lines) == KERNEL_LINES else None


def assembly(kernels: list[wavelens.Function], processor: str) -> Row:
    """Different kernels, one call each, as a tuner makes them."""
    sources, wave = list(islice(dict.fromkeys(filter(None, map(source_of, kernels))), KERNELS)), kernels[0].wave
    flags = f"-triple={TRIPLE} -mcpu={processor} -mattr=+wavefrontsize{wave} -filetype=obj -o -".split()

    def ours() -> list[bytes]:
        return [wavelens.assemble(source, processor, wave=wave, format="object") for source in sources]

    def theirs() -> list[bytes]:
        return [run("llvm-mc-22", *flags, feed=source.encode()) for source in sources]

    if not sources:
        sys.exit(f"the library has no kernel of {KERNEL_LINES} different instructions")
    for our, their in zip(ours(), theirs(), strict=True):
        assert wavelens.open(our).kernel("k").code == wavelens.open(their).kernel("k").code
    return Row(f"{len(sources)} kernels of {KERNEL_LINES} lines, beside llvm-mc", ours, theirs, 100)


def rows(library: Path, folder: Path) -> Iterator[Row]:
    yield from listings(library, folder)
    kernels = wavelens.open(library).kernels
    kernels = [kernel for kernel in kernels if (kernel.target, kernel.wave) == (kernels[0].target, kernels[0].wave)]
    processor = kernels[0].target.split(":")[0]
    yield iteration(kernels, processor)
    yield assembly(kernels, processor)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", type=Path, metavar="LIBRARY")
    parser.add_argument("--turns", type=int, default=5, help="how often each side runs (default: 5)")
    arguments, misses = parser.parse_args(), 0
    print("| Job | Ours, ms | Theirs, ms | Times as fast | Goal |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for row in rows(arguments.library, Path(folder)):
            turns = [(seconds(row.ours), seconds(row.theirs)) for _ in range(arguments.turns)]
            ours, theirs = map(min, zip(*turns, strict=True))
            misses += theirs / ours < row.goal
            print(f"| {row.name} | {ours * 1e3:.2f} | {theirs * 1e3:.2f} | {theirs / ours:.2f} | {row.goal:.2f} |")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
