from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Any, Literal, SupportsIndex, TypeAlias, final, overload

from typing_extensions import Buffer, disjoint_base

from ._errors import Error
from ._records import Argument, Finding, Fixed, Group, Line, Loop, Resources, Site

_Path: TypeAlias = str | PathLike[str]
_File: TypeAlias = _Path | Buffer
_Rules: TypeAlias = list[str] | tuple[str, ...]

__all__ = [
    "Change",
    "Code",
    "CodeObject",
    "Diff",
    "File",
    "Function",
    "Instruction",
    "Instructions",
    "__version__",
    "assemble",
    "check",
    "diff",
    "disassemble",
    "explain",
    "fix",
    "open",
    "patch",
    "run",
    "save_baseline",
]
__version__: str

def open(
    file: _File,
    target: str | None = None,
    *,
    wave: int | None = None,
    partial: bool = False,
    lds: int | None = None,
    block: int | None = None,
) -> File: ...
def explain(question: str, target: str | None = None, *, wave: int | None = None) -> str: ...
def disassemble(data: Buffer | str, target: str, *, wave: int | None = None, address: int = 0) -> Instructions: ...
def assemble(
    text: _File,
    target: str | None = None,
    *,
    format: Literal["hsaco", "object", "raw"] = "hsaco",
    wave: int | None = None,
    include: Sequence[_Path] | None = None,
    define: dict[str, int] | None = None,
) -> bytes: ...
def run(
    code: _File | Code | Function,
    choice: tuple[str | None, int | None, str | None, int | None, str | None],
    sizes: tuple[list[int], list[int], int, list[tuple[int, int]], int | None, int | None],
    arguments: list[tuple[str, Any]],
    views: list[tuple[str, int, int]],
    checks: tuple[bool, list[str]],
) -> tuple[list[Finding], list[tuple[int, bytes]]]: ...
@overload
def check(
    code: _File | Code | Function,
    target: str | None = None,
    *,
    wave: int | None = None,
    kernel: str | None = None,
    allow: _Rules | None = None,
    warn: _Rules | None = None,
    deny: _Rules | None = None,
    unneeded: bool = False,
    min_severity: Literal["note", "warning", "error"] | None = None,
    baseline: _Path | None = None,
    summary: Literal[False] = False,
    include: Sequence[_Path] | None = None,
    define: dict[str, int] | None = None,
) -> list[Finding]: ...
@overload
def check(
    code: _File | Code | Function,
    target: str | None = None,
    *,
    wave: int | None = None,
    kernel: str | None = None,
    allow: _Rules | None = None,
    warn: _Rules | None = None,
    deny: _Rules | None = None,
    unneeded: bool = False,
    min_severity: Literal["note", "warning", "error"] | None = None,
    baseline: _Path | None = None,
    summary: Literal[True],
    include: Sequence[_Path] | None = None,
    define: dict[str, int] | None = None,
) -> list[Group]: ...
def save_baseline(
    code: _File | Code | Function,
    path: _Path,
    target: str | None = None,
    *,
    wave: int | None = None,
    kernel: str | None = None,
    allow: _Rules | None = None,
    warn: _Rules | None = None,
    deny: _Rules | None = None,
    unneeded: bool = False,
    min_severity: Literal["note", "warning", "error"] | None = None,
    include: Sequence[_Path] | None = None,
    define: dict[str, int] | None = None,
) -> int: ...
@overload
def fix(
    code: PathLike[str] | Buffer,
    target: str | None = None,
    *,
    wave: int | None = None,
    kernel: str | None = None,
    allow: _Rules | None = None,
    warn: _Rules | None = None,
    deny: _Rules | None = None,
    include: Sequence[_Path] | None = None,
    define: dict[str, int] | None = None,
) -> Fixed[bytes]: ...
@overload
def fix(
    code: str,
    target: str | None = None,
    *,
    wave: int | None = None,
    kernel: str | None = None,
    allow: _Rules | None = None,
    warn: _Rules | None = None,
    deny: _Rules | None = None,
    include: Sequence[_Path] | None = None,
    define: dict[str, int] | None = None,
) -> Fixed[Any]: ...
def patch(
    original: _File,
    source: _File,
    *,
    include: Sequence[_Path] | None = None,
    define: dict[str, int] | None = None,
) -> bytes: ...
def diff(
    old: _File | Code,
    new: _File | Code,
    target: str | None = None,
    *,
    wave: int | None = None,
    kernel: str | None = None,
    ignore_registers: bool = False,
    stray_bits: bool = False,
    new_target: str | None = None,
) -> Diff: ...

@disjoint_base
class Code:
    @property
    def targets(self) -> list[str]: ...
    @property
    def functions(self) -> list[Function]: ...
    @property
    def kernels(self) -> list[Function]: ...
    @property
    def instructions(self) -> Instructions: ...
    def find(self, name: str) -> list[Function]: ...
    def kernel(self, name: str) -> Function: ...
    def at(self, address: int, base: int | None = None) -> list[Site]: ...
    def listing(self) -> str: ...
    def save_listing(self, path: _Path) -> None: ...
    def source(self) -> str: ...
    def _repr_html_(self) -> str: ...

@final
class File(Code):
    @property
    def name(self) -> str: ...
    @property
    def objects(self) -> list[CodeObject]: ...
    @property
    def errors(self) -> list[Error | OSError]: ...

@final
class CodeObject(Code):
    @property
    def origin(self) -> str: ...
    @property
    def target(self) -> str: ...
    @property
    def uri(self) -> str | None: ...
    @property
    def data(self) -> bytes: ...
    @property
    def metadata(self) -> dict[str, Any] | None: ...

@final
class Function:
    @property
    def name(self) -> str: ...
    @property
    def demangled(self) -> str: ...
    @property
    def kind(self) -> Literal["kernel", "shader", "function", "code"]: ...
    @property
    def target(self) -> str: ...
    @property
    def wave(self) -> int: ...
    @property
    def address(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def code(self) -> bytes: ...
    @property
    def code_object(self) -> CodeObject: ...
    @property
    def resources(self) -> Resources: ...
    @property
    def metadata(self) -> dict[str, Any] | None: ...
    @property
    def descriptor(self) -> dict[str, int] | None: ...
    @property
    def instructions(self) -> Instructions: ...
    @property
    def arguments(self) -> list[Argument]: ...
    @property
    def loops(self) -> list[Loop]: ...
    @property
    def callees(self) -> list[Function]: ...
    def listing(self, *, annotate: bool = False, lines: bool = False, loop: int | None = None) -> str: ...
    def source(self) -> str: ...
    def _repr_html_(self) -> str: ...

@final
class Instruction:
    @property
    def address(self) -> int: ...
    @property
    def words(self) -> tuple[int, ...]: ...
    @property
    def size(self) -> int: ...
    @property
    def text(self) -> str: ...
    @property
    def mnemonic(self) -> str | None: ...
    @property
    def operands(self) -> tuple[str, ...]: ...
    @property
    def reads(self) -> tuple[str, ...]: ...
    @property
    def writes(self) -> tuple[str, ...]: ...
    @property
    def status(self) -> Literal["legal", "stray", "illegal", "unknown"]: ...
    @property
    def notes(self) -> tuple[str, ...]: ...
    @property
    def branch_target(self) -> int | None: ...
    def __bytes__(self) -> bytes: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Instructions(Sequence[Instruction]):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Instruction]: ...
    @overload
    def __getitem__(self, index: SupportsIndex, /) -> Instruction: ...
    @overload
    def __getitem__(self, index: slice, /) -> list[Instruction]: ...
    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int: ...
    def count(self, value: Any) -> int: ...
    def _repr_html_(self) -> str: ...

@final
class Diff:
    @property
    def changes(self) -> list[Change]: ...
    @property
    def unchanged(self) -> int: ...
    @property
    def data(self) -> list[tuple[Literal["added", "removed", "changed"], str]]: ...
    def __bool__(self) -> bool: ...
    def _repr_html_(self) -> str: ...

@final
class Change:
    @property
    def kind(self) -> Literal["added", "removed", "changed"]: ...
    @property
    def name(self) -> str: ...
    @property
    def old(self) -> Function | None: ...
    @property
    def new(self) -> Function | None: ...
    @property
    def lines(self) -> list[Line]: ...
    @property
    def descriptor(self) -> dict[str, tuple[int, int]]: ...
    @property
    def metadata(self) -> dict[str, tuple[Any, Any]]: ...
