//! The contexts that wavelens answers itself.

use std::cell::RefCell;
use std::ffi::{c_char, c_void};

use interface::boundary::{with_own, write_text};
use wavelens_base::Memo;
use wavelens_isa::{Processor, RawInstruction, Skimmer, Target, Text, Triple};
use wavelens_object::features::Features;
use wavelens_views::mesa;

use crate::labels::Labels;

/// The bytes of the longest instruction.
pub const LONGEST: u64 = 20;

/// Markup, hexadecimal immediates, the other syntax, comments and colour. For AMD GPUs LLVM takes each and changes
/// nothing. Latencies, which it does add, are not among them.
const IDLE_OPTIONS: u64 = 1 | 2 | 4 | 8 | 32;

/// The lines that a thread has written lately. They do not belong to a context: Mesa makes one for each shader.
#[derive(Default)]
struct Recent {
    lines: Memo<()>,
    /// Where a new line is made.
    draft: Text,
}

thread_local! {
    static RECENT: RefCell<Recent> = RefCell::default();
}

pub struct Native {
    skimmer: Skimmer,
    labels: Option<Labels>,
}

impl Native {
    /// `None` unless the processor is a known AMD GPU.
    ///
    /// # Safety
    ///
    /// With Mesa's triple, `info` is as [`Labels::new`] asks.
    pub unsafe fn new(triple: &str, cpu: &str, features: &str, info: *const c_void) -> Option<Native> {
        let triple = Triple::parse(triple)?;
        let processor =
            if matches!(cpu, "" | "generic") { triple.target().ok()?.processor } else { Processor::find(cpu)? };
        let mut known = Features::default();
        // As in LLVM, an unknown feature changes nothing.
        features.split(',').for_each(|feature| _ = known.add(feature));
        // Other callers pass anything as `info`.
        // SAFETY: the caller's promise.
        let labels = triple.has("mesa3d").then(|| unsafe { Labels::new(info) }).flatten();
        Some(Native { skimmer: Skimmer::new(known.apply(Target::new(processor))), labels })
    }

    pub fn takes(options: u64) -> bool {
        options & !IDLE_OPTIONS == 0
    }

    /// Writes the line of the first instruction, if that is whole and known, and gives its size.
    ///
    /// # Safety
    ///
    /// `out` is NULL, or has `room` bytes.
    #[inline(always)]
    pub unsafe fn disassemble(&self, code: &[u8], address: u64, out: *mut c_char, room: usize) -> usize {
        let Some(raw) = self.skimmer.skim(code) else { return 0 };
        with_own(&RECENT, |recent| {
            if room > Memo::<()>::LONGEST && !out.is_null() {
                let mut end = out.cast::<u8>();
                // SAFETY: all the pieces and a NUL fit. A copy of constant size has no branch on the text's length.
                unsafe {
                    let known = recent.lines.recall(raw, |piece, len| {
                        end.copy_from_nonoverlapping(piece.as_ptr(), piece.len());
                        end = end.add(len);
                    });
                    if known.is_some() {
                        end.write(0);
                        return raw.size();
                    }
                }
            }
            // SAFETY: the caller's promise.
            unsafe { self.write_new(code, raw, address, recent, out, room) }
        })
    }

    /// The same, for an instruction whose line is not known or may not fit.
    #[inline(never)]
    unsafe fn write_new(
        &self,
        code: &[u8],
        raw: RawInstruction,
        address: u64,
        Recent { lines, draft }: &mut Recent,
        out: *mut c_char,
        room: usize,
    ) -> usize {
        let Some(instruction) = self.skimmer.target().decode(code).filter(|it| it.mnemonic().is_some()) else {
            return 0;
        };
        let reached = instruction.branch_target(address);
        let label = self.labels.as_ref().and_then(|labels| labels.at(reached?));
        draft.clear();
        draft.byte(b'\t');
        mesa::append_text(&instruction, draft, |out| instruction.print(out, label));
        // A branch's text depends on where it is.
        if reached.is_none() {
            lines.keep(raw, draft, 0, ());
        }
        // SAFETY: the caller's promise.
        unsafe { write_text(draft.as_bytes(), out, room) };
        instruction.size()
    }
}
