//! Outputs never take the place of inputs, and files keep who may use them.

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::program::{PROGRAM, Run, assemble, fixtures, kernel};

/// A folder with `k.s`, which lacks a wait, the code object `k.co`, and its source `edit.s`.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Desk {
        let desk = Desk(tempfile::tempdir().unwrap());
        let arguments = ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 4";
        let code = kernel("k", "s_load_dword s4, s[0:1], 0\ns_mov_b32 s5, s4\ns_endpgm", arguments);
        let source = format!(".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"\n{code}");
        fs::write(desk.path("k.s"), &source).unwrap();
        assemble(desk.0.path(), "k.co", "gfx900", &source);
        desk.run("w dis --format source k.co -o edit.s").ok();
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A line for the shell, in which `w` is the program.
    fn shell(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("umask 022; w() {{ \"$0\" \"$@\"; }}; {line}")]).current_dir(&self.0);
        command
    }

    fn run(&self, line: &str) -> Run {
        finished(self.shell(line).arg(PROGRAM))
    }

    #[track_caller]
    fn succeeds(&self, line: &str) {
        let run = self.run(line);
        assert_eq!(run.status, 0, "{line}: {run:?}");
    }

    /// The line is refused, and the file stays as it was.
    #[track_caller]
    fn keeps(&self, file: &str, line: &str) {
        let before = fs::read(self.path(file)).unwrap();
        let run = self.run(line);
        assert!(run.status == 2 && run.errors.contains("; name another file"), "{line}: {run:?}");
        assert!(fs::read(self.path(file)).unwrap() == before, "{line}");
    }

    fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), Permissions::from_mode(mode)).unwrap();
    }

    /// The user, the group and the mode.
    fn access(&self, name: &str) -> (u32, u32, u32) {
        let facts = fs::metadata(self.path(name)).unwrap();
        (facts.uid(), facts.gid(), facts.mode() & 0o7777)
    }

    fn is_roots(&self) -> bool {
        self.access(".").0 == 0
    }

    /// A code object that is large enough to be mapped, and whose listing fills a pipe many times.
    fn with_large(self) -> Desk {
        let function = |number| format!(".type f{number},@function\nf{number}:\n.fill 16384, 4, 0xbf800000\n");
        assemble(self.0.path(), "large.co", "gfx900", &(0..32).map(function).collect::<String>());
        self
    }
}

fn finished(command: &mut Command) -> Run {
    let done = command.output().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    Run { status: done.status.code().unwrap(), out: text(done.stdout), errors: text(done.stderr) }
}

#[test]
fn no_command_replaces_its_input_under_any_name() {
    let desk = Desk::new();
    for (command, input) in [
        ("asm", "k.s"),
        ("check", "k.s"),
        ("mc -triple=amdgcn-amd-amdhsa -mcpu=gfx900", "k.s"),
        ("patch k.co", "edit.s"),
        ("dis", "k.co"),
        ("dis --format source", "k.co"),
        ("check", "k.co"),
        ("report", "k.co"),
        ("diff k.co", "k.co"),
    ] {
        symlink(input, desk.path("soft")).unwrap();
        fs::hard_link(desk.path(input), desk.path("hard")).unwrap();
        for output in [input, &format!("./{input}"), "soft", "hard"] {
            desk.keeps(input, &format!("w {command} {input} -o {output}"));
        }
        desk.keeps(input, &format!("w {command} soft -o {input}"));
        desk.keeps(input, &format!("w {command} - -o {input} <{input}"));
        desk.keeps(input, &format!("w {command} {input} -o - >>{input}"));
        desk.succeeds("rm soft hard");
    }
    desk.keeps("k.co", "w objdump -d k.co >>k.co");
}

#[test]
fn files_that_are_found_on_the_way_are_inputs_too() {
    let desk = Desk::new();
    fs::write(desk.path("outer.s"), ".include \"k.s\"\n.rodata\n.incbin \"edit.s\"\n").unwrap();
    for command in ["asm", "check", "check --fix", "mc -triple=amdgcn-amd-amdhsa -mcpu=gfx900"] {
        ["k.s", "edit.s"].into_iter().for_each(|file| desk.keeps(file, &format!("w {command} outer.s -o {file}")));
    }
    desk.keeps("k.co", "w dis . -o k.co");
    // What holds no GPU code is passed over, so a listing can be written again.
    desk.succeeds("w dis . -o listing && w dis . -o listing && w dis . >listing");

    desk.succeeds("w asm --no-check -g k.s -o lines.co");
    desk.keeps("k.s", "w dis --lines lines.co -o k.s");

    fs::write(desk.path("trace"), [0; 64]).unwrap();
    desk.keeps("trace", "w dis k.co --trace trace -o trace");
    desk.keeps("trace", "w profile k.co --trace trace --timeline trace");
}

#[test]
fn extracted_files_replace_no_input_that_is_still_to_be_read() {
    let desk = Desk::new().with_large();
    desk.succeeds("cp large.co k.co.gfx900.co");
    desk.keeps("k.co.gfx900.co", "w extract k.co k.co.gfx900.co -o .");
    desk.keeps("k.co.gfx900.co", "w extract . -o .");

    fs::copy(fixtures("reading").join("library.so"), desk.path("library.so")).unwrap();
    let said = desk.run("w objdump --offloading library.so").ok();
    let entry = said.lines().rev().find_map(|line| line.strip_prefix("Extracting offload bundle: ")).unwrap();
    desk.succeeds(&format!("cp k.co {entry}"));
    desk.keeps(entry, &format!("w objdump --offloading library.so {entry}"));
}

#[test]
fn a_changed_copy_may_replace_its_original() {
    for line in [
        "w check --fix k.co -o k.co && w check k.co",
        "w check --fix k.s -o k.s && w check k.s",
        "w check --fix - -o k.s <k.s && w check k.s",
        "sed '/s_mov_b32/i s_waitcnt 0' edit.s | w patch k.co - -o k.co && w check k.co",
    ] {
        Desk::new().succeeds(line);
    }
}

#[test]
fn a_replaced_file_keeps_its_owner_mode_and_attributes() {
    let desk = Desk::new();
    if desk.is_roots() {
        chown(desk.path("k.co"), Some(1234), Some(5678)).unwrap();
    }
    desk.set_mode("k.co", 0o6750);
    let attribute = xattr::set(desk.path("k.co"), "user.origin", b"vendor").map(|()| b"vendor".to_vec());
    let before = desk.access("k.co");
    desk.succeeds("w check --fix k.co -o k.co");
    assert_eq!(desk.access("k.co"), before);
    assert_eq!(xattr::get(desk.path("k.co"), "user.origin").ok().flatten(), attribute.ok());
}

#[test]
fn a_file_that_gets_a_new_owner_loses_its_set_id_bits() {
    let desk = Desk::new();
    // Only root can set the scene.
    if !desk.is_roots() {
        return;
    }
    fs::copy(PROGRAM, desk.path("program")).unwrap();
    desk.set_mode(".", 0o777);
    desk.set_mode("k.co", 0o6775);
    assert_eq!(finished(desk.shell("w check --fix k.co -o k.co").arg("./program").uid(1234).gid(5678)).status, 0);
    assert_eq!(desk.access("k.co"), (1234, 5678, 0o755));
}

#[test]
fn a_new_file_is_no_more_readable_than_its_inputs() {
    let desk = Desk::new();
    fs::write(desk.path("outer.s"), ".include \"k.s\"\n").unwrap();
    for (input, mode, line, expected) in [
        ("k.co", 0o644, "w dis k.co -o new", 0o644),
        ("k.co", 0o640, "w report k.co -o new", 0o640),
        ("k.co", 0o600, "w dis . -o new", 0o600),
        ("k.co", 0o600, "w dis -o new <k.co", 0o600),
        ("k.co", 0o600, "w extract k.co -o out && mv out/* new", 0o600),
        ("k.co", 0o6755, "w patch k.co edit.s -o new", 0o755),
        ("k.co", 0o700, "w check --fix k.co -o new", 0o700),
        ("k.s", 0o600, "w asm outer.s -o new", 0o600),
        ("k.s", 0o644, "cat k.s | w asm - -o new", 0o644),
    ] {
        desk.set_mode(input, mode);
        desk.succeeds(&format!("rm -f new; {line}"));
        assert_eq!(desk.access("new").2, expected, "{line}");
    }
    if desk.is_roots() {
        chown(desk.path("k.s"), None, Some(5678)).unwrap();
        desk.set_mode("k.s", 0o640);
        desk.succeeds("w asm k.s -o other-group");
        assert_eq!(desk.access("other-group").2, 0o600);
    }
}

#[test]
fn an_interrupt_leaves_nothing_behind() {
    let desk = Desk::new();
    desk.succeeds("mkdir out && mkfifo pipe");
    for (signal, number) in [("TERM", 15), ("KILL", 9)] {
        let mut command = Command::new(PROGRAM);
        let mut child =
            command.args(["dis", "k.co", "pipe", "-o", "out/listing"]).current_dir(&desk.0).spawn().unwrap();
        // This returns when the program has started its output, and waits for its second input.
        let _pipe = fs::File::create(desk.path("pipe")).unwrap();
        desk.succeeds(&format!("kill -{signal} {}", child.id()));
        assert_eq!(child.wait().unwrap().signal(), Some(number));
        assert_eq!(fs::read_dir(desk.path("out")).unwrap().count(), 0);
    }
}

#[test]
fn a_file_that_shrinks_while_it_is_read_ends_with_a_message() {
    // The loss of a few bytes raises no signal.
    for (command, lost) in [("dis -j 1", 1 << 20), ("dis -j 4", 2 << 20), ("dis -j 1", 8)] {
        let desk = Desk::new().with_large();
        let mut shell = desk.shell(&format!("w {command} large.co"));
        let mut child = shell.arg(PROGRAM).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0; 10]).unwrap();
        let file = fs::File::options().write(true).open(desk.path("large.co")).unwrap();
        file.set_len(file.metadata().unwrap().len() - lost).unwrap();
        let done = child.wait_with_output().unwrap();
        let message = "error: large.co: the file shrank or changed while it was read\n";
        assert_eq!((done.status.code(), &*String::from_utf8_lossy(&done.stderr)), (Some(2), message), "{command}");
    }
}
