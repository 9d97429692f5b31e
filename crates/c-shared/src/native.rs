//! The contexts that wavelens answers itself.

use std::cell::RefCell;
use std::ffi::{c_char, c_void};

use interface::boundary::{with_own, write_text};
use wavelens::features::Features;
use wavelens::isa::{Processor, Target};
use wavelens::listing::branch_target;
use wavelens::mesa;

use crate::labels::Labels;
use crate::recent::{LINE_BYTES, Probe, Reading, Recent};

/// The bytes of the longest instruction.
pub const LONGEST: u64 = 20;

/// Markup, hexadecimal immediates, the other syntax, comments and colour. For AMD GPUs LLVM takes each and changes
/// nothing. Latencies, which it does add, are not among them.
const IDLE_OPTIONS: u64 = 1 | 2 | 4 | 8 | 32;

thread_local! {
    static RECENT: RefCell<Recent> = RefCell::default();
}

pub struct Native {
    target: Target,
    reading: Reading,
    labels: Option<Labels>,
}

impl Native {
    /// `None` unless the processor is a known AMD GPU.
    ///
    /// # Safety
    ///
    /// With Mesa's triple, `info` is as [`Labels::new`] asks.
    pub unsafe fn new(triple: &str, cpu: &str, features: &str, info: *const c_void) -> Option<Native> {
        let (architecture, system) = triple.split_once('-').unwrap_or((triple, ""));
        let version = architecture.strip_prefix("amdgpu").or((architecture == "amdgcn").then_some(""))?;
        let processor = match (cpu, version) {
            // As in LLVM's tools.
            ("" | "generic", "") => Processor::find(if system.contains("amdhsa") { "gfx700" } else { "gfx600" }),
            ("" | "generic", _) => of_version(version),
            _ => Processor::find(cpu),
        }?;
        let mut known = Features::default();
        // As in LLVM, an unknown feature changes nothing.
        features.split(',').for_each(|feature| _ = known.add(feature));
        // Other callers pass anything as `info`.
        // SAFETY: the caller's promise.
        let labels = (system == "mesa-mesa3d").then(|| unsafe { Labels::new(info) }).flatten();
        let target = known.apply(Target::new(processor));
        Some(Native { target, reading: Reading::of(target), labels })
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
        let probe = Probe::new(code, self.reading);
        with_own(&RECENT, |recent| {
            let Some(line) = probe.and_then(|probe| recent.find(probe)) else {
                let size = self.draft(code, address, probe, recent);
                // SAFETY: the caller's promise.
                return size.inspect(|_| unsafe { write_text(recent.draft.as_bytes(), out, room) }).unwrap_or(0);
            };
            // SAFETY: the caller's promise. A copy of constant size has no branch on the text's length.
            unsafe {
                if room >= LINE_BYTES && !out.is_null() {
                    out.cast::<[u8; LINE_BYTES]>().write(line.text);
                } else {
                    write_text(&line.text[..line.length.into()], out, room);
                }
            }
            line.size.into()
        })
    }

    #[inline(never)]
    fn draft(&self, code: &[u8], address: u64, probe: Option<Probe>, recent: &mut Recent) -> Option<usize> {
        let instruction = self.target.decode(code).filter(|instruction| instruction.mnemonic().is_some())?;
        let reached = branch_target(address, &instruction);
        let label = self.labels.as_ref().and_then(|labels| labels.at(reached?));
        recent.draft.clear();
        recent.draft.byte(b'\t');
        mesa::append_text(&instruction, &mut recent.draft, |out| instruction.print(out, label));
        // A branch's text depends on where it is.
        if let (Some(probe), None) = (probe, reached) {
            recent.keep(probe, instruction.size());
        }
        Some(instruction.size())
    }
}

/// From LLVM 24 on, `amdgpu10.30` in a triple is gfx1030, and `amdgpu10.3` is gfx10-3-generic.
fn of_version(version: &str) -> Option<Processor> {
    let names = [format!("gfx{}", version.replace('.', "")), format!("gfx{}-generic", version.replace('.', "-"))];
    names.iter().find_map(|name| Processor::find(name))
}
