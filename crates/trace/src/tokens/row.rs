//! The terms in which a token's layout is stated.

/// A number in a token: some of its bits, plus a constant.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    mask: u64,
    plus: u32,
    low: u32,
}

/// Bits `low` to `high`, both included.
pub const fn bits(low: u32, high: u32) -> Field {
    Field { mask: u64::MAX >> (63 - (high - low)), plus: 0, low }
}

pub const fn bit(at: u32) -> Field {
    bits(at, at)
}

/// What a token leaves unsaid.
pub const fn always(value: u32) -> Field {
    Field { mask: 0, plus: value, low: 0 }
}

impl Field {
    pub const fn plus(self, plus: u32) -> Field {
        Field { plus, ..self }
    }

    pub const fn times_four(self) -> Field {
        Field { mask: self.mask << 2, low: self.low - 2, ..self }
    }

    pub const fn is(self, value: u64) -> Test {
        Test { mask: (self.mask << self.low) as u32, value: (value << self.low) as u32 }
    }

    #[inline]
    pub fn of(self, word: u64) -> u64 {
        (word >> self.low & self.mask) + u64::from(self.plus)
    }

    #[inline]
    pub fn index(self, word: u64) -> usize {
        self.of(word) as usize
    }
}

/// A condition on a token's low 32 bits.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    mask: u32,
    value: u32,
}

impl Test {
    pub const ALWAYS: Test = Test { mask: 0, value: 0 };
    pub const NEVER: Test = Test { mask: 0, value: 1 };

    pub const fn and(self, other: Test) -> Test {
        Test { mask: self.mask | other.mask, value: self.value | other.value }
    }

    #[inline]
    pub fn holds(self, word: u64) -> bool {
        word as u32 & self.mask == self.value
    }
}

/// The fields that name a wave's slot in its shader engine.
#[derive(Clone, Copy, Debug)]
pub struct HardwareIdFields {
    pub array: Field,
    /// The CU; from gfx10 on, the WGP.
    pub unit: Field,
    pub simd: Field,
    pub slot: Field,
}

/// The fields that name a queue of the command processor.
#[derive(Clone, Copy, Debug)]
pub struct QueueFields {
    pub engine: Field,
    pub pipe: Field,
}

impl QueueFields {
    pub const COUNT: usize = 8;

    pub fn index(self, word: u64) -> usize {
        (self.engine.index(word) & 1) << 2 | self.pipe.index(word)
    }
}

/// What a token says, and in which of its bits.
#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    /// Nothing that a profile needs, apart from its time.
    Nothing,
    /// Which SIMD is traced, and how slow double precision is.
    Header {
        traced: HardwareIdFields,
        double_rate: Field,
    },
    /// The reading of a clock that all shader engines share.
    Clock(Field),
    Notice {
        tokens_lost: Test,
        context_saved: Test,
    },
    Register {
        queue: QueueFields,
        compute: Test,
        number: Field,
        value: Field,
    },
    WaveStart {
        id: HardwareIdFields,
        queue: QueueFields,
        count: Field,
    },
    WaveEnd(HardwareIdFields),
    /// The next instruction of a wave.
    Instruction {
        slot: Field,
        class: Field,
    },
    /// A bit for each slot whose next instruction is an immediate one.
    Immediates(Field),
    /// A bit for each slot that stalls from here on.
    Ready(Field),
    /// Two bits for each slot: 1 stalled, 2 issued, 3 immediate.
    Issue {
        simd: Field,
        states: Field,
    },
    /// The class of a wave's oldest issued instruction that has none yet.
    Class {
        simd: Field,
        slot: Field,
        class: Field,
    },
    /// Where a wave's jump went.
    NewPc {
        simd: Field,
        slot: Field,
        address: Field,
    },
}

/// What the decoder must do about a token, beyond stepping over it.
#[derive(Clone, Copy, Debug)]
pub enum Quirk {
    /// The bytes after it belong to it while their low bit is set.
    Extended,
    /// The clock overflowed: the next [`Meaning::Clock`] gives this token's time.
    ResetsClock,
}

/// One type of token.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// The low bits that give its type, highest first.
    pub pattern: &'static str,
    pub bits: u8,
    /// The cycles that it adds to the clock, if `timed` holds.
    pub delta: Field,
    pub timed: Test,
    pub meaning: Meaning,
    pub quirk: Option<(Test, Quirk)>,
}

pub const fn row(pattern: &'static str, bits: u8, delta: Field, meaning: Meaning) -> Row {
    Row { pattern, bits, delta, timed: Test::ALWAYS, meaning, quirk: None }
}

impl Row {
    pub const fn timed_if(self, timed: Test) -> Row {
        Row { timed, ..self }
    }

    pub const fn quirk(self, when: Test, quirk: Quirk) -> Row {
        Row { quirk: Some((when, quirk)), ..self }
    }

    pub fn matches(&self, low_byte: u8) -> bool {
        self.pattern.bytes().rev().enumerate().all(|(at, digit)| low_byte >> at & 1 == digit - b'0')
    }
}
