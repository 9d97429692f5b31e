"""Exceptions and warnings. They can be pickled, so they come back whole from a pool of processes."""

from ._records import Diagnostic, Finding


class Error(ValueError):
    """The input is damaged, unsupported or past a limit, or what was asked for makes no sense.

    A file that cannot be read raises `OSError` instead.
    """

    __module__ = "wavelens"

    def __init__(self, message: str, file: str | None = None, offset: int | None = None) -> None:
        super().__init__(message)
        self.file = file
        self.offset = offset


class AssemblyError(Error):
    """Source has errors. `diagnostics` has them all, with its warnings."""

    __module__ = "wavelens"
    _SHOWN = 10

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        errors = [found for found in diagnostics if found.severity == "error"]
        lines = [str(error) for error in errors[: self._SHOWN]]
        if len(errors) > self._SHOWN:
            lines.append(f"and {len(errors) - self._SHOWN} more errors")
        super().__init__("\n".join(lines).removeprefix("error: "), errors[0].file if errors else None)
        self.diagnostics = diagnostics

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.diagnostics,)


class KernelError(Error):
    """A kernel has a fault that showed while it ran. `findings` has all that the run found."""

    __module__ = "wavelens"

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__("".join(map(str, findings)).rstrip())
        self.findings = findings

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.findings,)


class AssemblyWarning(UserWarning):
    """Something in source or in a patch may be wrong."""

    __module__ = "wavelens"

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic
