//! The tokens of each generation. A later table overrides the rows of an earlier one.

use std::ops::RangeInclusive;

use super::classes::{self, Classes, IMMEDIATE, VALU};
use super::row::Meaning::*;
use super::row::{Field, HardwareIdFields, Meaning, QueueFields, Quirk, Row, Test, always, bit, bits, row};

/// How one generation writes its traces.
#[derive(Debug)]
pub struct Layout {
    /// As `Processor::trace_layout` gives it.
    pub number: u32,
    pub name: &'static str,
    pub rows: &'static [&'static [Row]],
    pub classes: &'static [&'static [Classes]],
    /// A wave's start with such a count is a context switch.
    pub context_switch: RangeInclusive<u64>,
    /// All SIMDs of a CU are traced, and an instruction's class comes in a token of its own, after its issue.
    pub has_issue_tokens: bool,
    /// How many cycles before its token a stall begins.
    pub stall_lead: u64,
    /// A barrier's token comes as the wave enters it, not as it leaves.
    pub barrier_lasts: bool,
}

pub static LAYOUTS: [Layout; 4] = [
    Layout {
        number: 1,
        name: "gfx9",
        rows: &[GFX9],
        classes: &[classes::GFX9],
        context_switch: 65..=127,
        has_issue_tokens: true,
        stall_lead: 0,
        barrier_lasts: false,
    },
    Layout { number: 2, name: "gfx10", rows: &[GFX10], classes: &[classes::GFX10], ..RDNA },
    Layout { number: 3, name: "gfx11", rows: &[GFX10, GFX11], classes: &[classes::GFX10, classes::GFX11], ..RDNA },
    Layout {
        number: 4,
        name: "gfx12",
        rows: &[GFX10, GFX11, GFX12],
        classes: &[classes::GFX10, classes::GFX11, classes::GFX12],
        stall_lead: 0,
        barrier_lasts: false,
        ..RDNA
    },
];

const RDNA: Layout = Layout {
    number: 0,
    name: "",
    rows: &[],
    classes: &[],
    context_switch: 66..=89,
    has_issue_tokens: false,
    stall_lead: 1,
    barrier_lasts: true,
};

/// The token that starts a trace from gfx10 on, and where it names its layout. Versions 1 and 2 are both gfx10's.
pub const HEADER: Test = bits(0, 6).is(0b001_0001);
pub const HEADER_VERSION: Field = bits(7, 12);

/// The eight bytes that ROCm and tinygrad put before a gfx9 trace: a constant, a version, and the traced CU.
pub const PREFIXES: [Test; 2] = [bits(0, 12).is(0x11).and(bit(15).is(1)), bits(0, 12).is(0).and(bit(15).is(1))];
pub const PREFIX_ZEROS: Field = bits(33, 63);
pub const PREFIX_UNIT: Field = bits(20, 24);

const NONE: Field = always(0);
const TICK: Field = bit(4).times_four();
const GFX9_ID: HardwareIdFields =
    HardwareIdFields { array: bit(5), unit: bits(6, 9), slot: bits(10, 13), simd: bits(14, 15) };
const GFX9_QUEUE: QueueFields = QueueFields { pipe: bits(5, 6), engine: bits(7, 8).plus(1) };
const GFX9_COMPUTE_REGISTER: Meaning =
    Register { queue: GFX9_QUEUE, compute: Test::ALWAYS, number: bits(9, 15), value: bits(16, 47) };

#[rustfmt::skip]
const GFX9: &[Row] = &[
    row("0000", 16, bits(4, 11).times_four(), Notice { tokens_lost: bits(13, 15).is(2), context_saved: bits(13, 15).is(6) })
        .quirk(bits(13, 15).is(1), Quirk::ResetsClock),
    row("0001", 64, TICK, Clock(bits(16, 63))),
    row("0010", 64, TICK, Register { queue: GFX9_QUEUE, compute: Test::NEVER, number: bits(16, 31), value: bits(32, 63) }),
    row("0011", 32, TICK, WaveStart {
        id: GFX9_ID, queue: QueueFields { pipe: bits(16, 17), engine: bits(18, 19) }, count: bits(22, 28),
    }),
    row("0100", 16, TICK, Nothing), // allocation
    row("0101", 48, TICK, GFX9_COMPUTE_REGISTER),
    row("0110", 16, TICK, WaveEnd(GFX9_ID)),
    row("0111", 16, TICK, Nothing), // event
    row("1000", 16, TICK, Nothing), // compute event
    row("1001", 16, TICK, Nothing), // graphics event
    row("1010", 16, TICK, Class { slot: bits(5, 8), simd: bits(9, 10), class: bits(11, 15) }),
    row("1011", 64, TICK, NewPc { slot: bits(5, 8), simd: bits(9, 10), address: bits(16, 61).times_four() }),
    row("1100", 48, TICK, Nothing), // s_ttracedata
    row("1101", 32, TICK, Issue { simd: bits(5, 6), states: bits(8, 27) }),
    row("1110", 64, TICK, Nothing), // performance counters
    row("1111", 48, TICK, GFX9_COMPUTE_REGISTER),
];

const GFX10_START: Meaning = WaveStart {
    id: HardwareIdFields { array: bit(7), simd: bits(8, 9), unit: bits(10, 12), slot: bits(13, 17) },
    queue: QueueFields { pipe: bits(21, 22), engine: bit(23) },
    count: bits(25, 31),
};
const NEW_PC: Meaning = NewPc { simd: NONE, slot: bits(11, 15), address: bits(16, 61).times_four() };

#[rustfmt::skip]
const GFX10: &[Row] = &[
    row("0000",      4, NONE,               Nothing), // padding
    row("0010001",  64, NONE,               Header {
        traced: HardwareIdFields { simd: bits(13, 14), unit: bits(15, 17), array: bit(19), slot: NONE }, double_rate: bits(28, 30),
    }),
    row("1000",      8, bits(4, 7).plus(4), Nothing), // time
    row("0000001",  64, bits(16, 63),       Nothing).timed_if(bits(14, 15).is(1)),
    row("1010001",  24, bits(7, 15),        Notice { tokens_lost: bit(16).is(1), context_saved: bit(19).is(1) }),
    row("1001",     64, bits(4, 6),         Register {
        queue: QueueFields { pipe: bits(7, 8), engine: bits(9, 10) }, compute: bit(15).is(1), number: bits(16, 31), value: bits(32, 63),
    }),
    row("1110001",  64, bits(7, 9),         Nothing), // initiator
    row("01100001", 24, bits(8, 10),        Nothing), // event
    row("11100001", 32, bits(8, 10),        Nothing), // synchronising event
    row("01100",    32, bits(5, 6),         GFX10_START),
    row("11100",    48, bits(5, 6),         GFX10_START),
    row("10101",    20, bits(5, 7),         WaveEnd(HardwareIdFields { array: bit(8), simd: bits(9, 10), unit: bits(11, 13), slot: bits(15, 19) })),
    row("00101",    20, bits(5, 7),         Nothing), // allocation
    row("010",      20, bits(4, 6),         Instruction { slot: bits(8, 12), class: bits(13, 19) }),
    row("011",      12, bits(3, 5),         Instruction { slot: bits(7, 11), class: always(VALU) }),
    row("1101",     12, bits(4, 6),         Instruction { slot: bits(7, 11), class: always(IMMEDIATE) }),
    row("00100",    24, bits(5, 7),         Immediates(bits(8, 23))),
    row("10100",    24, bits(5, 7),         Ready(bits(8, 23))),
    row("0100001",  64, bits(8, 10),        NEW_PC),
    row("1110",      8, bits(4, 5),         Nothing), // an ALU is busy
    row("1111",      8, bits(4, 5),         Nothing), // a memory unit is busy
    row("0110001",  64, bits(7, 8),         Nothing), // utilisation
    row("00110",    52, bits(5, 7),         Nothing), // s_ttracedata
    row("10110",    28, bits(5, 7),         Nothing), // s_ttracedata_imm
];

/// A timestamp holds a wall-clock reading if the bit `wall` is set; else cycles, and whether tokens were lost.
const fn timestamp(length: u8, wall: u32) -> Row {
    let cycles = bit(wall).is(0);
    let meaning = Notice { tokens_lost: cycles.and(bit(8).is(1)), context_saved: Test::NEVER };
    row("0000001", length, bits(12, length as u32 - 1), meaning).timed_if(cycles)
}

#[rustfmt::skip]
const GFX11: &[Row] = &[
    timestamp(48, 9),
    row("1010001",  24, bits(7, 15), Notice { tokens_lost: Test::NEVER, context_saved: bit(19).is(1) }),
    row("0110001",  48, bits(7, 8),  Nothing), // utilisation
];

const GFX12_START: Meaning = WaveStart {
    id: HardwareIdFields { array: bit(7), simd: bits(8, 9), unit: bits(10, 13), slot: bits(15, 19) },
    queue: QueueFields { pipe: bits(20, 21), engine: bit(22) },
    count: bits(25, 31),
};

#[rustfmt::skip]
const GFX12: &[Row] = &[
    timestamp(64, 7),
    row("01100",    32, bits(5, 6),  GFX12_START),
    row("11100",    40, bits(5, 6),  GFX12_START).quirk(Test::ALWAYS, Quirk::Extended),
    row("10101",    20, bits(5, 7),  WaveEnd(HardwareIdFields { array: bit(8), simd: bits(9, 10), unit: bits(11, 14), slot: bits(15, 19) })),
    row("00101",    24, bits(5, 7),  Nothing), // allocation
    row("010",      20, bits(3, 5),  Instruction { slot: bits(7, 11), class: bits(12, 19) }),
    row("0100001",  72, bits(8, 10), NEW_PC),
    row("0000110",  56, bits(7, 9),  Nothing), // s_ttracedata
    row("1000110",  32, bits(7, 9),  Nothing), // s_ttracedata_imm
    row("1100110",  24, bits(7, 9),  Nothing), // active lanes
    row("010110",   48, bits(6, 8),  Nothing), // active lanes of three instructions
];
