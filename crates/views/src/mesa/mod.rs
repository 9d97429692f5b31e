//! The listings of Mesa's shader compiler, ACO: writing them, and the text that ACO asks a disassembler for.
//!
//! ```
//! use wavelens_object::{Input, Options};
//! use wavelens_views::mesa;
//!
//! let report = "(invalid instruction) ; f4281a04\n exp null off, off, off, off ; fa000090 bf810000";
//! let options = Options { target: Some("navi21".parse()?), wave: None };
//! let shader = Input::from_bytes("report", report).as_found(options).next().unwrap()?;
//! let listing = mesa::render(shader.into())?;
//! assert!(listing.contains("s_buffer_load_dwordx4 s[104:107], s[8:11], 0x90"));
//! # Ok::<(), wavelens_base::Error>(())
//! ```

pub mod clrx;
mod write;

pub use write::{render, write};

use wavelens_isa::{Field, Instruction, Printed, Role, Status, Text};

/// Appends an instruction as ACO may show it, with `print` to give its plain text.
///
/// An illegal one names its rule in a C comment. RADV's hang reports split a line at `;`, and keep it in 160 bytes.
#[inline(always)]
pub fn append_text(instruction: &Instruction, out: &mut Text, print: impl FnOnce(&mut Text) -> Printed) {
    let start = out.len();
    let printed = print(out);
    if instruction.size() > 8 && instruction.field(Field::Nsa).is_some() {
        space_as_llvm(instruction, start, out);
    }
    if printed.status == Status::Illegal {
        append_broken_rule(instruction, out);
    }
}

/// LLVM puts two spaces after the mnemonic of a sampler with a list of addresses. So do we, and a listing differs from
/// the driver's own only where that is wrong.
#[cold]
fn space_as_llvm(instruction: &Instruction, start: usize, out: &mut Text) {
    let mut has_sampler = false;
    instruction.accesses(|access| has_sampler |= access.role == Role::Sampler);
    if let Some(mnemonic) = instruction.mnemonic().filter(|_| has_sampler) {
        let end = start + mnemonic.name().len();
        let operands = out.as_bytes()[end..].to_vec();
        out.truncate(end);
        out.byte(b' ');
        out.push(operands);
    }
}

#[cold]
fn append_broken_rule(instruction: &Instruction, out: &mut Text) {
    out.push(" /* illegal: ");
    instruction.notes().iter().take(1).for_each(|note| out.push(note.rule));
    out.push(" */");
}
