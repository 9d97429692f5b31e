import pickle

import pytest

import wavelens


@pytest.mark.parametrize("call", [wavelens.assemble, wavelens.check, wavelens.fix])
def test_errors_in_source_come_with_their_places(call):
    with pytest.raises(wavelens.AssemblyError, match="v_ad_f32") as caught:
        call("s_nop 0\n  v_ad_f32 v0, v1, v2\ns_mov_b32 s0\n", "gfx900")
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        first, second = error.diagnostics
        assert (first.line, first.column, second.line, str(error)) == (2, 3, 3, str(caught.value))
        assert "v_add_f32" in str(first)


def test_a_patch_with_errors_gives_nothing(saxpy):
    source = wavelens.open(saxpy).source().replace("s_endpgm", "s_stop", 1)
    with pytest.raises(wavelens.AssemblyError) as caught:
        wavelens.patch(saxpy, source)
    assert caught.value.diagnostics[0].line == source.split("s_stop")[0].count("\n") + 1


def test_warnings_go_to_the_warnings_module():
    with pytest.warns(wavelens.AssemblyWarning, match="take care") as caught:
        wavelens.assemble('.warning "take care"\ns_endpgm', "gfx900")
    assert caught[0].filename == __file__


def test_bad_input_names_its_cause(saxpy, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.so"):
        wavelens.open(tmp_path / "absent.so")
    for call, cause in [
        (lambda: wavelens.open(b"\x00\x01\x02\x03"), "not a code object"),
        (lambda: wavelens.open(saxpy, "gfx942"), "holds no code for gfx942, only code for gfx1100"),
        (lambda: wavelens.disassemble(b"", "gfx1"), "gfx1"),
        (lambda: wavelens.disassemble(b"", "gfx1100", wave=16), "32 or 64"),
        (lambda: wavelens.assemble("", "gfx900", format="elf"), "not `elf`"),  # type: ignore[arg-type]
        (lambda: wavelens.check(wavelens.open(saxpy), "gfx942"), "give them to `open`"),
        (lambda: wavelens.fix(saxpy.parent), "a folder cannot be patched"),
    ]:
        with pytest.raises(wavelens.Error, match=cause):
            call()


def test_a_listing_never_replaces_its_code(saxpy, tmp_path, monkeypatch):
    code = tmp_path / "k.co"
    code.write_bytes(saxpy.read_bytes())
    code.chmod(0o600)
    (tmp_path / "link").symlink_to(code)
    monkeypatch.chdir(tmp_path)
    opened = [wavelens.open("k.co"), wavelens.open("."), wavelens.open("link").objects[0]]
    monkeypatch.chdir("/")
    for file in opened:
        with pytest.raises(FileExistsError, match="would replace the input"):
            file.save_listing(tmp_path / "link")
    assert code.read_bytes() == saxpy.read_bytes()
    opened[0].save_listing(tmp_path / "listing")
    assert (tmp_path / "listing").stat().st_mode & 0o077 == 0
