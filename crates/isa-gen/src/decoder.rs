//! The decoding tables, and the proof that no two rows overlap.
//!
//! The top nine bits of a word pick a group, the group's window of opcode bits picks a leaf, and the leaf
//! names a run of forms: the usual one, then those that more bits must decide, most specific first. The group
//! alone gives the size of most instructions, so that finding the next one waits for only one table.

use crate::interner::Interner;
use crate::shapes::Shape;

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
    pub forms: Interner<Form>,
    /// The first form, the number of further ones, and the flags below.
    pub leaves: Interner<u32>,
    /// As the runtime's `Group` reads them.
    pub groups: Interner<[u32; 8]>,
}

const GROUP_BITS: u128 = 0x1ff << 23;

// What a leaf says of its instructions.
const SIZE_VARIES: u32 = 1;
const FORM_VARIES: u32 = 2;
const MAY_JUMP: u32 = 4;

/// Whether a shape has the property of this name.
type Has<'a> = &'a dyn Fn(&Shape, &str) -> bool;

/// What the patterns with the same top bits have in common.
struct Group {
    /// The bits that pick a leaf.
    known: u128,
    /// The lowest bits of the 8-bit and of the 9-bit sources of any of them.
    sources: [u64; 2],
    words: u32,
}

impl Pattern<'_> {
    /// Whether it has a marker in one of these 9-bit sources, and so is found when that source is looked at.
    fn has_marker(&self, sources: u64) -> bool {
        (0..56).any(|at| sources >> at & 1 == 1 && self.mask >> at & 0x1ff == 0x1ff && self.value >> at & 0x1e8 == 0xe8)
    }
}

impl Decoder {
    /// Adds the groups for these patterns and gives their page, or the rows of two that overlap.
    pub fn add(&mut self, patterns: &mut [Pattern], has: Has) -> Result<usize, [usize; 2]> {
        patterns.sort_by_key(|pattern| (pattern.row.is_none(), pattern.mask.count_zeros()));
        let mut groups = Vec::new();
        for top in (0..512u128).map(|top| top << 23) {
            let members: Vec<_> = patterns.iter().filter(|p| (p.value ^ top) & p.mask & GROUP_BITS == 0).collect();
            let main_run = |p: &&Pattern| p.shape.op.0.first().map_or(0, |&(at, len)| ((1 << len) - 1) << at);
            let opcode_bits =
                members.iter().fold(0, |bits, p| bits | main_run(p) | p.shape.segment) as u32 & !(GROUP_BITS as u32);
            let shift = opcode_bits.trailing_zeros() % 32;
            let mask = (u32::MAX.checked_shr(opcode_bits.leading_zeros()).unwrap_or(0)) >> shift;
            let mut buckets = vec![Vec::new(); mask as usize + 1];
            for &member in &members {
                let (fixed, value) = ((member.mask >> shift) as u32 & mask, (member.value >> shift) as u32 & mask);
                let indices = if fixed == mask { value..=value } else { 0..=mask };
                indices.filter(|index| index & fixed == value).for_each(|index| buckets[index as usize].push(member));
            }
            let sources = [0, 1].map(|width| members.iter().fold(0, |all, p| all | p.shape.masks.sources[width]));
            let words = members.iter().filter(|p| !p.has_marker(sources[1])).map(|p| p.shape.words).min().unwrap_or(1);
            let group = Group { known: GROUP_BITS | u128::from(mask) << shift, sources, words };
            let leaves = buckets.iter().map(|bucket| self.leaf(bucket, &group, has)).collect::<Result<Vec<_>, _>>()?;
            let size_varies = u32::from(words > 3 || leaves.iter().any(|leaf| leaf & SIZE_VARIES != 0));
            let [[a, b], [c, d]] = sources.map(|bits| [bits as u32, (bits >> 32) as u32]);
            groups.push([a, b, c, d, self.leaves.run(&leaves).0 as u32, shift << 16 | mask, 4 * words, size_varies]);
        }
        Ok(self.groups.run(&groups).0 / 512)
    }

    fn leaf(&mut self, bucket: &[&Pattern], group: &Group, has: Has) -> Result<u32, [usize; 2]> {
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
        let decided = bucket.iter().position(|pattern| pattern.mask & !group.known == 0);
        let (usual, others) = (decided.map(|at| bucket[at]), &bucket[..decided.unwrap_or(bucket.len())]);
        let forms: Vec<_> =
            [usual.map_or(self.forms.items[0], |p| p.form)].into_iter().chain(others.iter().map(|p| p.form)).collect();
        let unmarked = || others.iter().filter(|p| !p.has_marker(group.sources[1]));
        let is_other_size =
            |p: &Pattern| p.shape.words != group.words || has(p.shape, "first_half") || p.shape.unit == "image";
        let jumps = |p: &&Pattern| ["jump", "branch", "call", "get_pc"].iter().any(|name| has(p.shape, name));
        let flags = [
            (SIZE_VARIES, usual.map_or(group.words != 1, is_other_size) || unmarked().any(|p| is_other_size(p))),
            (FORM_VARIES, unmarked().next().is_some()),
            (MAY_JUMP, bucket.iter().any(jumps)),
        ];
        let flags: u32 = flags.iter().map(|&(flag, holds)| flag * u32::from(holds)).sum();
        Ok((self.forms.run(&forms).0 as u32) << 16 | (others.len() as u32) << 8 | flags)
    }
}
