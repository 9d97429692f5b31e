//! Calls `LLVMDisasmInstruction` in this library and in LLVM 22, on the same code:
//!
//! ```sh
//! cargo build --release && cargo bench --bench llvm -- FILE…
//! ```
//!
//! A file is anything that `wavelens dis` reads, best a shipped library. Each pass runs on a new thread, so that our
//! library remembers no text from the pass before.

#![allow(unsafe_code, reason = "both libraries are called as C calls them")]

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::hint::black_box;
use std::ptr::null;
use std::time::Duration;

use cpu_time::ThreadTime;
use libloading::Library;
use wavelens::isa::Target;
use wavelens::{Bytes, Input, Options};

const PASSES: usize = 5;
const CONTEXTS: u32 = 500;
/// Of each target. LLVM takes about half a second over this.
const MOST_BYTES: usize = 4 << 20;

type Text = *const c_char;
type Pointer = *const c_void;

#[derive(Clone, Copy)]
struct Interface {
    create: unsafe extern "C" fn(Text, Text, Text, Pointer, c_int, Pointer, Pointer) -> Pointer,
    instruction: unsafe extern "C" fn(Pointer, *const u8, u64, u64, *mut c_char, usize) -> usize,
    dispose: unsafe extern "C" fn(Pointer),
}

/// A context, and room for a line.
struct Context(Interface, Pointer, [c_char; 1024]);

impl Interface {
    fn load(path: &std::path::Path, set_up: &[&str]) -> Result<Interface, Box<dyn Error>> {
        // SAFETY: the types are those of LLVM's headers, and the library is never unloaded.
        unsafe {
            let library = Box::leak(Box::new(Library::new(path)?));
            for name in set_up {
                library.get::<unsafe extern "C" fn()>(format!("LLVMInitializeAMDGPU{name}").as_bytes())?();
            }
            Ok(Interface {
                create: *library.get(b"LLVMCreateDisasmCPUFeatures")?,
                instruction: *library.get(b"LLVMDisasmInstruction")?,
                dispose: *library.get(b"LLVMDisasmDispose")?,
            })
        }
    }

    fn context(self, [cpu, features]: &[CString; 2]) -> Context {
        let triple = c"amdgcn-mesa-mesa3d".as_ptr();
        // SAFETY: the arguments are C strings or NULL.
        let inner = unsafe { (self.create)(triple, cpu.as_ptr(), features.as_ptr(), null(), 0, null(), null()) };
        assert!(!inner.is_null(), "no context for {cpu:?}");
        Context(self, inner, [0; 1024])
    }
}

impl Context {
    /// Walks the functions as ACO does, and calls `visit` with each instruction's text.
    fn list(&mut self, functions: &[Bytes], mut visit: impl FnMut(Text)) {
        let Context(interface, inner, line) = self;
        for code in functions {
            let mut at = 0;
            while at < code.len() {
                let (rest, left) = (code[at..].as_ptr(), (code.len() - at) as u64);
                // SAFETY: the context is alive, and both sizes are those of their slices.
                let size =
                    unsafe { (interface.instruction)(*inner, rest, left, at as u64, line.as_mut_ptr(), line.len()) };
                visit(if size == 0 { c"".as_ptr() } else { line.as_ptr() });
                at += size.max(4);
            }
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: nothing uses the context after this.
        unsafe { (self.0.dispose)(self.1) }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let program = std::env::current_exe()?;
    let ours = program.ancestors().nth(2).ok_or("no build folder")?.join(libloading::library_filename("wavelens_c"));
    let llvm = Interface::load("libLLVM-22.so".as_ref(), &["TargetInfo", "TargetMC", "Disassembler"])?;
    let both = [Interface::load(&ours, &[])?, llvm];

    println!("| Target | Instructions | With the same text | ns each: ours, LLVM | ns a context: ours, LLVM |");
    println!("|---|---|---|---|---|");
    for (target, functions) in code()? {
        let halves = if target.processor.has_register_halves() { ",+real-true16" } else { "" };
        let features = format!("+wavefrontsize{}{halves}", target.wave.lanes());
        let names = [CString::new(target.processor.name())?, CString::new(features)?];
        let [our_texts, their_texts] = both.map(|interface| {
            let mut texts = Vec::new();
            // SAFETY: each is a C string.
            interface.context(&names).list(&functions, |text| texts.push(unsafe { CStr::from_ptr(text) }.to_owned()));
            texts
        });
        let (count, same) = (our_texts.len(), our_texts.iter().zip(&their_texts).filter(|(a, b)| a == b).count());
        let listing = compare(both, count as f64, |it| it.context(&names).list(&functions, |text| _ = black_box(text)));
        let making = compare(both, CONTEXTS.into(), |it| (0..CONTEXTS).for_each(|_| drop(it.context(&names))));
        let name = format!("{} wave{}", target.processor, target.wave.lanes());
        println!("| {name} | {count} | {same} | {listing} | {making} |");
    }
    Ok(())
}

/// The first functions of each target in the files of the command line, or else in the example.
fn code() -> wavelens::Result<BTreeMap<Target, Vec<Bytes>>> {
    let mut files: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    files.extend(files.is_empty().then(|| concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.hsaco").into()));
    let mut found: BTreeMap<_, (Vec<_>, usize)> = BTreeMap::new();
    for file in files {
        for object in Input::open(file)?.code_objects(Options::default()) {
            for function in object?.functions() {
                let (functions, size) = found.entry(function.target).or_default();
                if *size < MOST_BYTES {
                    functions.push(Bytes::copy_from_slice(&function.code));
                    *size += function.code.len();
                }
            }
        }
    }
    Ok(found.into_iter().map(|(target, (functions, _))| (target, functions)).collect())
}

/// The least processor time of each library for one of `count` items, and their ratio.
fn compare(both: [Interface; 2], count: f64, job: impl Fn(Interface) + Sync) -> String {
    let mut best = [Duration::MAX; 2];
    for pass in 0..2 * PASSES {
        let timed = || {
            let start = ThreadTime::now();
            job(both[pass % 2]);
            start.elapsed()
        };
        best[pass % 2] = best[pass % 2].min(std::thread::scope(|scope| scope.spawn(timed).join()).expect("it ran"));
    }
    let [ours, theirs] = best.map(|time| time.as_nanos() as f64 / count);
    format!("{ours:.1}, {theirs:.0} ({:.1}x)", theirs / ours)
}
