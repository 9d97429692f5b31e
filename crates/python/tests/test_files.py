import json
import shutil
import zipfile
from dataclasses import asdict

import pytest

import wavelens


def test_a_kernel_has_what_its_source_says(saxpy):
    file = wavelens.open(saxpy)
    kernel = file.kernel("saxpy")
    assert (kernel.name, kernel.kind, kernel.target, kernel.wave) == ("_Z5saxpyfPKfPfj", "kernel", "gfx1100", 32)
    assert kernel.demangled == "saxpy(float, float const*, float*, unsigned int)"
    assert kernel.metadata
    assert kernel.descriptor
    assert [argument[".size"] for argument in kernel.metadata[".args"][:4]] == [4, 8, 8, 4]
    assert kernel.resources.vgprs == kernel.metadata[".vgpr_count"]
    assert kernel.descriptor[".amdhsa_wavefront_size32"] == 1
    assert b"".join(map(bytes, kernel.instructions)) == kernel.code
    assert kernel.metadata in (kernel.code_object.metadata or {})["amdhsa.kernels"]
    assert kernel.code_object.data == saxpy.read_bytes()
    assert sorted(function.kind for function in file.functions) == ["function", "kernel", "kernel"]
    assert (file.kernel("polynomial").metadata, file.kernel("polynomial").descriptor) == (None, None)
    assert repr(file) == f"<File {saxpy}: 2 kernels for gfx1100>"


def test_the_module_and_the_command_agree(samples, command, tmp_path):
    path = samples / "library.so"
    file = wavelens.open(str(path))
    rows = [json.loads(line) for line in command("ls", path, "--format", "json").splitlines()]
    for kernel, row in zip(file.kernels, rows, strict=True):
        figures = {"name": kernel.name, "size": kernel.size, "object": kernel.code_object.origin}
        assert (figures | asdict(kernel.resources)).items() <= row.items()
    file.save_listing(tmp_path / "listing")
    assert file.listing() == (tmp_path / "listing").read_text("utf-8") == command("dis", path)
    assert file.source() == command("dis", path, "--format", "source")


def test_a_long_listing_is_whole(tmp_path):
    (path := tmp_path / "größe.bin").write_bytes(bytes.fromhex("000080bf") * 100_000)
    file = wavelens.open(path, "gfx900")
    file.save_listing(tmp_path / "listing")
    listing = file.listing()
    assert (listing.count("s_nop 0"), len(listing) > 6e6) == (100_000, True)
    assert listing.encode() == (tmp_path / "listing").read_bytes()


def test_a_name_must_choose_one_kernel(samples):
    file = wavelens.open((samples / "library.so").read_bytes())
    name, target = file.kernels[0].name, file.targets[0]
    assert len(file.find(name)) == len(file.targets) > 1
    assert file.find("absent") == []
    with pytest.raises(KeyError, match=f"functions fit .*{target[:6]}"):
        file.kernel(name)
    with pytest.raises(KeyError, match="absent"):
        file.kernel("absent")
    assert wavelens.open(samples / "library.so", target).kernel(name).target == target


def test_wheels_and_folders_are_searched(saxpy, tmp_path):
    with zipfile.ZipFile(tmp_path / "k.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("pkg/__init__.py", "")
        with wheel.open("pkg/k.hsaco", "w", force_zip64=True) as member:
            member.write(saxpy.read_bytes())
    (tmp_path / "cache").mkdir()
    copy = shutil.copy(saxpy, tmp_path / "cache")
    origins = [found.origin for found in wavelens.open(tmp_path).objects]
    assert origins == [str(copy), f"{tmp_path / 'k.whl'}(pkg/k.hsaco)"]
    assert not wavelens.diff(tmp_path / "cache", tmp_path / "k.whl")


def test_a_damaged_file_is_read_only_on_request(saxpy, tmp_path):
    shutil.copy(saxpy, tmp_path)
    (tmp_path / "cut.hsaco").write_bytes(saxpy.read_bytes()[:30])
    with pytest.raises(wavelens.Error) as caught:
        wavelens.open(tmp_path)
    assert caught.value.file == str(tmp_path / "cut.hsaco")
    file = wavelens.open(tmp_path, partial=True)
    assert (len(file.kernels), str(file.errors[0])) == (2, str(caught.value))


def test_a_notebook_shows_names_as_text():
    name = '"<script>&"'
    source = f""".globl {name}\n.type {name},@function\n.p2align 8\n{name}:\ns_endpgm\n.rodata\n.p2align 6
        .amdhsa_kernel {name}\n.amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel"""
    file = wavelens.open(wavelens.assemble(source, "gfx900"))
    for html in (file._repr_html_(), file.kernels[0]._repr_html_()):
        assert "&lt;script&gt;&amp;" in html
        assert "<script>" not in html
    assert ">s_endpgm</span>" in file.kernels[0]._repr_html_()


def test_a_notebook_is_not_flooded():
    html = wavelens.disassemble("bf800000 " * 5000, "gfx900")._repr_html_()
    assert html.count("s_nop") == 2000
    assert "only the first 2000 lines" in html


def test_an_open_file_outlives_what_happens_to_it(saxpy, tmp_path):
    path = tmp_path / "large.hsaco"
    shutil.copy(saxpy, path)
    with path.open("ab") as large:
        large.write(bytes(1 << 20))
    for opened in (path, tmp_path):
        whole = path.read_bytes()
        file = wavelens.open(opened)
        path.write_bytes(b"")
        assert file.kernel("saxpy").code == wavelens.open(saxpy).kernel("saxpy").code
        path.write_bytes(whole)
