import pytest

import wavelens


def test_an_address_leads_to_its_line(saxpy):
    uri = f"{saxpy.as_uri()}#offset=0&size={saxpy.stat().st_size}"
    assert wavelens.open(uri).objects[0].uri == uri
    [site] = wavelens.open(uri).at(0x7F0000001904, base=0x7F0000000000)
    assert (site.address, site.text) == (0x1900, "s_load_b32 s2, s[0:1], 0x18")
    assert site.frames[-1].function == site.function.name
    assert site.frames[-1].file.endswith("saxpy.hip")
    with pytest.raises(wavelens.Error, match="no function has code"):
        wavelens.open(saxpy).at(4)


def test_a_launch_decides_occupancy(saxpy):
    # Two work-groups of eight waves fit into 128 KiB, and four SIMDs share them.
    resources = wavelens.open(saxpy, lds=65536, block=256).kernel("saxpy").resources
    assert (resources.occupancy, resources.lds, resources.launch_lds) == (4, 0, 65536)


def test_arguments_loops_and_calls(saxpy):
    file = wavelens.open(saxpy)
    assert [(it.position, it.offset) for it in file.kernel("saxpy").arguments[:4]] == [(0, 0), (1, 8), (2, 16), (3, 24)]
    [polynomial] = file.kernel("apply").callees
    [loop] = polynomial.loops
    assert (loop.address, loop.mix["valu"], loop.valu_cycles) == (0x19A0, 1, 1)
    listing = polynomial.listing(annotate=True, loop=1)
    assert "v_fma_f32" in listing and "s_setpc_b64" not in listing


def test_explain():
    assert "d = b - a" in wavelens.explain("v_subrev_f32", "gfx900")
