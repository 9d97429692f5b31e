//! Buffer descriptors: where an index and an offset lead, and whether they are in range.

use std::array;

use wavelens_isa::Processor;

use super::space::Owner;
use crate::wave::Wave;

/// The four words that describe a buffer, in any generation's layout.
#[derive(Clone, Copy)]
pub(crate) struct Descriptor {
    pub base: u64,
    pub stride: u64,
    pub records: u64,
    /// Whether the number of the lane is added to the index.
    pub adds_lane: bool,
    /// The bytes of an element and the indices of a group, if the elements of records are interleaved.
    pub swizzle: Option<(u64, u64)>,
    /// The format, as a typed instruction's field has it.
    pub format: u32,
    /// Three bits for each component of a formatted access.
    pub selects: u32,
    pub check: Check,
}

/// What must hold for an access to be in range.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Check {
    Always,
    Never,
    /// It ends within so many bytes as there are records.
    Bytes,
    /// The index is that of a record.
    Index,
    /// That, and it ends within the record.
    IndexAndOffset,
    /// It ends within both the bytes and the record.
    BytesAndOffset,
}

impl Descriptor {
    /// `is_indexed` says that the instruction gives an index.
    pub fn read(wave: &Wave, first: u16, is_indexed: bool) -> Descriptor {
        let words: [u32; 4] = array::from_fn(|index| wave.scalar(first + index as u16));
        let all = words.iter().rev().fold(0, |all, &word| all << 32 | u128::from(word));
        let bits = |first: u32, count: u32| (all >> first) as u64 & ((1 << count) - 1);
        let processor = wave.target.processor;
        if processor.has_long_buffers() {
            let (stride, is_swizzled) = (bits(108, 14) * [1, 4, 8, 32][bits(122, 2) as usize], bits(124, 1) == 1);
            let check = match (is_swizzled, bits(125, 1)) {
                (true, _) => Check::Always,
                (_, 0) => Check::Bytes,
                _ => Check::BytesAndOffset,
            };
            let (base, records, swizzle) = (bits(0, 57), bits(57, 45), is_swizzled.then_some((16, 32)));
            return Descriptor { base, stride, records, adds_lane: false, swizzle, format: 0, selects: 0, check };
        }
        let (records, adds_lane, stride) = (bits(64, 32), bits(119, 1) == 1, bits(48, 14));
        let element = match (processor.has_swizzle_sizes(), bits(62, 2)) {
            (true, 1) => Some(4),
            (true, 3) => Some(16),
            (false, 2 | 3) if processor.has_element_size_field() => Some(2 << bits(115, 2)),
            (false, 2 | 3) => Some(4),
            _ => None,
        };
        let swizzle = element.filter(|_| is_indexed || adds_lane).map(|element| (element, 8 << bits(117, 2)));
        let (format, is_bound) = match processor.has_unified_formats() {
            true => (bits(108, 7), bits(108, 7) != 0),
            false => (bits(108, 3) << 4 | bits(111, 4), bits(111, 4) != 0),
        };
        let check = match processor.has_range_check_choice().then(|| bits(124, 2)) {
            _ if !is_bound && !adds_lane => Check::Never,
            Some(0) => Check::IndexAndOffset,
            Some(1) => Check::Index,
            Some(2) => {
                if records == 0 {
                    Check::Never
                } else {
                    Check::Always
                }
            }
            Some(_) => {
                if swizzle.is_some() && stride != 0 {
                    Check::IndexAndOffset
                } else {
                    Check::Bytes
                }
            }
            None if adds_lane && !is_indexed => Check::Always,
            None if is_indexed && stride != 0 && (swizzle.is_some() || !processor.has_ranges_in_bytes()) => {
                Check::Index
            }
            None => Check::Bytes,
        };
        let (base, format, selects) = (bits(0, 48), format as u32, bits(96, 12) as u32);
        Descriptor { base, stride, records, adds_lane, swizzle, format, selects, check }
    }

    /// The one that a kernel gets for its scratch.
    pub fn for_scratch(processor: Processor, lanes: u32) -> [u32; 4] {
        const SWIZZLED: u32 = 1 << 31;
        const ADDS_LANE: u32 = 1 << 23;
        let base = Owner::ScratchBacking.start();
        let element = u32::from(processor.has_element_size_field()) << 19;
        let unchecked = if processor.has_range_check_choice() { 2 << 28 } else { 0 };
        [base as u32, (base >> 32) as u32 | SWIZZLED, !0, ADDS_LANE | (lanes.ilog2() - 3) << 21 | element | unchecked]
    }

    /// The bytes from the base to an element, without the scalar offset.
    #[inline]
    pub fn offset_of(&self, index: u64, offset: u64) -> u64 {
        match self.swizzle {
            None => index * self.stride + offset,
            Some((element, group)) => {
                let row = index / group * self.stride + offset / element * element;
                row * group + index % group * element + offset % element
            }
        }
    }

    /// How many bytes are in range, from an index and an offset on.
    #[inline]
    pub fn room(&self, index: u64, offset: u64, scalar_offset: u64) -> u64 {
        let in_bytes = || self.records.saturating_sub(index * self.stride + offset + scalar_offset);
        match self.check {
            Check::Always => u64::MAX,
            Check::Bytes => in_bytes(),
            Check::BytesAndOffset => in_bytes().min(self.stride.saturating_sub(offset + scalar_offset)),
            Check::Index if index < self.records => u64::MAX,
            Check::IndexAndOffset if index < self.records => self.stride.saturating_sub(offset),
            _ => 0,
        }
    }
}
