//! The deepest input that the limits allow is read on a thread with a small stack.

use std::ffi::CStr;
use std::{ptr, slice};

use wavelens::limits::{CONTAINER_DEPTH, EXPANSION_DEPTH, EXPRESSION_DEPTH, METADATA_DEPTH};
use wavelens_c::*;

fn on_a_small_stack(job: impl FnOnce(*const Context) + Send + 'static) {
    // SAFETY: the target is a C string, and the context outlives the job.
    let with_context = || unsafe {
        let context = wavelens_context_new(c"gfx900".as_ptr(), 0);
        job(context);
        wavelens_context_free(context);
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(with_context).unwrap().join().unwrap();
}

fn take(buffer: *mut Buffer) -> Result<Vec<u8>, String> {
    // SAFETY: the library has just given both.
    unsafe {
        let Some(held) = buffer.as_ref() else {
            return Err(CStr::from_ptr(wavelens_last_error()).to_string_lossy().into());
        };
        let bytes = slice::from_raw_parts(held.data.cast(), held.size).to_vec();
        wavelens_buffer_free(buffer);
        Ok(bytes)
    }
}

fn assemble(context: *const Context, source: &str) -> Result<Vec<u8>, String> {
    // SAFETY: the size is that of the text.
    take(unsafe {
        wavelens_assemble(context, source.as_ptr().cast(), source.len(), WAVELENS_OUTPUT_HSACO, ptr::null_mut())
    })
}

/// Lists it in each format and checks it. Gives the text.
fn read(context: *const Context, code: &[u8]) -> Result<String, String> {
    let (start, size) = (code.as_ptr().cast(), code.len());
    // SAFETY: the size is that of the code.
    unsafe {
        take(wavelens_disassemble(context, start, size, WAVELENS_LISTING_JSON))?;
        take(wavelens_disassemble(context, start, size, WAVELENS_LISTING_ACO))?;
        let findings = wavelens_check(context, start, size, WAVELENS_START_DISPATCH);
        assert!(!findings.is_null());
        wavelens_findings_free(findings);
        take(wavelens_disassemble(context, start, size, WAVELENS_LISTING_TEXT))
            .map(|text| String::from_utf8(text).unwrap())
    }
}

/// Tries the depths around a limit: some are taken, and the rest are refused by its name.
#[track_caller]
fn around<T>(limit: wavelens::limits::Limit, job: impl Fn(usize) -> Result<T, String>) {
    let most = limit.most as usize;
    let refusals: Vec<_> = (most - 4..most + 4).filter_map(|depth| job(depth).err()).collect();
    assert!((1..8).contains(&refusals.len()), "{}: {refusals:?}", limit.what);
    assert!(refusals.iter().all(|refusal| refusal.contains(limit.what)), "{refusals:?}");
}

fn in_parentheses(depth: usize) -> String {
    format!("s_mov_b32 s0, {}1{}\n", "(".repeat(depth), ")".repeat(depth))
}

fn in_macros(depth: usize, innermost: &str) -> String {
    format!(".macro m n\n.if \\n\nm \\n-1\n.else\n{innermost}.endif\n.endm\nm {depth}\n")
}

#[test]
fn deep_source() {
    on_a_small_stack(|context| {
        let assemble = |source: String| assemble(context, &source);
        around(EXPRESSION_DEPTH, |depth| assemble(in_parentheses(depth)));
        around(EXPRESSION_DEPTH, |depth| assemble(format!(".long {}1\na = 1", "a+".repeat(depth))));
        around(EXPANSION_DEPTH, |depth| assemble(in_macros(depth, "s_nop 0\n")));
        around(METADATA_DEPTH, |depth| {
            let start = "amdhsa.version: [1, 2]\namdhsa.kernels: []\nmore:";
            assemble(format!(
                ".amdgpu_metadata\n{start} {}1{}\n.end_amdgpu_metadata",
                "[".repeat(depth),
                "]".repeat(depth)
            ))
        });

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("again.s");
        let include = format!(".include {path:?}\n");
        let innermost = in_parentheses(EXPRESSION_DEPTH.most as usize - 4);
        std::fs::write(&path, format!("n = n - 1\n.if n\n{include}.else\n{innermost}.endif\n")).unwrap();
        around(EXPANSION_DEPTH, |depth| assemble(format!("n = {depth}\n{include}")));
    });
}

fn function(name: &str) -> String {
    format!(".text\n.type {name},@function\n{name}:\ns_endpgm\n")
}

#[test]
fn deep_names() {
    on_a_small_stack(|context| {
        // Pointers to pointers, templates of templates, and functions that take functions.
        for (opening, closing) in [("P", ""), ("1aI", "E"), ("PFv", "E")] {
            let listing = |depth: usize| {
                let name = format!("_Z1f{}i{}", opening.repeat(depth), closing.repeat(depth));
                read(context, &assemble(context, &function(&name)).unwrap()).unwrap()
            };
            let demangled = (1..400).step_by(3).filter(|&depth| listing(depth).contains("f(")).count();
            assert!((3..100).contains(&demangled), "{opening}: {demangled}");
        }
    });
}

#[test]
fn deep_message_pack() {
    on_a_small_stack(|context| {
        for (abi, depth) in [("amdhsa", 100_000), ("amdpal", METADATA_DEPTH.most - 2), ("amdpal", 100_000)] {
            let size = 4 + depth;
            let note = format!(
                ".section .note,\"a\",@note\n.long 7, {size}, 32\n.asciz \"AMDGPU\"\n.p2align 2\n\
                     .byte 0x81, 0xa1, 0x61\n.fill {depth}, 1, 0x91\n.byte 0\n.p2align 2\n"
            );
            let source = format!(".amdgcn_target \"amdgcn-amd-{abi}--gfx900\"\n{}{note}", function("f"));
            match read(context, &assemble(context, &source).unwrap()) {
                Ok(listing) => assert!(listing.contains("s_endpgm")),
                Err(refusal) => assert!(depth > METADATA_DEPTH.most && refusal.contains(METADATA_DEPTH.what)),
            }
        }
    });
}

#[test]
fn deep_containers() {
    on_a_small_stack(|context| {
        let archive = |member: Vec<u8>, _| {
            let header = format!("!<arch>\n{:48}{:<10}`\n", "member/", member.len());
            [header.as_bytes(), &member].concat()
        };
        let object = assemble(context, &function("f")).unwrap();
        around(CONTAINER_DEPTH, |depth| read(context, &(0..depth).fold(object.clone(), archive)));
    });
}
