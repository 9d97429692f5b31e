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
