//! Names from a user's file stay text, in every command.

use crate::program::{assemble, json_lines, kernel, run_in};

pub const NAME: &str = "k\x1b[2J\n\"\x7f\u{9b}\u{202e}é";

/// A folder with `k.s` and `k.co`, whose one kernel has that name and a missing wait, and with a plain `other.co`.
fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let quoted: String = NAME.bytes().map(|byte| format!("\\{byte:03o}")).collect();
    let source = kernel(&quoted, "s_load_dword s0, s[0:1], 0\ns_mov_b32 s1, s0 ; \u{9b}\u{202e}\ns_endpgm", "");
    assemble(folder.path(), "k.co", "gfx900", &source);
    assemble(folder.path(), "other.co", "gfx900", &kernel("other", "s_endpgm", ""));
    std::fs::write(folder.path().join("k.s"), source + ".ascii \"\x1b[2J\"\n").unwrap();
    folder
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let folder = folder();
    let commands = "ls k.co|ls k.co --format json|dis k.co --annotate|dis k.co --format json|dis k.co --format source|\
                    dis k.co --format aco|objdump -d k.co|check k.co|check k.co --format json|check k.co --format sarif|\
                    check -t gfx900 k.s|check -t gfx900 k.s --format json|mc -arch=amdgcn -mcpu=gfx900 k.s|\
                    diff k.co other.co|diff k.co other.co --format json|report k.co --format dot -o -";
    for command in commands.split('|') {
        let run = run_in(folder.path(), &Vec::from_iter(command.split(' ')), b"");
        assert!(run.status < 2 && !run.out.is_empty(), "{command}: {run:?}");
        assert!(!(run.out + &run.errors).contains(['\x1b', '\x7f', '\u{9b}', '\u{202e}']), "{command}");
    }
}

#[test]
fn json_and_source_keep_the_name() {
    let folder = folder();
    let source = run_in(folder.path(), &["dis", "k.co", "--format", "source"], b"").ok();
    assemble(folder.path(), "again.co", "gfx900", &source);
    let listed = run_in(folder.path(), &["ls", "again.co", "--format", "json"], b"").ok();
    assert_eq!(json_lines(&listed)[0]["name"], NAME);
}

/// The symbols are clang 22's, and the names llvm-cxxfilt's.
#[test]
fn templates_with_dependent_parameters_are_demangled_and_found() {
    let folder = tempfile::tempdir().unwrap();
    for (symbol, name) in [
        (
            "_Z1aIfTnN9enable_ifIXsr1n3bigIT_EE5valueEiE4typeELi0EEvPS1_N1n3bigIS1_EE",
            "void a<float, 0>(float*, n::big<float>)",
        ),
        ("_Z1bITnDaLi3EN1n8TnLayoutEEvPT0_S3_", "void b<3, n::TnLayout>(n::TnLayout*, n::TnLayout*)"),
        ("_Z1dIiTpTnT_JLi1ELi2EEEvS0_", "void d<int, 1, 2>(int)"),
        (
            "_Z1eIfTnPFvPT_EXadL_Z1gIfEvS1_EElEvPT1_S1_S6_",
            "void e<float, &void g<float>(float*), long>(long*, float*, long*)",
        ),
    ] {
        assemble(folder.path(), "k.co", "gfx900", &kernel(symbol, "s_endpgm", ""));
        let listed = run_in(folder.path(), &["ls", "k.co", "-k", name, "--format", "json"], b"").ok();
        assert_eq!(json_lines(&listed)[0]["demangled"], name);
    }
}
