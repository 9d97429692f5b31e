//! Where fields and single bits lie in an instruction.

/// Where a field lies: up to three runs of (lowest bit, length), least significant first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bits(pub [(u8, u8); 3]);

impl Bits {
    #[inline]
    pub fn read(self, bits: u128) -> u64 {
        let run = |(at, len): (u8, u8)| (bits >> (at & 127)) as u64 & ones(len);
        let [first, second, third] = self.0;
        if second.1 == 0 { run(first) } else { run(first) | (run(second) | run(third) << second.1) << first.1 }
    }

    /// The instruction whose field holds the low bits of `value`, and whose other bits are 0.
    #[inline]
    pub fn place(self, value: u64) -> u128 {
        let run = |(at, len): (u8, u8), value: u64| u128::from(value & ones(len)) << (at & 127);
        let [first, second, third] = self.0;
        if second.1 == 0 {
            return run(first, value);
        }
        run(first, value) | run(second, value >> first.1) | run(third, value >> (first.1 + second.1))
    }

    #[inline]
    pub fn mask(self) -> u128 {
        self.place(u64::MAX)
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.0.iter().map(|&(_, len)| u32::from(len)).sum()
    }

    #[inline]
    pub fn max(self) -> u64 {
        ones(self.0[0].1 + self.0[1].1 + self.0[2].1)
    }
}

/// The lowest `count` bits, of up to 64.
#[inline(always)]
fn ones(count: u8) -> u64 {
    static ONES: [u64; 256] = {
        let (mut table, mut count) = ([u64::MAX; 256], 0);
        while count < 64 {
            table[count] = (1 << count) - 1;
            count += 1;
        }
        table
    };
    ONES[usize::from(count)]
}

/// The place of one bit; 0 where there is no such bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bit(pub u8);

impl Bit {
    #[inline]
    pub fn exists(self) -> bool {
        self.0 != 0
    }

    #[inline]
    pub fn is_set(self, bits: u128) -> bool {
        self.exists() & (bits >> (self.0 & 127) & 1 != 0)
    }

    pub fn mask(self) -> u128 {
        u128::from(self.exists()) << (self.0 & 127)
    }
}
