//! `dis --format source` and `patch`.

mod edits;
mod hosts;
mod meaning;
mod moves;
mod random;
mod source;

use std::fs;
use std::process::Command;

use crate::program::{Run, fixtures, run_in};

/// A folder to work in, which starts with the fixtures.
struct Bench(tempfile::TempDir);

impl Bench {
    fn new() -> Bench {
        let bench = Bench(tempfile::tempdir().unwrap());
        for file in ["reading", "patching"].iter().flat_map(|area| fs::read_dir(fixtures(area)).unwrap()) {
            let file = file.unwrap();
            fs::copy(file.path(), bench.0.path().join(file.file_name())).unwrap();
        }
        bench
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn run(&self, command: &str) -> Run {
        run_in(self.0.path(), &command.split_whitespace().collect::<Vec<_>>(), b"")
    }

    #[track_caller]
    fn source(&self, arguments: &str) -> String {
        self.run(&format!("dis --format source {arguments}")).ok()
    }

    /// Writes the file `patched`.
    fn patch(&self, original: &str, source: &str) -> Run {
        self.write("edited.s", source);
        self.run(&format!("patch {original} edited.s -o patched"))
    }

    /// The output of another program, which must succeed.
    #[track_caller]
    fn tool(&self, command: &str) -> String {
        let mut words = command.split_whitespace();
        let program = words.next().unwrap().replace("./", &format!("{}/", self.0.path().display()));
        let done = Command::new(program).args(words).current_dir(self.0.path()).output().unwrap();
        assert!(done.status.success(), "{command}: {}", String::from_utf8_lossy(&done.stderr));
        String::from_utf8(done.stdout).unwrap()
    }

    fn compile(&self, arguments: &str) {
        self.tool(&format!(
            "clang-22 -B/usr/lib/llvm-22/bin -x hip -nogpuinc -nogpulib -O2 -include launch.h {arguments}"
        ));
    }
}

/// How the instructions start that tests insert, and those that they delete.
const INSERTED: &str = "s_mov_b32 m0, ";
const DELETED: &str = "s_wait";

/// Deletes the waits, and puts `count` instructions that do not compress after each other instruction.
fn edited(source: &str, count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(3);
    let mut text = String::new();
    for line in source.lines().filter(|line| !line.trim_start().starts_with(DELETED)) {
        text += &format!("{line}\n");
        let is_instruction = line.starts_with(".Lpc") || line.starts_with('\t') && !line.starts_with("\t.");
        for _ in (0..count).filter(|_| is_instruction) {
            text += &format!("\t{INSERTED}{:#x}\n", random.u32(0x100..0x3000_0000));
        }
    }
    text
}
