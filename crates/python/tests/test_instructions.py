import array
import re
from collections.abc import Sequence

import pytest

import wavelens

# From `llvm-mc -triple amdgcn -mcpu gfx1030 -show-encoding`.
TEXT = ["s_load_dwordx2 s[0:1], s[4:5], 0x10", "v_add_co_ci_u32_e32 v1, vcc_lo, v2, v3, vcc_lo", "s_branch 65532"]
CODE = bytes.fromhex("020004f4100000fa 02070250 fcff82bf")


def test_an_instruction_has_its_parts():
    load, add, branch = wavelens.disassemble(CODE, "gfx1030", address=0x100)
    assert [load.text, str(add), branch.text] == TEXT
    assert (load.address, load.words, load.size, bytes(load)) == (0x100, (0xF4040002, 0xFA000010), 8, CODE[:8])
    assert (load.mnemonic, load.operands) == ("s_load_dwordx2", ("s[0:1]", "s[4:5]", "0x10"))
    assert (load.reads, load.writes, load.status, load.notes) == (("s[4:5]",), ("s[0:1]",), "legal", ())
    assert (set(add.reads), set(add.writes)) == ({"v2", "v3", "vcc_lo", "exec_lo"}, {"v1", "vcc_lo"})
    assert (load.branch_target, branch.branch_target) == (None, 0x100)
    assert repr(branch) == "<Instruction 0x10c: s_branch 65532>"


def test_the_wave_size_and_the_target_decide_the_text():
    assert wavelens.disassemble(CODE, "NAVI21", wave=64)[1].text == "v_add_co_ci_u32_e32 v1, vcc, v2, v3, vcc"
    assert wavelens.disassemble(CODE, "gfx1030")[1].text == TEXT[1]
    texts = [wavelens.disassemble("bf810000", target)[0].text for target in ("gfx900", "gfx1100")]
    assert texts == ["s_endpgm", "s_setkill 0"]


def test_words_that_are_no_instruction_say_so():
    unknown = wavelens.disassemble(b"\xff" * 4, "gfx1100")[0]
    assert (unknown.status, unknown.mnemonic, unknown.text) == ("unknown", None, ".long 0xffffffff")
    assert unknown.notes
    assert wavelens.disassemble(CODE[:4], "gfx1030")[0].status != "legal"
    with pytest.raises(wavelens.Error, match="this has 5 bytes"):
        wavelens.disassemble(CODE[:5], "gfx1030")


def test_instructions_are_a_sequence():
    found = wavelens.disassemble(CODE, "gfx1030")
    assert isinstance(found, Sequence)
    assert (len(found), found[-1].text, found.index(found[1]), found.count(found[1])) == (3, TEXT[2], 1, 1)
    assert found[::-1] == list(reversed(found)) == list(found)[::-1]
    assert len({*found, *found}) == 3
    assert TEXT[0] in repr(found)
    for index in (3, -4):
        with pytest.raises(IndexError):
            found[index]
    assert not wavelens.disassemble(b"", "gfx1030")


def test_any_buffer_is_code():
    for data in (bytearray(CODE), memoryview(CODE), array.array("I", CODE), "f4040002 fa000010 50020702 bf82fffc"):
        assert [found.text for found in wavelens.disassemble(data, "gfx1030")] == TEXT
    with pytest.raises(TypeError, match="not int"):
        wavelens.disassemble(4, "gfx1030")  # type: ignore[arg-type]


def test_the_text_of_a_file_is_that_of_llvm(samples):
    listed = re.findall(r"^\t(\w+).*// ([0-9A-F]+): ([0-9A-F ]+)", (samples / "relocatable.objdump").read_text(), re.M)
    expected = {(name, int(address, 16), words.strip()) for name, address, words in listed}
    found = wavelens.open(samples / "relocatable.o").instructions
    ours = {(it.text.split()[0], it.address, " ".join(f"{word:08X}" for word in it.words)) for it in found}
    assert len(ours) > 10
    assert ours <= expected
    assert {name for name, *_ in expected - ours} <= {"s_nop", "s_code_end"}


def test_assemble_gives_each_format(tmp_path):
    source = "\n".join(TEXT)
    (tmp_path / "k.s").write_text(source)
    assert wavelens.assemble(source, "gfx1030", format="raw") == CODE
    assert wavelens.assemble(tmp_path / "k.s", "gfx1030", format="raw") == CODE
    relocatable, loadable = wavelens.assemble(source, "gfx1030", format="object"), wavelens.assemble(source, "gfx1030")
    assert [(file[:4], file[16]) for file in (relocatable, loadable)] == [(b"\x7fELF", 1), (b"\x7fELF", 3)]
    assert [found.text for found in wavelens.disassemble(loadable, "gfx1030")] == TEXT


def test_assemble_takes_folders_and_symbols(tmp_path):
    (tmp_path / "body.s").write_text("s_nop COUNT\n")
    code = wavelens.assemble('.include "body.s"', "gfx900", format="raw", include=[tmp_path], define={"COUNT": 3})
    assert code == bytes.fromhex("030080bf")
