//! What clang writes, and descriptors for every processor, against LLVM's own tools.

use std::fs;
use std::path::Path;
use std::process::Command;

use wavelens::descriptor::{Descriptor, Settings};
use wavelens::isa::{Processor, Target};

use super::elf::assert_same;
use crate::program::{fixtures, run_in};

fn tool(folder: &Path, command: &str) {
    let mut words = command.split_whitespace();
    let done = Command::new(words.next().unwrap()).args(words).current_dir(folder).output().unwrap();
    assert!(done.status.success(), "{command}: {}", String::from_utf8_lossy(&done.stderr));
}

fn ours(folder: &Path, command: &str) {
    run_in(folder, &command.split_whitespace().collect::<Vec<_>>(), b"").ok();
}

fn same_files(folder: &Path, extension: &str, what: &str) {
    let [ours, llvms] = ["ours", "llvm"].map(|name| fs::read(folder.join(name).with_extension(extension)).unwrap());
    assert_same(&ours, &llvms, what);
}

/// Assembles `in.s` with both.
fn same_object(folder: &Path, flags: &str) {
    tool(folder, &format!("llvm-mc-22 {flags} -filetype=obj in.s -o llvm.o"));
    ours(folder, &format!("mc {flags} -no-warn -filetype=obj in.s -o ours.o"));
    same_files(folder, "o", flags);
}

#[test]
#[ignore = "needs clang-22, llvm-mc-22 and ld.lld-22"]
fn compiler_output() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::copy(fixtures("assembler").join("program.hip"), folder.join("program.hip")).unwrap();
    for (processor, clang, features) in [
        ("gfx700", "-O2", ""),
        ("gfx802", "-O1 -mcode-object-version=4", ""),
        ("gfx906", "-O2 -gdwarf-4", ""),
        ("gfx90a", "-O0 -g -fvisibility=default", ""),
        ("gfx942", "-O2 -g -gembed-source -mcode-object-version=5", ""),
        ("gfx1030", "-O2 -mwavefrontsize64", "+wavefrontsize64"),
        ("gfx11-generic", "-O2 -g -ffunction-sections -fdata-sections", ""),
        ("gfx1201", "-O2 -g", ""),
        ("gfx1250", "-O2 -g", ""),
    ] {
        let device = format!("-x hip -nogpuinc -nogpulib --cuda-device-only --offload-arch={processor}");
        tool(folder, &format!("clang-22 {device} {clang} -S program.hip -o in.s"));
        same_object(folder, &format!("-triple=amdgcn-amd-amdhsa -mcpu={processor} -mattr={features}"));

        // With no flag at all, `asm` makes what the linker makes of either object.
        ours(folder, "asm in.s -o ours.hsaco");
        for object in ["llvm.o", "ours.o"] {
            tool(folder, &format!("ld.lld-22 -shared {object} -o llvm.hsaco"));
            same_files(folder, "hsaco", processor);
        }
    }
}

#[test]
#[ignore = "needs llvm-mc-22 and llvm-objdump-22"]
fn lines_of_the_source_itself() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let source = ".macro two\ns_nop 1\ns_nop 2\n.endm\ns_nop 0\n\ntwo\n.long 0xbf800000\n.rept 2\ns_nop 3\n.endr\n\
                  .data\n.long 1\n.section .text.b, \"ax\"\n.zero 64\ns_endpgm\n";
    // The lines that a source states are kept.
    for source in [source, ".file 1 \"a.c\"\n.loc 1 7\ns_nop 0\n"] {
        fs::write(folder.join("in.s"), source).unwrap();
        let flags = "-triple=amdgcn-amd-amdhsa -mcpu=gfx900 -g -filetype=obj in.s -o";
        tool(folder, &format!("llvm-mc-22 {flags} llvm.o"));
        ours(folder, &format!("mc {flags} ours.o"));
        let [ours, llvms] = ["ours.o", "llvm.o"].map(|name| {
            let done = Command::new("llvm-objdump-22").args(["-dl", name]).current_dir(folder).output().unwrap();
            String::from_utf8(done.stdout).unwrap().replace(name, "")
        });
        assert_eq!(ours, llvms);
        assert_eq!(llvms.contains("in.s:7"), source.contains(".macro"));
    }
}

#[test]
#[ignore = "needs llc-22 and llvm-mc-22"]
fn shaders_for_pal_and_mesa() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(fixtures("assembler").join("shader.ll"), folder.path().join("shader.ll")).unwrap();
    // From gfx10 on, llvm-mc starts `amd_kernel_code_t` with every bit of its second resource register set.
    for (triple, processors) in
        [("amdgcn-amd-amdpal", ["gfx803", "gfx1200"]), ("amdgcn-mesa-mesa3d", ["gfx600", "gfx900"])]
    {
        for processor in processors {
            tool(folder.path(), &format!("llc-22 -mtriple={triple} -mcpu={processor} shader.ll -o in.s"));
            same_object(folder.path(), &format!("-triple={triple} -mcpu={processor}"));
        }
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn addends_lie_in_place_for_graphics_drivers() {
    let folder = tempfile::tempdir().unwrap();
    let source = "s_branch g\n.globl g\ng: s_mov_b32 s0, a@rel32@hi + 12\ns_mov_b32 s0, l@rel32@lo + 4\n\
                  s_mov_b32 s0, SCRATCH_RSRC_DWORD1\n.data\n.long 0\nl: .quad l + 4, a - 8\n";
    fs::write(folder.path().join("in.s"), source).unwrap();
    same_object(folder.path(), "-triple=amdgcn-mesa-mesa3d -mcpu=gfx900");
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn descriptors_of_every_processor() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    let is_in_llvm_22 = |processor: &Processor| {
        let others = ["gfx940", "gfx941", "gfx1154", "gfx1250-strict", "gfx12-5-generic"];
        processor.family() != "gfx11.7" && !others.contains(&processor.name())
    };
    for processor in Processor::all().filter(is_in_llvm_22) {
        let mut source = String::from(".byte .amdgcn.gfx_generation_number, .amdgcn.gfx_generation_minor\n");
        source += ".byte .amdgcn.gfx_generation_stepping\n";
        let mut kernels = 0;
        // Any of LLVM's directives, with the values of a random descriptor, where we take them.
        while kernels < 40 {
            let bytes: [u8; 64] = std::array::from_fn(|_| random.u8(..) & random.u8(..));
            let all = Settings::of(&Descriptor::read(&bytes, processor).unwrap(), Target::new(processor));
            let (mut chosen, mut block) = (Settings::new(Target::new(processor)), String::new());
            for (directive, value) in all.directives().filter(|(directive, _)| directive.starts_with(".amdhsa_")) {
                let value = if directive.contains("next_free") { random.u32(..=value) } else { value };
                if random.u8(..4) != 0 {
                    chosen.set(wavelens::descriptor::Field::find(directive, processor).unwrap(), value.into()).unwrap();
                    block += &format!("{directive} {value}\n");
                }
            }
            if chosen.build().is_ok() {
                source += &format!(".amdhsa_kernel k{kernels}\n{block}.end_amdhsa_kernel\n");
                kernels += 1;
            }
        }
        fs::write(folder.path().join("in.s"), source).unwrap();
        same_object(folder.path(), &format!("-triple=amdgcn-amd-amdhsa -mcpu={processor}"));
    }
}

#[test]
#[ignore = "needs python3 and libamd-comgr2"]
fn comgr_reads_what_was_built() {
    let (sources, folder) = (fixtures("assembler"), tempfile::tempdir().unwrap());
    let built = folder.path().join("kernel.hsaco");
    ours(&sources, &format!("asm -t gfx900 kernel.s -o {}", built.display()));
    let done = Command::new("python3").arg(sources.join("comgr.py")).arg(&built).arg("scale.kd").output().unwrap();
    let said = String::from_utf8_lossy(&done.stdout) + String::from_utf8_lossy(&done.stderr);
    assert_eq!(said, "kernel scale\nscale.kd has 64 bytes\n");
}
