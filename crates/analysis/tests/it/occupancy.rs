use std::fmt::Write;
use std::process::Command;

use wavelens_analysis::{Occupancy, Resource};
use wavelens_isa::Processor;
use wavelens_object::{CodeObject, Input};

fn occupancies(object: &CodeObject) -> impl Iterator<Item = (String, Occupancy)> {
    object.kernels().map(|kernel| {
        (String::from_utf8_lossy(&kernel.name).into(), Occupancy::of(kernel, &object.resources(kernel)).unwrap())
    })
}

/// OpenCL kernels that are short of VGPRs, AGPRs, SGPRs and LDS in turn.
fn kernels(processor: Processor) -> String {
    let (mut source, mut names) = (String::new(), 0..);
    let mut kernel = |attribute: &str, body: String| {
        let name = names.next().unwrap();
        writeln!(source, "__attribute__(({attribute})) kernel void k{name}(global int *p) {{ {body} }}").unwrap();
    };
    let taking = |registers: String| format!("__asm volatile(\"\" ::: {registers});");
    let small = "amdgpu_flat_work_group_size(1, 64)";
    for last in [23, 24, 71, 72, 96, 168, 255] {
        kernel(small, taking(format!("\"v{last}\"")));
        if processor.has_agprs() {
            kernel(small, taking(format!("\"v33\", \"a{last}\"")));
        }
    }
    for last in [47, 48, 65, 79, 80, 87, 88, 99, 100] {
        kernel(small, taking(format!("\"s{last}\"")));
    }
    for lanes in [64, 128, 448, 1024] {
        // Whole blocks, since clang does not round up to them.
        for words in [1u32, 820, 1638, 8192].map(|words| words.next_multiple_of(processor.lds_granule() / 4)) {
            let body = format!("volatile local int shared[{words}]; shared[*p] = 1;");
            kernel(&format!("amdgpu_flat_work_group_size(1, {lanes})"), body.clone());
            kernel(&format!("reqd_work_group_size({lanes}, 1, 1)"), body);
        }
    }
    for waves in [2, 5] {
        kernel(&format!("{small}, amdgpu_waves_per_eu(1, {waves})"), String::new());
    }
    source
}

#[test]
#[ignore = "needs clang-22"]
fn occupancy_is_what_clang_remarks() {
    let folder = tempfile::tempdir().unwrap();
    let (source, object) = (folder.path().join("kernels.cl"), folder.path().join("kernels.o"));
    let usual = "gfx600 gfx700 gfx803 gfx908 gfx90a gfx950 gfx1010 gfx1030 gfx1100 gfx1150 gfx1201 gfx1250";
    let others = [("gfx1010", "-mcumode"), ("gfx1201", "-mwavefrontsize64")];
    let mut wrong = Vec::new();
    for (name, flag) in usual.split(' ').map(|name| (name, "-w")).chain(others) {
        let processor = Processor::find(name).unwrap();
        std::fs::write(&source, kernels(processor)).unwrap();
        let mut clang = Command::new("clang-22");
        clang.args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "-cl-no-stdinc", "-O1", "-c", flag]);
        clang.args(["-Rpass-analysis=kernel-resource-usage", &format!("-mcpu={name}"), "-o"]);
        let run = clang.args([&object, &source]).output().unwrap();
        let remarks = String::from_utf8(run.stderr).unwrap();
        assert!(run.status.success(), "{name}: {remarks}");
        let object = Input::open(&object).unwrap().code_objects(Default::default()).next().unwrap().unwrap();
        let mut limits = Vec::new();
        for (kernel, occupancy) in occupancies(&object) {
            let remark = remarks.split_once(&format!("Function Name: {kernel} ")).unwrap().1;
            let waves = remark.split_once("[waves/SIMD]: ").unwrap().1.split(' ').next().unwrap();
            if occupancy.waves.to_string() != waves {
                wrong.push(format!("{name} {flag} {kernel}: clang has {waves}, not {occupancy}"));
            }
            limits.extend(occupancy.limits());
        }
        assert!(limits.contains(&Resource::Vgprs) && limits.contains(&Resource::Lds), "{name}");
        assert_eq!(limits.contains(&Resource::Agprs), name == "gfx908");
        assert_eq!(limits.contains(&Resource::Sgprs), processor.has_sgpr_allocation(), "{name}");
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
