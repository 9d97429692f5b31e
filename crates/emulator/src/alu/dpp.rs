//! DPP: the first source comes from another lane.

use wavelens_isa::{Field, Instruction};

use super::Step;
use crate::simd::vectorized;
use crate::wave::{LANES, Lanes, Wave};

/// Which lane each lane reads, and what happens if it cannot.
pub struct Dpp {
    /// A number past all lanes where there is none.
    from: [u32; LANES],
    /// The lanes that the row and bank masks allow to write.
    allowed: u64,
    /// Whether a lane that cannot read gets 0. Otherwise it does not write.
    reads_zero: bool,
    /// Whether lanes that are off can be read.
    reads_inactive: bool,
}

impl Dpp {
    /// `None` for a control that is reserved.
    pub fn of(instruction: &Instruction) -> Option<Dpp> {
        let field = |field| instruction.field(field).unwrap_or(0);
        let reads_inactive = instruction.dpp_fetches_inactive();
        if let Some(selects) = instruction.field(Field::Dpp8) {
            let from = std::array::from_fn(|lane| lane as u32 & !7 | selects >> (3 * (lane & 7)) & 7);
            return Some(Dpp { from, allowed: !0, reads_zero: true, reads_inactive });
        }
        let (mut from, mut allowed) = ([0; LANES], 0);
        for (lane, from) in (0..).zip(&mut from) {
            *from = source_lane(field(Field::DppCtrl), lane)?;
            allowed |=
                u64::from(field(Field::RowMask) >> (lane / 16) & field(Field::BankMask) >> (lane / 4 % 4) & 1) << lane;
        }
        Some(Dpp { from, allowed, reads_zero: field(Field::BoundCtrl) != 0, reads_inactive })
    }

    /// Copies one row to another, and leaves to later steps only the lanes that may write.
    pub fn step(self, source: u16, copy: u16) -> Step {
        Step::new(move |wave, lanes| lanes & self.allowed & shuffle(&self, wave, source, copy))
    }
}

fn source_lane(control: u32, lane: u32) -> Option<u32> {
    const NONE: u32 = u32::MAX;
    let (row, column, amount) = (lane & !15, lane & 15, control & 15);
    let in_row = |column: u32| if column < 16 { row + column } else { NONE };
    Some(match control {
        0x000..=0x0ff => lane & !3 | control >> (2 * (lane & 3)) & 3, // quad_perm
        0x101..=0x10f => in_row(column + amount),                     // row_shl
        0x111..=0x11f => in_row(column.wrapping_sub(amount)),         // row_shr
        0x121..=0x12f => row + (column + 16 - amount) % 16,           // row_ror
        0x130 => lane + 1,                                            // wave_shl
        0x134 => (lane + 1) % 64,                                     // wave_rol
        0x138 => lane.wrapping_sub(1),                                // wave_shr
        0x13c => (lane + 63) % 64,                                    // wave_ror
        0x140 => lane ^ 15,                                           // row_mirror
        0x141 => lane ^ 7,                                            // row_half_mirror
        0x142 => row.wrapping_sub(1),                                 // row_bcast:15
        0x143 => (lane & 32).wrapping_sub(1),                         // row_bcast:31
        0x150..=0x15f => row + amount,                                // row_share, row_newbcast
        0x160..=0x16f => lane ^ amount,                               // row_xmask
        _ => return None,
    })
}

vectorized! {
    /// Gives the lanes that have a value.
    fn shuffle(dpp: &Dpp, wave: &mut Wave, source: u16, copy: u16) -> u64 {
        let readable = if dpp.reads_inactive { wave.all_lanes() } else { wave.exec() };
        let (source, mut values, mut found) = (wave.row(source), Lanes::ZERO, 0);
        for (lane, &from) in dpp.from.iter().enumerate() {
            let is_found = readable.unbounded_shr(from) & 1;
            values[lane] = source[from as usize % LANES] & (is_found as u32).wrapping_neg();
            found |= is_found << lane;
        }
        *wave.row_mut(copy) = values;
        if dpp.reads_zero { !0 } else { found }
    }
}
