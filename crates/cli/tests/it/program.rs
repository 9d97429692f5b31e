//! Runs the program as a user would.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_wavelens");

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub out: String,
    pub errors: String,
}

impl Run {
    /// The output of a run that must have had nothing to complain of.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!((self.status, self.errors.as_str()), (0, ""));
        self.out
    }

    /// The messages of a run that must have refused its input.
    #[track_caller]
    pub fn refused(self) -> String {
        assert_eq!(self.status, 2, "{self:?}");
        self.errors
    }
}

/// A folder of `tests/fixtures`.
pub fn fixtures(area: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(area)
}

/// Runs it in `folder`, with `input` on standard input.
pub fn run_in(folder: &Path, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Run {
    let mut command = Command::new(PROGRAM);
    command.current_dir(folder).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let done = std::thread::scope(|scope| {
        // It may end without reading.
        scope.spawn(move || _ = stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: done.status.code().unwrap(), out: text(done.stdout), errors: text(done.stderr) }
}

pub fn json_lines(text: &str) -> Vec<serde_json::Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The source of a kernel with this code, and these further directives in its descriptor.
pub fn kernel(name: &str, code: &str, directives: &str) -> String {
    format!(
        ".text\n.p2align 8\n.globl \"{name}\"\n.type \"{name}\",@function\n\"{name}\":\n{code}\n.rodata\n.p2align 6\n\
         .amdhsa_kernel \"{name}\"\n.amdhsa_next_free_vgpr 16\n.amdhsa_next_free_sgpr 16\n{directives}\n.end_amdhsa_kernel\n"
    )
}

/// Assembles `source` to the code object `name` in `folder`.
pub fn assemble(folder: &Path, name: &str, target: &str, source: &str) {
    run_in(folder, &["asm", "--no-check", "-t", target, "-", "-o", name], source.as_bytes()).ok();
}
