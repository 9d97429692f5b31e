//! The bits in doubt of LDS, or of the scratch of a wave's lanes.

use super::doubts::garbage;

#[derive(Default)]
pub struct Memory {
    /// As far as it has been written. Scratch has each word once for each lane.
    words: Vec<u32>,
    copies: usize,
    /// How many words have any, also past the end of `words`.
    doubtful: u64,
}

impl Memory {
    /// `copies` is a power of two.
    pub fn start(&mut self, bytes: u64, copies: usize) {
        self.words.clear();
        (self.copies, self.doubtful) = (copies, bytes.div_ceil(4) * copies as u64);
    }

    pub fn is_settled(&self) -> bool {
        self.doubtful == 0
    }

    #[inline]
    fn index(&self, word: usize, lane: usize) -> usize {
        word * self.copies + (lane & (self.copies - 1))
    }

    /// Up to four bytes.
    #[inline]
    pub fn get(&self, offset: usize, bytes: usize, lane: usize) -> u32 {
        let word = |word| {
            let index = self.index(word, lane);
            u64::from(self.words.get(index).copied().unwrap_or(garbage(index)))
        };
        let both = word(offset / 4) | if offset % 4 + bytes > 4 { word(offset / 4 + 1) << 32 } else { 0 };
        (both >> (offset % 4 * 8)) as u32 & u32::MAX >> (32 - 8 * bytes)
    }

    #[inline]
    pub fn set(&mut self, offset: usize, bytes: usize, lane: usize, bits: u32) {
        let [mask, bits] = [u32::MAX >> (32 - 8 * bytes), bits].map(|word| u64::from(word) << (offset % 4 * 8));
        self.merge(self.index(offset / 4, lane), mask as u32, bits as u32);
        if mask >> 32 != 0 {
            self.merge(self.index(offset / 4 + 1, lane), (mask >> 32) as u32, (bits >> 32) as u32);
        }
    }

    #[inline]
    fn merge(&mut self, index: usize, mask: u32, bits: u32) {
        if index >= self.words.len() {
            self.words.extend((self.words.len()..(index + 1).next_multiple_of(256)).map(garbage));
        }
        let (old, new) = (self.words[index], self.words[index] & !mask | bits & mask);
        self.words[index] = new;
        match (old, new) {
            (0, 1..) => self.doubtful += 1,
            (1.., 0) => self.doubtful -= 1,
            _ => {}
        }
    }
}
