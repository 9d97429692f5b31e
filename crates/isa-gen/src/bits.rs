//! Where a field lies in an instruction.

use std::fmt;

/// Runs of bits as (lowest bit, length), least significant run first.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Bits(pub Vec<(u32, u32)>);

impl Bits {
    /// Reads `25,24:18`, most significant run first, or `none`.
    pub fn parse(text: &str, shift: u32) -> Result<Bits, String> {
        let run = |run: &str| {
            let (high, low) = run.split_once(':').unwrap_or((run, run));
            let (high, low): (u32, u32) = (high.parse().ok()?, low.parse().ok()?);
            (low <= high && high + shift < 128).then(|| (low + shift, high - low + 1))
        };
        let runs: Option<Vec<_>> = text.rsplit(',').filter(|&run| run != "none").map(run).collect();
        runs.filter(|runs| runs.len() <= 3)
            .map(Bits)
            .ok_or_else(|| format!("`{text}` is no list of up to three runs of bits"))
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|&(_, len)| len).sum()
    }

    pub fn mask(&self) -> u128 {
        self.place(u64::MAX)
    }

    /// The instruction whose field holds `value`, and whose other bits are 0.
    pub fn place(&self, value: u64) -> u128 {
        let (mut placed, mut rest) = (0, u128::from(value));
        for &(at, len) in &self.0 {
            placed |= (rest & ((1 << len) - 1)) << at;
            rest >>= len;
        }
        placed
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bits({:?})", [0, 1, 2].map(|index| self.0.get(index).copied().unwrap_or_default()))
    }
}
