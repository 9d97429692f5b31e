//! The classes that tokens give to instructions, and the cycles that each occupies.

use std::ops::RangeInclusive;

use Cycles::*;
use Kind::*;

/// What a wave did, as far as a trace tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Salu,
    Smem,
    Valu,
    Vmem,
    Lds,
    Export,
    Message,
    /// A wait, or an instruction that needs no unit. Its token comes when it ends.
    Immediate,
    NotTaken,
    Taken,
    Barrier,
    /// To an address that another token gives.
    Jump,
    Trap,
    /// Back from a trap or a context switch, to an address that another token gives.
    Resume,
    /// No instruction of this wave: a replay, the work of another SIMD, or a class that is not documented.
    Other,
    /// Issued, and its class is still to come.
    Pending,
    End,
    /// Tokens were lost here.
    Lost,
    /// The wave left its slot in a trap or a context switch.
    Suspended,
}

impl Kind {
    /// Whether the wave just goes on after it.
    #[inline]
    pub fn is_ordinary(self) -> bool {
        self <= Taken
    }

    pub fn is_instruction(self) -> bool {
        self <= Jump || self == Pending || self == End
    }

    /// Completes "the trace has …".
    pub fn describe(self) -> &'static str {
        match self {
            Salu => "a scalar ALU instruction",
            Smem => "a scalar memory instruction",
            Valu => "a vector ALU instruction",
            Vmem => "a vector memory instruction",
            Lds => "an LDS instruction",
            Export => "an export",
            Message => "a message",
            Immediate => "a wait",
            NotTaken | Taken => "a branch",
            Barrier => "a barrier",
            Jump => "a jump",
            End => "the wave's end",
            Trap | Resume | Other | Pending | Lost | Suspended => "an instruction without a class",
        }
    }
}

/// What one class number stands for.
#[derive(Clone, Copy, Debug)]
pub struct Class {
    pub kind: Kind,
    pub cycles: u8,
}

/// The classes of the tokens that have no field for one.
pub const VALU: u32 = 256;
pub const IMMEDIATE: u32 = 257;

#[derive(Clone, Copy, Debug)]
pub enum Cycles {
    Each(u8),
    /// For the first class of the range; each further one takes a cycle more.
    Rising(u8),
    /// What the trace's header gives for double precision.
    Double,
}

pub type Classes = (RangeInclusive<u32>, Kind, Cycles);

/// Every class by number. A later table overrides the rows of an earlier one.
pub fn spread(tables: &[&[Classes]], double_rate: u64) -> Vec<Class> {
    let mut classes = vec![Class { kind: Other, cycles: 0 }; IMMEDIATE as usize + 1];
    for (numbers, kind, cycles) in tables.iter().copied().flatten() {
        for (step, number) in numbers.clone().enumerate() {
            let cycles = match *cycles {
                Each(cycles) => cycles,
                Rising(first) => first + step as u8,
                Double => 1 << double_rate.saturating_sub(1),
            };
            classes[number as usize] = Class { kind: *kind, cycles };
        }
    }
    classes
}

/// A wave of gfx9 gets a turn to issue every four cycles.
pub const GFX9_TURN: u8 = 4;
const TURN: Cycles = Each(GFX9_TURN);

pub const GFX9: &[Classes] = &[
    (0..=0, Smem, TURN),
    (1..=1, Salu, TURN),
    (2..=4, Vmem, TURN),
    (5..=5, Valu, TURN),
    (6..=6, Lds, TURN),
    (7..=7, Jump, TURN),
    (8..=11, Export, TURN),
    (12..=12, Taken, TURN),
    (13..=13, NotTaken, TURN),
    (14..=14, Vmem, TURN),
    (15..=15, Message, TURN),
    (16..=16, Smem, TURN),
    (17..=17, Salu, TURN),
    (18..=18, Valu, TURN),
    (28..=28, Valu, TURN), // matrix
    (29..=29, Trap, TURN),
    (IMMEDIATE..=IMMEDIATE, Immediate, TURN),
];

pub const GFX10: &[Classes] = &[
    (0..=0, Salu, Each(1)),
    (1..=2, Smem, Each(1)),
    (3..=3, Taken, Each(1)),
    (4..=4, NotTaken, Each(1)),
    (5..=5, Jump, Each(1)),
    (6..=6, Trap, Each(1)),
    (7..=7, Salu, Each(1)),
    (9..=9, Message, Each(1)),
    (10..=18, Valu, Each(1)),
    (11..=11, Valu, Each(4)), // transcendental
    (13..=13, Valu, Each(2)),
    (14..=14, Valu, Each(4)),
    (15..=15, Valu, Each(16)),
    (19..=19, Barrier, Each(1)),
    (20..=21, Export, Each(1)),
    (30..=34, Vmem, Rising(1)),   // flat
    (35..=35, Vmem, Each(1)),     // global and scratch load
    (36..=40, Vmem, Rising(1)),   // store
    (41..=41, Lds, Each(1)),      // read
    (42..=46, Lds, Rising(1)),    // write or atomic
    (47..=48, Vmem, Rising(1)),   // buffer load
    (49..=54, Vmem, Rising(1)),   // store
    (55..=66, Vmem, Rising(1)),   // image sample
    (68..=71, Vmem, Rising(1)),   // load
    (72..=78, Vmem, Rising(2)),   // store
    (103..=104, Vmem, Rising(8)), // ray intersection
    (105..=106, Vmem, Rising(11)),
    (110..=111, Lds, Each(1)),    // direct and parameter load
    (112..=114, Salu, Each(1)),   // subvector loop; writes exec
    (115..=116, Valu, Rising(1)), // writes exec
    (117..=117, Resume, Each(1)),
    (VALU..=VALU, Valu, Each(1)),
    (IMMEDIATE..=IMMEDIATE, Immediate, Each(1)),
];

pub const GFX11: &[Classes] = &[
    (15..=15, Valu, Double),
    (28..=32, Vmem, Rising(2)), // flat
    (33..=34, Vmem, Rising(1)), // global and scratch load
    (35..=40, Vmem, Rising(1)), // store
    (118..=118, Lds, Each(6)),  // ray stack
];

pub const GFX12: &[Classes] = &[
    (15..=15, Valu, Each(16)),
    (121..=121, Lds, Each(10)),    // ray stack
    (122..=122, Message, Each(1)), // barrier signal
    (135..=137, Salu, Each(1)),    // VGPR allocation, locks
    (138..=138, Message, Each(1)), // barrier join
    (140..=140, Valu, Each(8)),    // matrix
    (141..=141, Valu, Each(16)),
    (142..=142, Valu, Each(32)),
    (143..=143, Valu, Each(64)),
    (146..=147, Valu, Double),
    (150..=151, Smem, Each(1)),   // prefetch
    (152..=152, Salu, Each(3)),   // float
    (153..=153, Valu, Each(1)),   // scalar transcendental
    (155..=155, Salu, Each(2)),   // multiply
    (156..=156, Salu, Each(5)),   // 64-bit multiply
    (222..=255, Vmem, Rising(1)), // block store
];
