//! How far into LDS code is seen to reach, going by its instructions alone.

use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_isa::{Field, Instruction, Opcode, Role, Unit};

use super::{CodeObject, Function};
use crate::Stream;
use crate::stream::pc_relative::ReturnAddresses;

/// The operand `src_shared_base`, and the hardware register that held it for earlier compilers.
const SHARED_BASE: u32 = 235;
const SH_MEM_BASES: u32 = 15 | 16 << 6 | 15 << 11;

impl Function {
    /// Whether it has an access to LDS at an offset of `least` or more.
    #[doc(hidden)]
    pub fn uses_lds_from(&self, least: u32) -> bool {
        self.lds_offsets(least).next().is_some()
    }

    /// A flat instruction reaches LDS through an address that is made from its base, which counts as offset 0.
    fn lds_offsets(&self, least: u32) -> impl Iterator<Item = u32> {
        // On every processor an LDS instruction has these top bits, and its offset in the low half. That spares decoding
        // the other words.
        const LDS: u32 = 0b110110;
        const SCALAR: u32 = 0b10;
        let may_count = move |word: u32| match least {
            0 if word >> 30 == SCALAR => word & 0xff == SHARED_BASE || word & 0xffff == SH_MEM_BASES,
            _ => word >> 26 == LDS && word & 0xffff >= least,
        };
        let stream = std::cell::LazyCell::new(|| Stream::of(self));
        let words = self.code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        words.enumerate().filter(move |&(_, word)| may_count(word)).filter_map(move |(index, _)| {
            let offset = lds_offset(&self.target.decode(&self.code[4 * index..])?).filter(|&it| it >= least)?;
            stream.has_instruction_at(self.address.wrapping_add(4 * index as u64)).then_some(offset)
        })
    }
}

fn lds_offset(instruction: &Instruction) -> Option<u32> {
    if instruction.unit() == Unit::Lds {
        let is_access = instruction.memory_type().is_some() && instruction.field(Field::Gds) != Some(1);
        return is_access.then(|| instruction.field(Field::Offset).unwrap_or(0));
    }
    let source = instruction.operand(Role::Src0).and_then(|operand| operand.registers());
    let reads_register =
        instruction.opcode() == Some(Opcode::S_GETREG_B32) && instruction.field(Field::Simm16) == Some(SH_MEM_BASES);
    (reads_register || source.is_some_and(|it| u32::from(it.first) == SHARED_BASE)).then_some(0)
}

/// The functions of a code object that are no kernels.
pub(super) struct Callees {
    /// By section and address.
    all: FxHashMap<(usize, u64), Callee>,
    /// The highest offset of any.
    reach: Option<u32>,
}

struct Callee {
    reach: Option<u32>,
    calls: Calls,
}

/// The function that each call leads to; `None` where that is not known.
type Calls = Vec<Option<(usize, u64)>>;

fn calls(object: &CodeObject, function: &Function) -> Calls {
    let stream = Stream::of(function);
    let returns = ReturnAddresses::of(&stream);
    let leaving = stream.transfers.iter().filter(|it| match it.target {
        Some(target) => !(function.address..function.end()).contains(&target),
        None => !returns.is_return(&it.instruction),
    });
    let callee = |target: u64| object.function_at(object.section_at(target).unwrap_or(function.section), target);
    leaving.map(|transfer| transfer.target.and_then(callee).map(|it| (it.section, it.address))).collect()
}

impl Callees {
    pub fn of(object: &CodeObject) -> Callees {
        let functions = Vec::from_iter(object.functions().iter().filter(|function| !function.is_entry()));
        let reaches = Vec::from_iter(functions.iter().map(|function| function.lds_offsets(0).max()));
        let reach = reaches.iter().copied().max().flatten();
        let callee =
            |(it, reach): (&Function, _)| ((it.section, it.address), Callee { reach, calls: calls(object, it) });
        Callees { all: functions.into_iter().zip(reaches).filter(|_| reach.is_some()).map(callee).collect(), reach }
    }

    /// Whether a function that a kernel may call has an access to LDS at an offset of `least` or more.
    pub fn use_lds_from(&self, object: &CodeObject, kernel: &Function, least: u32) -> bool {
        if self.reach < Some(least) {
            return false;
        }
        let (mut waiting, mut seen) = (calls(object, kernel), FxHashSet::default());
        while let Some(call) = waiting.pop() {
            let Some(start) = call else { return true };
            if let Some(callee) = self.all.get(&start).filter(|_| seen.insert(start)) {
                if callee.reach >= Some(least) {
                    return true;
                }
                waiting.extend(&callee.calls);
            }
        }
        false
    }
}
