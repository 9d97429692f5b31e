//! The output of CLRX's `clrxdisasm -r`, which ACO reads for gfx6 and gfx7, and wherever Mesa has no LLVM.
//!
//! The layout is CLRX's, and the instructions are in LLVM's syntax.

use std::fmt::Write;

use wavelens_base::names::printable;
use wavelens_base::{Memo, Result};
use wavelens_isa::{Target, Text, Wave};
use wavelens_object::pasted::evidence;
use wavelens_object::{Input, Options, Stream};

use crate::listing;

/// ACO crashes on a line of 2047 bytes, and a character has up to four.
const NAME_CHARACTERS: usize = 500;

/// Lists a file of bare code for the chip named `gpu`. Without a `wave`, the code's use of `exec` decides.
///
/// ```
/// use wavelens_object::Input;
/// use wavelens_views::mesa::clrx;
///
/// let text = clrx::listing(&Input::from_bytes("loop", &b"\xff\xff\x82\xbf"[..]), "bonaire", None)?;
/// assert!(text.to_string().ends_with(".gpu Bonaire\n.text\n.L0_0:\n/*000000000000*/ s_branch .L0_0\n"));
/// # Ok::<(), wavelens_base::Error>(())
/// ```
pub fn listing(input: &Input, gpu: &str, wave: Option<Wave>) -> Result<Text> {
    let target: Target = gpu.parse()?;
    let wave = wave.or_else(|| evidence::wave_of_code(target, input.bytes()));
    let wave = wave.or(target.processor.has_wave64().then_some(Wave::W64));
    let object = input.as_raw(Options { target: Some(target), wave })?;

    let (mut out, mut memo, mut label) = (Text::new(), Memo::default(), Text::new());
    let name = printable(input.name().as_bytes()).replace("*/", r"*\/");
    _ = write!(out, "/* Disassembling '{name:.NAME_CHARACTERS$}' */\n.rawcode\n.gpu {}\n.text\n", spelled(gpu));
    for function in object.functions() {
        let stream = Stream::of(function);
        let mut labels = stream.branch_targets();
        // ACO's last block may be empty.
        let leaves = stream.transfers.iter().any(|transfer| transfer.branch_target() == Some(function.end()));
        labels.extend(leaves.then_some(function.end()));
        let mut ahead = labels.iter().copied().peekable();
        for (address, instruction) in stream.instructions() {
            ahead.next_if_eq(&address).into_iter().for_each(|address| define_label(address, &mut out));
            append_offset(address, &mut out);
            label.clear();
            let target = instruction.branch_target(address).filter(|target| labels.binary_search(target).is_ok());
            target.into_iter().for_each(|target| append_label(target, &mut label));
            let label = target.map(|_| label.as_bytes());
            super::append_text(&instruction, &mut out, |out| memo.print(&instruction, out, label));
            out.byte(b'\n');
        }
        if let Some((address, bytes)) = listing::leftover(function) {
            append_offset(address, &mut out);
            _ = writeln!(out, "{bytes}");
        }
        ahead.for_each(|end| define_label(end, &mut out));
    }
    Ok(out)
}

/// `Bonaire` or `GFX700`.
fn spelled(gpu: &str) -> String {
    let mut name = gpu.trim().to_ascii_lowercase();
    let capitals = if name.starts_with("gfx") { 3 } else { 1 };
    name.get_mut(..capitals).into_iter().for_each(str::make_ascii_uppercase);
    name
}

fn append_offset(address: u64, out: &mut Text) {
    out.push("/*");
    out.hex_digits::<false>(address, 12);
    out.push("*/ ");
}

fn append_label(address: u64, out: &mut Text) {
    _ = write!(out, ".L{address}_0");
}

fn define_label(address: u64, out: &mut Text) {
    append_label(address, out);
    out.push(":\n");
}
