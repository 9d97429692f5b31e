//! The registers of image instructions, which follow from their modifiers and properties.

use crate::tables::{Field, Operand, Properties};
use crate::view::{DecodedOperand, VGPRS, View};

/// The most registers that an address list names.
pub const MOST_SLOTS: usize = 13;

/// The value of `dim` from which images are multisampled.
pub const FIRST_MSAA_DIM: u64 = 6;

/// How many registers hold the data.
pub fn data_width(view: &View) -> u8 {
    let components = if view.shape.is(Properties::GATHER) { 4 } else { view.field(Field::Dmask).count_ones().max(1) };
    let packed = view.target.processor.has_packed_d16() && view.field(Field::D16) != 0;
    (if packed { components.div_ceil(2) } else { components } + view.field(Field::Tfe) as u32) as u8
}

/// The tuples of an address, as the text shows them.
pub struct Address {
    widths: [u8; MOST_SLOTS],
    /// How many tuples the instruction has room for and needs.
    pub count: usize,
    /// How many it needs.
    pub needed: usize,
    /// Whether it is written as a list.
    pub is_list: bool,
}

impl Address {
    pub fn of(view: &View) -> Address {
        let (processor, slots) = (view.target.processor, slot_count(view));
        let mut widths = [1; MOST_SLOTS];
        let mut needed = parts(view, &mut widths);
        if needed > slots && (slots == 1 || processor.has_address_tuples()) {
            // The last slot takes the rest as one tuple, and no tuple has 13 to 15 registers.
            let rest: u8 =
                widths[slots - 1..needed.min(MOST_SLOTS)].iter().sum::<u8>() + needed.saturating_sub(MOST_SLOTS) as u8;
            (widths[slots - 1], needed) = (if rest > 12 { 16 } else { rest }, slots);
        }
        let count = needed.min(slots);
        Address { widths, count, needed, is_list: count > 1 }
    }

    pub fn read(&self, view: &View, operand: &Operand, slot: usize) -> DecodedOperand {
        let at = slot_position(view, operand, slot);
        let number = at.checked_sub(128).map_or_else(|| (view.bits >> at) as u8, |at| (view.last_word >> at) as u8);
        let (code, width) = (VGPRS + u16::from(number), self.widths[slot]);
        DecodedOperand { code, width, spelling: view.dialect.spelling(code, width), high: false }
    }

    /// How many registers it needs in all, if tuples of the `written` widths do not fit.
    pub fn mismatch(&self, view: &View, written: &[u8]) -> Option<u8> {
        let (widths, total) = (&self.widths[..self.count], self.widths[..self.needed].iter().sum());
        let fits = match written {
            // Only the descriptor knows the size.
            [_] if view.shape.bits_of(Field::Da).is_some() => true,
            // Older assemblers had no tuples of five to seven registers.
            [8] if !self.is_list && (5..8).contains(&total) && view.shape.bits_of(Field::Nsa).is_some() => true,
            _ => written == widths && self.count == self.needed,
        };
        (!fits).then_some(total)
    }

    /// Whether the words have bytes for addresses that are not used, and not zero.
    pub fn has_stray_slots(&self, view: &View, operand: &Operand) -> bool {
        (self.count..slot_count(view)).any(|slot| self.read(view, operand, slot).code != VGPRS)
    }

    /// Whether a shorter encoding has the same text.
    pub fn has_spare_words(&self, view: &View) -> bool {
        view.field(Field::Nsa) as usize > (self.count - 1).div_ceil(4)
    }
}

/// How many tuples the instruction has room for.
fn slot_count(view: &View) -> usize {
    1 + view.shape.bits_of(Field::Vaddrs).map_or(4 * view.field(Field::Nsa) as usize, |bits| bits.len() as usize / 8)
}

/// The lowest bit of the byte that holds a register of the address.
pub fn slot_position(view: &View, operand: &Operand, slot: usize) -> u32 {
    match (slot as u32, view.shape.bits_of(Field::Vaddrs)) {
        (0, _) => operand.bits.0[0].0.into(),
        (slot, Some(bits)) => bits.place(1 << (8 * (slot - 1))).trailing_zeros(),
        (slot, None) => 56 + 8 * slot,
    }
}

/// Writes the sizes of the parts that may lie apart from each other, and gives their number.
fn parts(view: &View, widths: &mut [u8; MOST_SLOTS]) -> usize {
    let (shape, processor, a16) = (view.shape, view.target.processor, view.field(Field::A16) != 0);
    let has = |one| usize::from(shape.is(one));
    if shape.is(Properties::RAY) {
        // A node, the ray's extent, its origin, its direction, and the direction's inverse or the nodes' offsets.
        let last = if shape.is(Properties::INSTANCED) { 1 + has(Properties::TWO_NODES) } else { 3 };
        let ray = [1 + has(Properties::NODE64), 1 + has(Properties::INSTANCED), 3, 3, last];
        let ray = &ray[..if a16 { 4 } else { 5 }];
        if !processor.has_address_tuples() {
            return ray.iter().sum();
        }
        widths.iter_mut().zip(ray).for_each(|(width, &part)| *width = part as u8);
        return ray.len();
    }
    let extras = has(Properties::TEXEL_OFFSET) + has(Properties::BIAS) + has(Properties::COMPARE);
    if shape.bits_of(Field::Dim).is_none() {
        // Only the descriptor knows the image's dimensions, so the text shows the least that the opcode reads.
        let is_array = processor.has_shown_array_address() && view.field(Field::Da) != 0;
        let (least, left) = (extras + has(Properties::GRADIENTS) + 1, 256 - view.field(Field::Vaddr) as usize);
        return if is_array && least + 2 <= left { least + 2 } else { least };
    }
    // Coordinates and gradients of 1D, 2D, 3D, cube, 1D array, 2D array, 2D MSAA and 2D MSAA array images.
    let (coordinates, slopes) =
        [(1, 1), (2, 2), (3, 3), (3, 2), (2, 1), (3, 2), (3, 2), (4, 2)][view.field(Field::Dim) as usize & 7];
    let components: usize = coordinates * (1 - has(Properties::NO_COORDINATES)) + has(Properties::LOD);
    let gradients = 2 * if shape.is(Properties::G16) { usize::div_ceil(slopes, 2) } else { slopes };
    extras + has(Properties::GRADIENTS) * gradients + if a16 { components.div_ceil(2) } else { components }
}
