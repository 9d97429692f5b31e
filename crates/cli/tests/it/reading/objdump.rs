use super::*;
use crate::program::PROGRAM;

fn llvm(name: &str) -> String {
    String::from_utf8(file(name)).unwrap().replace("\r\n", "\n")
}

#[test]
fn relocations_and_labels_are_as_llvm_prints_them() {
    let out =
        run(&["objdump", "-dr", "--symbolize-operands", "--no-leading-addr", "--no-show-raw-insn", "relocatable.o"])
            .ok();
    assert_eq!(out, llvm("relocatable.objdump"));
}

#[test]
fn only_the_wave_size_differs_from_llvm() {
    let expected = llvm("handwritten.objdump");
    assert_eq!(run(&["objdump", "-d", "--mattr=+wavefrontsize32", "handwritten.hsaco"]).ok(), expected);
    let wide =
        expected.replace("<wide>:\n\tv_cmp_eq_u32_e32 vcc_lo, 0, v0", "<wide>:\n\tv_cmp_eq_u32_e32 vcc, 0, v0   ");
    assert_eq!(run(&["objdump", "-d", "handwritten.hsaco"]).ok(), wide);
}

#[test]
fn it_fails_and_warns_as_its_model_does() {
    let failure = |arguments: &[&str]| {
        let run = run(&[&["objdump"], arguments].concat());
        assert_eq!(run.status, 1);
        run.errors
    };
    assert!(failure(&["-d", "--dwarf=frames", "pal.elf"]).contains("--dwarf"));
    assert!(failure(&["-d", "--mattr=+dpp", "pal.elf"]).contains("+dpp"));
    assert!(failure(&["-d", "missing.o"]).contains("missing.o"));
    let run = run(&["objdump", "--disassemble-symbols=wide,absent", "handwritten.hsaco"]);
    assert!(run.status == 0 && run.out.contains("<wide>") && !run.out.contains("<narrow>"));
    assert_eq!(run.errors, "warning: handwritten.hsaco: failed to disassemble missing symbol absent\n");
}

#[test]
fn it_is_chosen_by_the_programs_name() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let link = folder.path().join(format!("llvm-objdump-22{}", std::env::consts::EXE_SUFFIX));
    std::fs::hard_link(PROGRAM, &link).unwrap();
    let done =
        std::process::Command::new(link).args(["-d", "pal.elf"]).current_dir(fixtures("reading")).output().unwrap();
    assert!(done.stdout.starts_with(b"\npal.elf:\tfile format elf64-amdgpu\n"));
}

#[test]
#[ignore = "needs llvm-objdump-22"]
fn flags_give_what_llvm_objdump_gives() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["relocatable.o", "library.so", "plain.dll", "offload.bin"] {
        std::fs::write(folder.path().join(name), file(name)).unwrap();
    }
    std::fs::copy(fixtures("../../../../examples/saxpy.hsaco"), folder.path().join("saxpy.hsaco")).unwrap();
    for arguments in [
        "-d -C -l saxpy.hsaco",
        "-d -z --show-all-symbols --mcpu=gfx1101 saxpy.hsaco",
        "-d --start-address=0x1910 --stop-address=6560 saxpy.hsaco",
        "--disassemble-symbols=_Z10polynomialfi --symbolize-operands saxpy.hsaco",
        "-d -r -C -j .text relocatable.o",
        "-r relocatable.o",
        "--offloading library.so offload.bin",
    ] {
        let arguments: Vec<_> = arguments.split(' ').collect();
        let llvm =
            std::process::Command::new("llvm-objdump-22").args(&arguments).current_dir(folder.path()).output().unwrap();
        let ours = run_in(folder.path(), &[&["objdump"], &arguments[..]].concat(), b"");
        assert_eq!(
            (ours.status, ours.out),
            (llvm.status.code().unwrap(), String::from_utf8(llvm.stdout).unwrap()),
            "{arguments:?}"
        );
    }
}

/// LLVM prints a relocation right under the instruction that holds it.
#[test]
fn a_relocation_at_the_end_of_a_long_instruction_follows_that_instruction() {
    let folder = tempfile::tempdir().unwrap();
    let long = "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:19], v[0:3], v20, v21";
    let source = format!("s_nop 0\n{long}\n.reloc .-1, R_AMDGPU_NONE, elsewhere\ns_endpgm\n");
    let run = |arguments: &[&str], input: &str| crate::program::run_in(folder.path(), arguments, input.as_bytes()).ok();
    run(&["mc", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx950", "-filetype=obj", "-o", "k.o"], &source);
    let listing = run(&["objdump", "-dr", "k.o"], "");
    let mut lines = listing.lines().skip_while(|line| !line.contains("v_mfma_scale"));
    assert!(lines.nth(1).unwrap().contains("R_AMDGPU_NONE"), "{listing}");
}
