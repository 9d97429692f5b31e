//! Counts the registers that a function's own instructions name, for a kernel whose metadata states too few.

use std::cell::RefCell;

use wavelens_base::recent::{self, Recent};
use wavelens_isa::{File, Instruction, RawInstruction, Registers};

use crate::descriptor::RegisterCounts;
use crate::{Function, Stream};

/// One past the highest numbered register of each [`File`], and then 1 for vcc.
type Ends = [u16; 4];

#[derive(Clone, Copy)]
struct Slot(u128, Ends);

impl recent::Slot for Slot {
    const EMPTY: Slot = Slot(0, [0; 4]);
    const MOST: usize = 1 << 14;
}

pub(super) fn of(function: &Function) -> RegisterCounts {
    thread_local!(static RECENT: RefCell<Recent<Slot>> = RefCell::default());
    let mut ends = Ends::default();
    RECENT.with_borrow_mut(|recent| {
        for (_, raw, code) in Stream::of(function).raw_instructions() {
            let known = recent.get(raw.hash()).filter(|slot| slot.0 == raw.key()).map(|slot| slot.1);
            let own = known.unwrap_or_else(|| {
                let own = function.target.decode(code).as_ref().map_or([0; 4], ends_of);
                if raw.size() <= RawInstruction::HELD_BYTES {
                    *recent.claim(raw.hash()) = Slot(raw.key(), own);
                }
                own
            });
            ends = std::array::from_fn(|index| ends[index].max(own[index]));
        }
    });
    let [sgprs, vgprs, agprs] = [File::Scalar, File::Vector, File::Accumulator].map(|file| ends[file as usize].into());
    RegisterCounts { vgprs, agprs, sgprs, uses_vcc: ends[3] != 0 }
}

#[inline(never)]
fn ends_of(instruction: &Instruction) -> Ends {
    let (mut ends, numbered) = (Ends::default(), instruction.target().processor.sgpr_count());
    instruction.accesses(|access| {
        let Registers { file, first, count, .. } = access.registers;
        match file == File::Scalar && u32::from(first + count) > numbered {
            true => ends[3] |= u16::from(first & !1 == Registers::VCC_LO),
            false => ends[file as usize] = ends[file as usize].max(first + count),
        }
    });
    ends
}
