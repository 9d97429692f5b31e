"""A binary to time commands on, and the other forms of it that some commands need. Each is made when first needed."""

import json
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from random import Random

from timing import output

EM_AMDGPU = (224).to_bytes(2, "little")
SHARE_BYTES = 12_000_000
"""How much code LLVM lists of a larger input."""
OBJECT_BYTES = 2_000_000
"""The most code of the one object that becomes source, where the input has such an object."""


@dataclass(frozen=True)
class CodeObject:
    path: Path
    processor: str
    code_bytes: int


@dataclass
class Subject:
    path: Path
    """A file, or a folder of code objects."""
    wavelens: Path
    scratch: Path

    @cached_property
    def header(self) -> bytes:
        if self.path.is_dir():
            return b""
        with self.path.open("rb") as file:
            return file.read(20)

    @property
    def is_code_object(self) -> bool:
        return self.header[18:] == EM_AMDGPU

    @cached_property
    def objects(self) -> list[CodeObject]:
        """The code objects that have kernels, each as a file of its own, since LLVM reads no other."""
        folder = self.path
        if not folder.is_dir():
            folder = self.scratch / "objects"
            output(self.wavelens, "extract", self.path, "-o", folder)
        sizes: Counter[tuple[str, str]] = Counter()
        for kernel in map(json.loads, output(self.wavelens, "ls --format json", folder).splitlines()):
            sizes[kernel["file"], kernel["target"].split(":")[0]] += kernel["size"]
        return [CodeObject(Path(file), processor, size) for (file, processor), size in sorted(sizes.items())]

    @cached_property
    def code_bytes(self) -> int:
        return sum(one.code_bytes for one in self.objects)

    @cached_property
    def share(self) -> dict[str, list[CodeObject]]:
        """The objects of each processor: all of a small input, and a seeded sample of a large one."""
        share: dict[str, list[CodeObject]] = {one.processor: [] for one in self.objects}
        room = dict.fromkeys(share, SHARE_BYTES // len(share) if self.code_bytes > SHARE_BYTES else SHARE_BYTES)
        for one in Random(1).sample(self.objects, len(self.objects)):
            if one.code_bytes <= room[one.processor] or not share[one.processor]:
                room[one.processor] -= one.code_bytes
                share[one.processor].append(one)
        return share

    @cached_property
    def chosen(self) -> CodeObject:
        """The object for the commands that take only one."""
        fitting = [one for one in self.objects if one.code_bytes <= OBJECT_BYTES]
        return max(fitting or self.objects, key=lambda one: one.code_bytes)

    @cached_property
    def kernel(self) -> str:
        """The largest kernel of the chosen object."""
        kernels = map(json.loads, output(self.wavelens, "ls --format json", self.chosen.path).splitlines())
        return str(max(kernels, key=lambda kernel: kernel["size"])["name"])

    @cached_property
    def source(self) -> Path:
        return self.write("source.s", output(self.wavelens, "dis --format source --llvm", self.chosen.path))

    @cached_property
    def raw(self) -> Path:
        output("llvm-objcopy-22 -O binary --only-section=.text", self.chosen.path, self.scratch / "code.bin")
        return self.scratch / "code.bin"

    @cached_property
    def hex(self) -> Path:
        return self.write("code.hex", self.raw.read_bytes().hex(" ", 4))

    @cached_property
    def edit(self) -> Path:
        """The chosen object's source without every tenth wait, from the first."""
        source, waits = output(self.wavelens, "dis --format source", self.chosen.path), count()
        edited = re.sub(r"(?m)^\ts_wait(cnt|_\w+cnt) .*\n", lambda wait: wait[0] if next(waits) % 10 else "", source)
        return self.write("edit.s", edited)

    @property
    def host(self) -> Path:
        """The file that holds the chosen object."""
        return self.chosen.path if self.path.is_dir() else self.path

    @cached_property
    def edited_object(self) -> Path:
        output(self.wavelens, "patch", self.chosen.path, self.edit, "-o", self.scratch / "edited.co")
        return self.scratch / "edited.co"

    @cached_property
    def edited(self) -> Path:
        """The whole input with that edit."""
        copy = self.scratch / "edited"
        if self.path.is_dir():
            shutil.copytree(self.path, copy)
            shutil.copy(self.edited_object, copy / self.host.relative_to(self.path))
        else:
            output(self.wavelens, "patch", self.path, self.edit, "-o", copy)
        return copy

    @cached_property
    def baseline(self) -> Path:
        output(self.wavelens, "check", self.path, "--save-baseline", self.scratch / "known.jsonl")
        return self.scratch / "known.jsonl"

    @cached_property
    def link(self) -> Path:
        """The input under a name in the scratch folder, for a command that writes beside its input."""
        (self.scratch / "link").symlink_to(self.path.resolve())
        return self.scratch / "link"

    def write(self, name: str, text: str) -> Path:
        (self.scratch / name).write_text(text)
        return self.scratch / name
