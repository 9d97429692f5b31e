//! The decoding tables, and the proof that no two rows overlap.
//!
//! The top nine bits of a word pick a group, the group's window of opcode bits picks a leaf, and the leaf
//! names a run of forms: the usual one, then those that more bits must decide, most specific first.

use crate::shapes::Shape;
use crate::store::Store;

/// A form as the tables store it: mnemonic, shape, opcode and padding.
pub type Form = [u16; 4];

pub struct Pattern<'a> {
    pub mask: u128,
    pub value: u128,
    pub form: Form,
    pub shape: &'a Shape,
    /// `None` for the pattern of an unknown opcode.
    pub row: Option<usize>,
}

#[derive(Default)]
pub struct Decoder {
    pub forms: Store<Form>,
    /// The first form, the number of further ones, the usual size, and whether to look further in any case.
    pub leaves: Store<u32>,
    /// The first leaf, and the window's lowest bit and mask.
    pub groups: Store<[u32; 2]>,
}

const GROUP_BITS: u128 = 0x1ff << 23;

impl Decoder {
    /// Adds the groups for these patterns and gives their page, or the rows of two that overlap.
    pub fn add(&mut self, patterns: &mut [Pattern], is_dual: impl Fn(&Shape) -> bool) -> Result<usize, [usize; 2]> {
        patterns.sort_by_key(|pattern| (pattern.row.is_none(), pattern.mask.count_zeros()));
        let mut groups = Vec::new();
        for top in (0..512u128).map(|top| top << 23) {
            let members: Vec<_> = patterns.iter().filter(|p| (p.value ^ top) & p.mask & GROUP_BITS == 0).collect();
            let main_run = |p: &&Pattern| p.shape.op.0.first().map_or(0, |&(at, len)| ((1 << len) - 1) << at);
            let telling =
                members.iter().fold(0, |bits, p| bits | main_run(p) | p.shape.segment) as u32 & !(GROUP_BITS as u32);
            let shift = telling.trailing_zeros() % 32;
            let mask = (u32::MAX.checked_shr(telling.leading_zeros()).unwrap_or(0)) >> shift;
            let mut buckets = vec![Vec::new(); mask as usize + 1];
            for &member in &members {
                let (fixed, value) = ((member.mask >> shift) as u32 & mask, (member.value >> shift) as u32 & mask);
                let indices = if fixed == mask { value..=value } else { 0..=mask };
                indices.filter(|index| index & fixed == value).for_each(|index| buckets[index as usize].push(member));
            }
            let known = GROUP_BITS | u128::from(mask) << shift;
            let leaves =
                buckets.iter().map(|bucket| self.leaf(bucket, known, &is_dual)).collect::<Result<Vec<_>, _>>()?;
            groups.push([self.leaves.run(&leaves).0 as u32, shift << 16 | mask]);
        }
        Ok(self.groups.run(&groups).0 / 512)
    }

    fn leaf(&mut self, bucket: &[&Pattern], known: u128, is_dual: impl Fn(&Shape) -> bool) -> Result<u32, [usize; 2]> {
        for (at, a) in bucket.iter().enumerate() {
            for b in &bucket[at + 1..] {
                let narrower = a.mask != b.mask && a.mask & b.mask == b.mask;
                if let (Some(first), Some(second)) = (a.row, b.row)
                    && first != second
                    && (a.value ^ b.value) & a.mask & b.mask == 0
                    && !narrower
                {
                    return Err([first, second]);
                }
            }
        }
        // Form 0 is a word of no encoding.
        let decided = bucket.iter().position(|pattern| pattern.mask & !known == 0);
        let (usual, others) = (decided.map(|at| bucket[at]), &bucket[..decided.unwrap_or(bucket.len())]);
        let forms: Vec<_> =
            [usual.map_or(self.forms.items[0], |p| p.form)].into_iter().chain(others.iter().map(|p| p.form)).collect();
        // A form with a marker in a source of the usual one is found when that source is looked at.
        let escapes = usual.map_or(0, |p| p.shape.masks.escapes[1]);
        let announced = |p: &&Pattern| {
            (0..56).any(|at| escapes >> at & 1 == 1 && p.mask >> at & 0x1ff == 0x1ff && p.value >> at & 0x1e8 == 0xe8)
        };
        let look = !others.iter().all(announced) || usual.is_some_and(|p| is_dual(p.shape) || p.shape.unit == "image");
        let (first, words) = (self.forms.run(&forms).0, usual.map_or(1, |p| p.shape.words));
        Ok((first as u32) << 16 | (others.len() as u32) << 8 | u32::from(look) << 7 | words)
    }
}
