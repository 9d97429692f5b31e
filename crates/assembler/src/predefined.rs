//! Symbols that the assembler defines. Each is made when the source first names it.

use wavelens_isa::{File, Instruction, Target};
use wavelens_object::descriptor::version;

use super::Outcome;
use super::expression::Expression;
use super::symbols::{Definition, Symbols};

/// The symbols that count the registers named so far.
const COUNTERS: [(&str, File); 5] = [
    (".amdgcn.next_free_vgpr", File::Vector),
    (".amdgcn.next_free_sgpr", File::Scalar),
    (".kernel.vgpr_count", File::Vector),
    (".kernel.sgpr_count", File::Scalar),
    (".kernel.agpr_count", File::Accumulator),
];

#[derive(Default)]
pub struct Predefined {
    pub target: Option<Target>,
    /// HSA has the `.amdgcn.` names and other runtimes the rest. Sources ask which are there.
    pub is_hsa: bool,
    /// Whether the source names a register counter. Counting costs time, so it waits for that.
    pub wants_counters: bool,
}

impl Predefined {
    pub fn value(&mut self, name: &[u8]) -> Option<i64> {
        let version = |part: usize| Some(version(self.target?.processor)[part].into());
        match name {
            _ if name.starts_with(b".") && name.starts_with(b".amdgcn.") != self.is_hsa => None,
            b".amdgcn.gfx_generation_number" | b".option.machine_version_major" => version(0),
            b".amdgcn.gfx_generation_minor" | b".option.machine_version_minor" => version(1),
            b".amdgcn.gfx_generation_stepping" | b".option.machine_version_stepping" => version(2),
            b"UC_VERSION_GFX7" => Some(0),
            b"UC_VERSION_GFX10" => Some(4),
            b"UC_VERSION_GFX11" => Some(6),
            b"UC_VERSION_GFX12" => Some(9),
            b"UC_VERSION_W64_BIT" => Some(0x2000),
            b"UC_VERSION_W32_BIT" => Some(0x4000),
            b"UC_VERSION_MDP_BIT" => Some(0x8000),
            _ if COUNTERS.iter().any(|counter| counter.0.as_bytes() == name) => {
                self.wants_counters = true;
                Some(0)
            }
            _ => None,
        }
    }
}

impl Symbols {
    /// Raises the counters past the registers that an instruction names. Gives those that rise.
    pub fn count_registers(&mut self, instruction: &Instruction) -> Vec<&'static str> {
        let sgprs = instruction.target().processor.sgpr_count() as u16;
        let mut ends = [0; 3];
        instruction.accesses(|access| {
            let registers = access.registers;
            if !access.implicit && (registers.file != File::Scalar || registers.first < sgprs) {
                ends[registers.file as usize] = ends[registers.file as usize].max(registers.first + registers.count);
            }
        });
        let (is_hsa, mut risen) = (self.predefined.is_hsa, Vec::new());
        for (name, file) in COUNTERS.into_iter().filter(|counter| counter.0.starts_with(".amdgcn.") == is_hsa) {
            let symbol = self.named(name.as_bytes());
            self.mark_as_varying(symbol);
            if let Definition::Variable(Expression::Number(count)) = &mut self.entries[symbol].definition {
                let end = i64::from(ends[file as usize]);
                risen.extend((end > *count).then_some(name));
                *count = end.max(*count);
            }
        }
        risen
    }

    /// Starts the `.kernel.*` counters anew, if they are in use.
    pub fn start_kernel(&mut self) -> Outcome {
        for (name, _) in COUNTERS.iter().filter(|counter| counter.0.starts_with(".kernel")) {
            if self.predefined.wants_counters && !self.predefined.is_hsa {
                let symbol = self.named(name.as_bytes());
                self.assign(symbol, Expression::Number(0), 0..0)?;
            }
        }
        Ok(())
    }
}
