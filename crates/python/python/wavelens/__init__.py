"""Read, rebuild, check and run AMD GPU machine code.

>>> import wavelens
>>> code = wavelens.assemble("v_add_f32 v0, v1, v2", "gfx1100", format="raw")
>>> wavelens.disassemble(code, "gfx1100")[0]
<Instruction 0x0: v_add_f32_e32 v0, v1, v2>
"""

from collections.abc import Sequence as _Sequence

from ._errors import AssemblyError, AssemblyWarning, Error, KernelError
from ._records import Argument, Diagnostic, Edit, Finding, Fixed, Frame, Group, Line, Loop, Related, Resources, Site
from ._run import Local, run
from ._wavelens import (
    Change,
    Code,
    CodeObject,
    Diff,
    File,
    Function,
    Instruction,
    Instructions,
    assemble,
    check,
    diff,
    disassemble,
    explain,
    fix,
    patch,
    save_baseline,
)
from ._wavelens import __version__ as __version__
from ._wavelens import open as open

# `open` is left out, so that `import *` does not hide the built-in one.
__all__ = [
    "Argument",
    "AssemblyError",
    "AssemblyWarning",
    "Change",
    "Code",
    "CodeObject",
    "Diagnostic",
    "Diff",
    "Edit",
    "Error",
    "File",
    "Finding",
    "Fixed",
    "Frame",
    "Function",
    "Group",
    "Instruction",
    "Instructions",
    "KernelError",
    "Line",
    "Local",
    "Loop",
    "Related",
    "Resources",
    "Site",
    "assemble",
    "check",
    "diff",
    "disassemble",
    "explain",
    "fix",
    "patch",
    "run",
    "save_baseline",
]

_Sequence.register(Instructions)
