//! The contexts that wavelens answers itself.

use std::ffi::c_void;

use interface::printer::with_printer;
use wavelens::features::Features;
use wavelens::isa::{Processor, Target};
use wavelens::listing::branch_target;
use wavelens::mesa;

use crate::labels::Labels;

/// The bytes of the longest instruction.
pub const LONGEST: u64 = 20;

/// Markup, hexadecimal immediates, the other syntax, comments and colour. For AMD GPUs LLVM takes each and changes
/// nothing. Latencies, which it does add, are not among them.
const IDLE_OPTIONS: u64 = 1 | 2 | 4 | 8 | 32;

pub struct Native {
    target: Target,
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
        Some(Native { target: known.apply(Target::new(processor)), labels })
    }

    pub fn takes(options: u64) -> bool {
        options & !IDLE_OPTIONS == 0
    }

    /// Gives `deliver` the line of the first instruction, if that is whole and known, and gives its size.
    #[inline(always)]
    pub fn disassemble(&self, code: &[u8], address: u64, deliver: impl FnOnce(&[u8])) -> usize {
        let Some(instruction) = self.target.decode(code).filter(|instruction| instruction.mnemonic().is_some()) else {
            return 0;
        };
        let label = self.labels.as_ref().and_then(|labels| labels.at(branch_target(address, &instruction)?));
        with_printer(|memo, line| {
            line.byte(b'\t');
            mesa::append_text(&instruction, label, memo, line);
            deliver(line.as_bytes());
        });
        instruction.size()
    }
}

/// From LLVM 24 on, `amdgpu10.30` in a triple is gfx1030, and `amdgpu10.3` is gfx10-3-generic.
fn of_version(version: &str) -> Option<Processor> {
    let names = [format!("gfx{}", version.replace('.', "")), format!("gfx{}-generic", version.replace('.', "-"))];
    names.iter().find_map(|name| Processor::find(name))
}
