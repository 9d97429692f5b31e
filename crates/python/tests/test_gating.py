import pytest

import wavelens

OLD = "ds_read_b32 v1, v0\nds_read_b32 v2, v0\nv_not_b32 v1, v1\nv_not_b32 v2, v2\ns_endpgm\n"
NEW = "ds_read_b32 v3, v0\nv_mov_b32 v4, v3\n" + OLD


def test_a_baseline_leaves_only_new_findings(tmp_path):
    known = tmp_path / "known.jsonl"
    assert wavelens.save_baseline(OLD, known, "gfx942") == 2
    assert wavelens.check("s_nop 0\n" + OLD, "gfx942", baseline=known) == []
    assert [finding.line for finding in wavelens.check(NEW, "gfx942", baseline=known)] == [2]
    known.write_text("something else")
    with pytest.raises(wavelens.Error, match="no baseline"):
        wavelens.check(OLD, "gfx942", baseline=known)


def test_levels_merged_faults_and_a_summary():
    (finding,) = wavelens.check(OLD, "gfx942", warn=["missing-wait"])
    assert (finding.severity, finding.distance, [other.line for other in finding.merged]) == ("warning", 2, [4])
    assert wavelens.check(OLD, "gfx942", warn=["missing-wait"], min_severity="error") == []
    groups = wavelens.check(NEW, "gfx942", summary=True)
    assert [(group.pattern, group.count, group.example.line) for group in groups] == [
        ("ds_read_b32, then v_mov_b32", 1, 2),
        ("ds_read_b32, then v_not_b32", 1, 5),
    ]
