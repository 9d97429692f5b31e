import pytest

import wavelens

FAULTY = "global_load_dword v1, v[2:3], off\nv_add_f32 v4, v1, v1\ns_endpgm\n"
WAIT = "s_waitcnt vmcnt(0)"


@pytest.fixture
def without_a_wait(saxpy):
    return wavelens.patch(saxpy, wavelens.open(saxpy).kernel("saxpy").source().replace(WAIT, ""))


def test_a_finding_in_source_has_its_line():
    (found,) = wavelens.check(FAULTY, "gfx942")
    assert (found.severity, found.rule, found.line, found.column, found.address) == (
        "error",
        "missing-wait",
        2,
        1,
        None,
    )
    assert (found.text, found.registers, found.related[0].line) == ("v_add_f32 v4, v1, v1", "v1", 1)
    assert found.repair == [wavelens.Edit("insert-before", [WAIT], 2, None)]
    assert "v_add_f32 v4, v1, v1" in str(found)
    assert repr(found).startswith("<error missing-wait at line 2: ")


def test_a_finding_in_a_binary_has_its_address(saxpy, without_a_wait, command, tmp_path):
    assert wavelens.check(saxpy) == []
    (found,) = wavelens.check(wavelens.assemble(FAULTY, "gfx942", format="raw"), "gfx942")
    assert (found.address, found.line) == (8, None)
    (path := tmp_path / "k.hsaco").write_bytes(without_a_wait)
    file, findings = wavelens.open(path), wavelens.check(path)
    assert "".join(found.rendered for found in findings) == command("check", path, status=1)
    assert wavelens.check(file) == wavelens.check(file.kernel("saxpy")) == findings
    assert wavelens.check(file, kernel="apply") == []


def test_rules_can_be_allowed_and_denied():
    assert wavelens.check(FAULTY, "gfx942", allow=["missing-wait"]) == []
    needless = f"{WAIT}\ns_endpgm\n"
    assert [found.severity for found in wavelens.check(needless, "gfx942", unneeded=True)] == ["note"]
    assert [found.severity for found in wavelens.check(needless, "gfx942", deny=["unneeded-wait"])] == ["error"]
    with pytest.raises(wavelens.Error, match="missing-wait"):
        wavelens.check(FAULTY, "gfx942", allow=["mising-wait"])


def test_fix_repairs_text_and_binaries(saxpy, without_a_wait):
    fixed = wavelens.fix(FAULTY, "gfx942")
    assert [line.strip() for line in fixed.code.splitlines()] == FAULTY.replace("v_add", f"{WAIT}\nv_add").splitlines()
    assert (fixed.edits, fixed.findings) == (1, [])
    assert not wavelens.diff(saxpy, wavelens.fix(without_a_wait).code)
    assert wavelens.fix(saxpy).code == saxpy.read_bytes()


def test_unchanged_source_patches_nothing(samples):
    library = samples / "library.so"
    assert wavelens.patch(library, wavelens.open(library).source()) == library.read_bytes()


def test_diff_shows_the_keys_of_the_metadata(saxpy):
    old = wavelens.open(saxpy)
    source = old.source().replace(".kernarg_segment_align: 8", ".kernarg_segment_align: 16", 1)
    new = wavelens.assemble(source, "gfx1100", format="hsaco")
    assert [change.metadata for change in wavelens.diff(old, new).changes] == [{".kernarg_segment_align": (8, 16)}]


def test_diff_names_what_changed(saxpy, without_a_wait):
    found = wavelens.diff(wavelens.open(saxpy), without_a_wait)
    (change,) = found.changes
    assert change.old
    assert change.new
    assert (change.kind, change.name, change.old.size - change.new.size) == ("changed", "_Z5saxpyfPKfPfj", 4)
    assert [(line.kind, line.text) for line in change.lines if line.kind != "same"] == [("removed", WAIT)]
    assert repr(found) == "<Diff: 1 changed, 0 added, 0 removed, 2 unchanged>"
    assert WAIT in str(found)
    assert WAIT in found._repr_html_()


def test_assembly_is_opened_and_compared_as_what_it_builds(saxpy):
    file = wavelens.open(saxpy)
    source = file.source()
    assert [kernel.name for kernel in wavelens.open(source).kernels] == [kernel.name for kernel in file.kernels]
    assert not wavelens.diff(source, saxpy)
    with pytest.raises(wavelens.AssemblyError):
        wavelens.open("v_bad v0\n", "gfx942")
