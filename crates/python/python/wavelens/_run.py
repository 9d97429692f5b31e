"""Runs a kernel on the CPU, on NumPy arrays and tensors."""

import ctypes
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _wavelens
from ._errors import Error, KernelError
from ._records import Finding


@dataclass(frozen=True)
class Local:
    """LDS for an OpenCL `local` pointer, as an argument of `run`."""

    size: int


@dataclass(frozen=True)
class _Memory:
    """The addresses from an array's lowest element to the end of its highest, and where its first lies among them."""

    start: int
    end: int
    first: int
    is_writable: bool


def run(
    code: Any,
    *arguments: Any,
    grid: int | Sequence[int],
    block: int | Sequence[int] | None = None,
    lds: int = 0,
    kernel: str | None = None,
    target: str | None = None,
    wave: int | None = None,
    only: Sequence[int | range] = (),
    threads: int | None = None,
    stack: int | None = None,
    max_steps: int | None = None,
    check: bool = True,
    allow: str | Sequence[str] = (),
    raises: bool = True,
) -> list[Finding]:
    """Runs a compute kernel on the CPU. What it stores appears in the arrays and tensors among the arguments.

    `code` is what `check` takes, or a kernel that Triton has compiled, which needs no `block` and no `lds`.
    `grid` counts workgroups. A fault of the kernel raises `KernelError`; with `raises=False` it is returned.
    `check=False` does not look for races, missing waits and unwritten values. `allow` drops the findings of some rules.
    """
    triton = None
    if hasattr(code, "asm") and hasattr(code, "metadata"):
        code, triton = code.asm["hsaco"], json.dumps(code.metadata._asdict(), default=str)
    views: list[tuple[str, _Memory]] = []
    given = [_argument(argument, str(position), views) for position, argument in enumerate(arguments)]
    spans = [range(one, one + 1) if isinstance(one, int) else one for one in only]
    if any(span.step != 1 for span in spans):
        raise ValueError("a range of workgroups has a step of 1")
    findings, written = _wavelens.run(
        code,
        (target, wave, kernel, threads, triton),
        (_sizes(grid), _sizes(block), lds, [(span.start, span.stop) for span in spans], stack, max_steps),
        given,
        [(name, memory.start, memory.end) for name, memory in views],
        (check, [allow] if isinstance(allow, str) else list(allow)),
    )
    for start, data in written:
        _write_back(start, data, views)
    if raises and any(finding.severity == "error" for finding in findings):
        raise KernelError(findings)
    return findings


def _sizes(sizes: Any) -> list[int]:
    return [] if sizes is None else list(sizes) if hasattr(sizes, "__iter__") else [sizes]


def _argument(value: Any, name: str, views: list[tuple[str, _Memory]]) -> tuple[str, Any]:
    """Its kind and its value, for the native part. An array is added to `views`."""
    numpy = sys.modules.get("numpy")
    if value is None:
        return "null", None
    if isinstance(value, Local):
        return "local", value.size
    if numpy and isinstance(value, numpy.generic):
        return "bytes", value.tobytes()
    if isinstance(value, int | float):
        return ("float" if isinstance(value, float) else "integer"), value
    if isinstance(value, bytes | ctypes.Structure | ctypes._SimpleCData):
        return "bytes", bytes(value)
    if isinstance(value, tuple):
        return "struct", [_argument(member, f"{name}.{index}", views) for index, member in enumerate(value)]
    memory = _memory(value, name)
    views.append((name, memory))
    return "view", (len(views) - 1, memory.first - memory.start)


def _memory(value: Any, name: str) -> _Memory:
    if hasattr(value, "data_ptr"):
        if value.device.type != "cpu":
            raise TypeError(f"argument {name} is on {value.device}, not on the CPU")
        size = value.element_size()
        return _strided(value.data_ptr(), value.shape, [size * step for step in value.stride()], size, True)
    if hasattr(value, "__array_interface__"):
        if value.dtype.hasobject or not value.dtype.isnative:
            raise TypeError(f"argument {name} has the type {value.dtype}, which a GPU cannot read")
        address, is_read_only = value.__array_interface__["data"]
        return _strided(address, value.shape, value.strides, value.itemsize, not is_read_only)
    try:
        size = memoryview(value).nbytes
        address = ctypes.addressof((ctypes.c_char * size).from_buffer(value))
    except TypeError:
        raise TypeError(f"argument {name} is a {type(value).__name__}: no number, bytes, array or tensor") from None
    return _Memory(address, address + size, address, True)


def _strided(first: int, shape: Sequence[int], strides: Sequence[int], size: int, is_writable: bool) -> _Memory:
    if 0 in shape:
        return _Memory(first, first, first, is_writable)
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    below, above = sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
    return _Memory(first + below, first + above + size, first, is_writable)


def _write_back(start: int, data: bytes, views: list[tuple[str, _Memory]]) -> None:
    """Copies a buffer into each array that it stands for."""
    inside = [(name, memory) for name, memory in views if start <= memory.start < start + len(data)]
    for name, memory in sorted(inside, key=lambda view: not view[1].is_writable):
        new = data[memory.start - start : memory.end - start]
        old = (ctypes.c_char * len(new)).from_address(memory.start)
        if memory.is_writable:
            old.raw = new
        elif old.raw != new:
            raise Error(f"the kernel writes to argument {name}, which is read-only")
