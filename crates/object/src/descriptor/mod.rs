//! Kernel descriptors: what the hardware is told about a kernel, and the directives that spell it.

mod allocation;
mod dispatch;
mod fields;
mod kernel_code;
mod settings;

pub use allocation::RegisterCounts;
pub use dispatch::InitialValue;
pub use fields::{Field, FieldPlace};
pub use kernel_code::KernelCode;
pub use settings::{Fault, Settings, extra_sgprs};

use wavelens_isa::{Processor, Wave};

/// The 64-byte kernel descriptor of code objects from version 3 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    words: [u32; 16],
    processor: Processor,
}

impl Descriptor {
    /// In bytes.
    pub const SIZE: usize = 64;
    /// Where the offset to the kernel's code lies, in bytes.
    pub const ENTRY_AT: usize = 16;

    /// The descriptor at the start of `bytes`; `None` if they are too few.
    pub fn read(bytes: &[u8], processor: Processor) -> Option<Descriptor> {
        let (words, _) = bytes.get(..Self::SIZE)?.as_chunks();
        Some(Descriptor { words: std::array::from_fn(|at| u32::from_le_bytes(words[at])), processor })
    }

    /// The one that a runtime finds under a symbol, whose bytes start with `bytes`. In code object version 2, a
    /// kernel's own symbol `has_header`.
    pub fn of_symbol(name: &[u8], has_header: bool, bytes: &[u8], processor: Processor) -> Option<Descriptor> {
        match has_header {
            true => Some(KernelCode::read(bytes, processor)?.descriptor()),
            false => name.ends_with(b".kd").then(|| Descriptor::read(bytes, processor))?,
        }
    }

    /// The processor that it is for.
    pub fn processor(&self) -> Processor {
        self.processor
    }

    /// As it is stored.
    pub fn to_bytes(&self) -> [u8; Self::SIZE] {
        std::array::from_fn(|at| self.words[at / 4].to_le_bytes()[at % 4])
    }

    /// The bits of a field; 0 where the processor has no such field.
    pub fn get(&self, field: Field) -> u32 {
        field.row(self.processor).map_or(0, |row| (self.words[row.word] & row.mask(self.processor)) >> row.shift)
    }

    /// Bytes from the descriptor to the kernel's first instruction.
    pub fn entry_offset(&self) -> i64 {
        let at = Self::ENTRY_AT / 4;
        i64::from(self.words[at]) | i64::from(self.words[at + 1]) << 32
    }

    /// The kernel's wave size.
    pub fn wave(&self) -> Wave {
        if self.get(Field::Wave32) == 1 || !self.processor.has_wave64() { Wave::W32 } else { Wave::W64 }
    }

    /// How many vector registers the kernel may use, AGPRs included where they share the allocation.
    pub fn vgprs(&self) -> u32 {
        (self.get(Field::VgprBlocks) + 1) * self.vgpr_block()
    }

    /// How many SGPRs it asks for, vcc and the like included; `None` where every wave has them all.
    pub fn sgprs(&self) -> Option<u32> {
        self.processor.has_sgpr_allocation().then(|| (self.get(Field::SgprBlocks) + 1) * SGPR_BLOCK)
    }

    /// How many of [`Descriptor::vgprs`] are VGPRs, where the rest are AGPRs.
    pub fn accum_offset(&self) -> Option<u32> {
        self.processor.has_accum_offset().then(|| (self.get(Field::AccumOffset) + 1) * 4)
    }

    /// How many VGPRs and how many AGPRs the kernel may name.
    pub fn vgprs_and_agprs(&self) -> (u32, u32) {
        match (self.vgprs(), self.accum_offset()) {
            (total, Some(split)) => (split.min(total), total.saturating_sub(split)),
            (each, None) => (each, each),
        }
    }

    /// The fewest vector registers and SGPRs for which a compiler would ask for as many blocks as this does.
    #[doc(hidden)]
    pub fn least_registers(&self) -> (u32, u32) {
        (self.vgprs() + 1 - self.vgpr_block(), self.sgprs().map_or(0, |sgprs| sgprs + 1 - SGPR_BLOCK))
    }

    fn vgpr_block(&self) -> u32 {
        let processor = self.processor;
        if self.get(Field::Wave32) == 1 { processor.vgpr_block_wave32() } else { processor.vgpr_block_wave64() }
    }

    /// Gives whether the processor has such a field, with room for the bits.
    pub(crate) fn set_if_it_fits(&mut self, field: Field, bits: u64) -> bool {
        let fits = field.row(self.processor).is_some_and(|row| bits <= row.largest().into());
        if fits {
            self.set(field, bits as u32);
        }
        fits
    }

    fn set(&mut self, field: Field, bits: u32) {
        if let Some(row) = field.row(self.processor) {
            let mask = row.mask(self.processor);
            self.words[row.word] = self.words[row.word] & !mask | bits << row.shift & mask;
        }
    }
}

/// SGPRs in one unit of a descriptor's count.
const SGPR_BLOCK: u32 = 8;

/// A processor's major, minor and stepping numbers, as notes, headers and predefined symbols give them.
pub fn version(processor: Processor) -> [u32; 3] {
    let last = processor.name().chars().next_back().filter(|_| !processor.is_generic());
    [
        processor.version_major(),
        processor.version_minor(),
        last.and_then(|digit| digit.to_digit(16)).unwrap_or(processor.generic_stepping()),
    ]
}

/// The processor that the three numbers of an old code object's note stand for.
pub fn processor_of_version(numbers: [u32; 3]) -> Option<Processor> {
    let numbers = match numbers {
        [8, 0, 0] => [8, 0, 2],
        [8, 0, 4] => [8, 0, 3],
        // An odd stepping is the one before it, with xnack.
        [9, 0, stepping @ ..8] => [9, 0, stepping & !1],
        _ => numbers,
    };
    Processor::all().find(|&processor| !processor.is_generic() && version(processor) == numbers)
}
