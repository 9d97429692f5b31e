"""How code shows in a notebook and at the prompt. Whatever comes from a user's file is escaped."""

from __future__ import annotations

import re
from dataclasses import asdict
from html import escape
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._wavelens import Code, Instructions

MOST_LINES = 2000
MOST_ROWS = 200
MOST_AT_THE_PROMPT = 20

# Each can be read on a light page and on a dark one.
STYLES = {
    "removed": "color:#e5484d",
    "added": "color:#30a46c",
    "label": "color:#bf8700;font-weight:bold",
    "mnemonic": "color:#3e83d8",
    "fault": "color:#e5484d;font-weight:bold",
    "comment": "opacity:0.6",
}
TOKENS = (
    r"(?P<removed>^- .*)|(?P<added>^\+ .*)|(?P<label>^[^\s;].*:$)|(?P<mnemonic>(?<=\t)[a-z]\w*)"
    r"|(?P<fault>; (?:error|warning): .*)|(?P<comment>;[^;]*)|[^;\t]+|\t"
)


def _box(html: str) -> str:
    return f'<pre style="max-height:40em;overflow:auto;white-space:pre;tab-size:4;line-height:1.35">{html}</pre>'


def _paint(token: re.Match[str]) -> str:
    text = escape(token[0])
    return f'<span style="{STYLES[token.lastgroup]}">{text}</span>' if token.lastgroup else text


def plain(text: str) -> str:
    return _box(escape(text))


def listing(text: str) -> str:
    lines = text.strip("\n").split("\n", MOST_LINES)
    if len(lines) > MOST_LINES:
        lines[-1] = f"; only the first {MOST_LINES} lines are shown"
    return _box("\n".join("".join(map(_paint, re.finditer(TOKENS, line))) for line in lines))


def instructions(sequence: Instructions) -> str:
    lines = []
    for instruction in islice(sequence, MOST_LINES + 1):
        words = " ".join(f"{word:08x}" for word in instruction.words)
        severity = "warning" if instruction.status == "legal" else "error"
        notes = "".join(f" ; {severity}: {note}" for note in instruction.notes if instruction.status != "stray")
        lines.append(f"\t{instruction.text:55} ; {instruction.address:06x}: {words}{notes}")
    return listing("\n".join(lines))


def instructions_text(sequence: Instructions) -> str:
    lines = [f"\n  {found.address:#06x}: {found}" for found in islice(sequence, MOST_AT_THE_PROMPT)]
    more = "\n  …" if len(sequence) > len(lines) else ""
    return f"<Instructions: {len(sequence)}{''.join(lines)}{more}>"


def kernel_table(code: Code) -> str:
    kernels = code.kernels
    if not kernels:
        return instructions(code.instructions)
    rows = [
        {"kernel": kernel.demangled, "target": kernel.target, "wave": kernel.wave, "size": kernel.size}
        | asdict(kernel.resources)
        for kernel in kernels[:MOST_ROWS]
    ]
    head = "".join(f"<th>{name}</th>" for name in rows[0])
    cells = (("" if value is None else escape(str(value)) for value in row.values()) for row in rows)
    body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in cells)
    more = f"<p>Only the first {MOST_ROWS} are shown.</p>" if len(kernels) > MOST_ROWS else ""
    return f"<p>{escape(repr(code)[1:-1])}</p><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"
