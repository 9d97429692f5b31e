//! Occupancy under a launch.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{built, run};
use crate::program::{json_lines, kernel};

/// gfx942 has 64 KiB of LDS for four SIMDs, each with 512 VGPRs for a lane.
fn tiled(code: &str, vgprs: u32, lds: u32) -> TempDir {
    let directives = format!(".amdhsa_accum_offset 4\n.amdhsa_group_segment_fixed_size {lds}");
    built("gfx942", &kernel("k", code, &directives).replace("next_free_vgpr 16", &format!("next_free_vgpr {vgprs}")))
}

fn figures(folder: &TempDir, flags: &str) -> Value {
    let kernel = &json_lines(&run(folder, &format!("ls . --format json{flags}")).ok())[0];
    json!([kernel["occupancy"], kernel["occupancy_is_ceiling"], kernel["limits"][0]["resource"]])
}

#[test]
fn lds_of_no_stated_size_makes_a_ceiling() {
    let folder = tiled("ds_write_b32 v0, v0|s_endpgm", 162, 0);
    assert_eq!(figures(&folder, ""), json!([3, true, "vgprs"]));
    assert!(run(&folder, "ls k.hsaco").ok().contains("  ≤3  vgprs-40   k\n"));
    assert!(run(&folder, "dis -a k.hsaco").ok().contains("at most 3 of 8 waves"));
    assert_eq!(figures(&folder, " --lds 64k --block 256"), json!([1, false, "lds"]));
    assert_eq!(figures(&folder, " --lds 0"), json!([3, false, "vgprs"]));

    let is_ceiling = |code, lds| figures(&tiled(code, 16, lds), "")[1] == true;
    assert!(is_ceiling("ds_read_b32 v1, v0 offset:1024", 1024));
    assert!(!is_ceiling("ds_read_b32 v1, v0 offset:1020", 1024));
    // Neither of these touches LDS, though the literal looks like `ds_write_b32`.
    assert!(!is_ceiling("ds_bpermute_b32 v1, v0, v0|s_mov_b32 s0, 0xd81a0000|s_nop 0|s_endpgm", 0));
}

#[test]
fn tritons_json_gives_the_launch() {
    let folder = tiled("ds_write_b32 v0, v0|s_endpgm", 162, 0);
    let beside = |text: &str| std::fs::write(folder.path().join("k.json"), text).unwrap();
    beside("\u{feff}{\"name\": \"k\", \"shared\": 65536, \"num_warps\": 4}");
    assert_eq!(figures(&folder, ""), json!([1, false, "lds"]));
    assert_eq!(figures(&folder, " --lds 32k"), json!([2, false, "lds"]));
    for other in ["{\"name\": \"other\", \"shared\": 65536, \"num_warps\": 4}", "{\"name\": \"k\", \"sha"] {
        beside(other);
        assert_eq!(figures(&folder, ""), json!([3, true, "vgprs"]));
    }
}

#[test]
fn lds_comes_in_blocks_and_waves_in_whole_groups() {
    // Three times 21,845 bytes would fit, but each takes 43 blocks of 512.
    assert_eq!(figures(&tiled("s_endpgm", 16, 21845), " --block 256")[0], 2);
    assert_eq!(figures(&tiled("s_endpgm", 16, 21504), " --block 256")[0], 3);
    // The registers allow twelve waves on four SIMDs: one group of eight, and none of sixteen.
    let folder = tiled("s_endpgm", 162, 0);
    assert_eq!(figures(&folder, " --block 32,16"), json!([2, false, "vgprs"]));
    assert_eq!(figures(&folder, " --block 1024"), json!([0, false, "vgprs"]));
    assert_eq!(figures(&folder, " --lds 65537"), json!([0, false, "lds"]));
    assert!(run(&folder, "ls k.hsaco --block 0").refused().contains("1 to 1024 lanes"));
}

#[test]
fn lds_that_flat_instructions_or_a_callee_reach_makes_a_ceiling() {
    let is_ceiling = |code: &str, lds| figures(&tiled(code, 16, lds), "")[1] == true;
    for base in ["s_mov_b64 s[2:3], src_shared_base", "s_getreg_b32 s3, hwreg(HW_REG_SH_MEM_BASES, 16, 16)"] {
        let flat = format!("{base}|v_mov_b32 v1, s3|flat_store_dword v[0:1], v0|s_endpgm");
        assert!(is_ceiling(&flat, 0) && !is_ceiling(&flat, 64), "{base}");
    }
    let calling = |callee: &str| {
        let function = |name, code| format!(".type {name},@function|{name}:|{code}|s_setpc_b64 s[30:31]|");
        let all =
            [("outer", "s_call_b64 s[4:5], inner"), ("inner", "ds_read_b32 v0, v0 offset:64"), ("idle", "s_nop 1")];
        format!("{callee}|s_endpgm|{}", all.map(|(name, code)| function(name, code)).concat())
    };
    assert!(is_ceiling(&calling("s_call_b64 s[30:31], outer"), 64));
    assert!(is_ceiling(&calling("s_swappc_b64 s[30:31], s[0:1]"), 0));
    assert!(!is_ceiling(&calling("s_call_b64 s[30:31], outer"), 68));
    assert!(!is_ceiling(&calling("s_call_b64 s[30:31], idle"), 0));
}

/// `k`, with 162 VGPRs in its descriptor, and these counts in its metadata.
pub(super) fn with_metadata(code: &str, lds: u32, counts: &str) -> TempDir {
    let directives = format!(".amdhsa_accum_offset 164|.amdhsa_group_segment_fixed_size {lds}");
    let metadata = format!(
        ".amdgpu_metadata|amdhsa.version: [1, 2]|amdhsa.kernels:|- {{.name: k, .symbol: k.kd, .kernarg_segment_size: 0, \
         .kernarg_segment_align: 4, .group_segment_fixed_size: {lds}, .private_segment_fixed_size: 0, .wavefront_size: 64, \
         .max_flat_workgroup_size: 256, {counts}}}|.end_amdgpu_metadata"
    );
    built("gfx942", &(kernel("k", code, &directives).replace("next_free_vgpr 16", "next_free_vgpr 162") + &metadata))
}

/// Clang allocates so for `amdgpu_waves_per_eu`, and where LDS allows no more waves.
#[test]
fn registers_that_are_only_allocated_cannot_be_saved() {
    let said = |lds| {
        let folder = with_metadata("v_mov_b32 v1, 0|s_endpgm", lds, ".vgpr_count: 2, .sgpr_count: 22");
        run(&folder, "ls k.hsaco").ok() + &run(&folder, "dis -a k.hsaco").ok()
    };
    let (capped, by_lds) = (said(0), said(20480));
    assert!(
        capped.contains(" 3  allocation k") && capped.contains("only the registers in use would give 8"),
        "{capped}"
    );
    assert!(by_lds.contains(" 3  lds-4096,allocation k") && by_lds.contains("; 4096 bytes of LDS fewer"), "{by_lds}");
}

#[test]
fn counts_that_are_too_low_in_the_metadata_are_not_believed() {
    let folder = with_metadata("v_mov_b32 v161, 0|s_mov_b32 s15, 0|s_endpgm", 0, ".vgpr_count: 4, .sgpr_count: 4");
    let kernel = &json_lines(&run(&folder, "ls k.hsaco --format json").ok())[0];
    // vcc, xnack_mask and flat_scratch take six SGPRs.
    assert_eq!(json!([kernel["vgprs"], kernel["sgprs"], kernel["limits"][0]["fewer"]]), json!([162, 22, 34]));
    let found = run(&folder, "check k.hsaco").out;
    assert!(
        found.contains("`.vgpr_count` is 4, but the code uses 162") && found.contains("`.sgpr_count` is 4"),
        "{found}"
    );
}
