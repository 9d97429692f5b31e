"""Plain results, which the native module fills in."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

from . import _notebook

if TYPE_CHECKING:
    from ._wavelens import Function

Content = TypeVar("Content", str, bytes, covariant=True)


@dataclass(frozen=True, repr=False)
class Diagnostic:
    """An error, a warning or a note. It prints as the command prints it, with the lines that it points at."""

    severity: Literal["error", "warning", "note"]
    rule: str
    message: str
    help: str | None
    file: str | None
    line: int | None
    """Counted from 1, as `column` is."""
    column: int | None
    rendered: str

    def _place(self) -> str:
        return "" if self.line is None else f" at line {self.line}"

    def __str__(self) -> str:
        return self.rendered.rstrip()

    def __repr__(self) -> str:
        return f"<{self.severity} {self.rule}{self._place()}: {self.message}>"

    def _repr_html_(self) -> str:
        return _notebook.plain(str(self))


@dataclass(frozen=True)
class Related:
    """Another instruction that a finding mentions."""

    message: str
    line: int | None
    address: int | None
    text: str


@dataclass(frozen=True)
class Edit:
    """One step of a repair."""

    action: Literal["insert-before", "insert-after", "replace"]
    instructions: list[str]
    line: int | None
    address: int | None


@dataclass(frozen=True, repr=False)
class Finding(Diagnostic):
    """What `check` has found. In source it has a `line`, and in a binary an `address`."""

    address: int | None
    text: str
    """The instruction that it is about."""
    function: str | None
    target: str | None
    origin: str
    """The file, and the code object within it."""
    registers: str | None
    related: list[Related]
    repair: list[Edit]
    """Empty if no edit can repair it."""
    distance: int | None
    """How many instructions after the first of its pair it comes, if a wait is missing between them."""
    merged: list[Related]
    """The further faults that its repair mends. The `message` of each is its rule."""
    fingerprint: str | None
    """What tells it from the other findings of its file, and stays the same when code moves."""

    def _place(self) -> str:
        return super()._place() if self.address is None else f" at {self.address:#x}"


@dataclass(frozen=True)
class Group:
    """The findings that have one severity, rule and pattern of instructions."""

    severity: Literal["error", "warning", "note"]
    rule: str
    pattern: str
    """Such as `ds_read_b32, then v_add_f32`."""
    count: int
    files: int
    example: Finding


@dataclass(frozen=True, repr=False)
class Fixed(Generic[Content]):
    """What `fix` has made."""

    code: Content
    """The repaired copy: a `str` if text was given, and otherwise the bytes of the file."""
    edits: int
    """How many instructions were added or changed."""
    findings: list[Finding]
    """What `check` still finds."""

    def __repr__(self) -> str:
        return f"<Fixed: edits={self.edits}, findings={self.findings}>"


@dataclass(frozen=True)
class Resources:
    """What a kernel takes of the GPU. A figure is `None` where the file does not say."""

    vgprs: int | None
    """Without the AGPRs."""
    agprs: int | None
    sgprs: int | None
    lds: int | None
    """Bytes for each work-group, without what a dispatch adds."""
    scratch: int | None
    """Bytes for each lane."""
    vgpr_spills: int | None
    sgpr_spills: int | None
    workgroup_size: int | None
    """The most lanes in a work-group."""
    occupancy: int | None
    """Waves for each SIMD."""
    occupancy_is_ceiling: bool = False
    """Whether a launch adds LDS of a size that is not known, so that fewer waves may fit."""
    launch_lds: int | None = None
    """The bytes of LDS that a launch adds, as `open` was told or as Triton's cache says."""
    launch_block: int | None = None
    """The lanes in a work-group of that launch."""


@dataclass(frozen=True)
class Argument:
    """An argument of a kernel."""

    position: int | None
    """Counted from 0; `None` for one that the runtime fills in."""
    name: str | None
    type_name: str | None
    kind: str
    """Such as `global_buffer`, `by_value` or `hidden_block_count_x`."""
    offset: int
    size: int


@dataclass(frozen=True)
class Loop:
    """A loop, with the loops inside it. Each instruction counts once."""

    number: int
    address: int
    depth: int
    parent: int | None
    """The number of the loop around it."""
    mix: dict[str, int]
    spills: int
    reloads: int
    sgpr_spills: int
    sgpr_reloads: int
    matrix_cycles: int | None
    """The least for one wave; `None` where the rate is not published."""
    valu_cycles: int


@dataclass(frozen=True)
class Frame:
    """A place in one function of the source."""

    function: str
    file: str
    line: int
    column: int
    text: str | None
    """The line, if the file is on this machine."""


@dataclass(frozen=True)
class Site:
    """The instruction at an address."""

    function: "Function"
    address: int
    text: str
    frames: list[Frame]
    """Its source line, then each call that was inlined, outwards. Empty without DWARF."""


@dataclass(frozen=True)
class Line:
    """An instruction or a label of a changed function, with its address in each build that has it."""

    kind: Literal["same", "removed", "added"]
    text: str
    old: int | None
    new: int | None
