//! Listings that are written in parts, or a run of lines at a time, against those that are not.

use std::num::NonZero;

use wavelens::analysis::Insights;
use wavelens::listing::{Annotations, Annotator, Listing};
use wavelens::objdump::Objdump;
use wavelens::parallel::{self, Destination};
use wavelens::{Code, CodeObject, Function, Input, ReadOptions, Result};

use crate::program::{fixtures, kernel, run_in};

fn on_threads(threads: usize, write: impl Fn(Destination) -> Result<()>) -> String {
    parallel::to_string(|destination| write(Destination { threads: NonZero::new(threads), ..destination })).unwrap()
}

/// Its parts start in zeros, in literals, in data that a jump passes, and at labels and relocations.
#[test]
fn a_long_function_lists_the_same_on_any_number_of_threads() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let pieces = [
        ".fill 300, 4, 0",
        ".fill 301, 4, 0x7e0002ff",
        "s_branch 1f\n.long 0x7e0002ff\n1: s_nop 0",
        "s_add_u32 s0, s0, elsewhere@rel32@lo+4",
    ];
    let code = Vec::from_iter((0..2200).map(|_| pieces[random.usize(..pieces.len())])).join("\n");
    let arguments = ["asm", "--no-check", "--format", "object", "-t", "gfx900", "-", "-o", "long.o"];
    run_in(folder.path(), &arguments, kernel("long", &code, "").as_bytes()).ok();
    let path = folder.path().join("long.o");
    assert!(path.metadata().unwrap().len() > 1200 << 10);

    let [one, three] = [1, 3].map(|threads| {
        on_threads(threads, |destination| {
            Code::open([&path], ReadOptions::default()).list(Listing::default(), destination)
        })
    });
    assert!(one == three && one.contains("elsewhere@rel32@lo+4"));
    let objdump = Objdump { disassemble: true, relocations: true, ..Objdump::default() };
    let [one, three] = [1, 3].map(|threads| {
        on_threads(threads, |destination| {
            objdump.write(Input::open(&path)?.code_objects(Default::default()), destination, drop)
        })
    });
    assert!(one == three && one.contains("\t\t...\n") && one.contains("R_AMDGPU_REL32_LO"));
}

/// It adds nothing, but must be asked about every line.
struct Silent;

impl Annotator for Silent {
    fn function<'a>(&'a self, _: &'a CodeObject, _: &'a Function) -> Option<Box<dyn Annotations + 'a>> {
        Some(Box::new(Silent))
    }
}

impl Annotations for Silent {}

#[test]
fn annotated_runs_of_lines_are_as_single_lines() {
    let code = Code::open([fixtures("reading").join("library.so")], ReadOptions::default());
    let list =
        |annotators| parallel::to_string(|to| code.list(Listing { annotators, ..Listing::default() }, to)).unwrap();
    let alone = list(vec![Box::new(Insights)]);
    assert!(alone.contains("waits for"));
    assert_eq!(alone, list(vec![Box::new(Insights), Box::new(Silent)]));
}
