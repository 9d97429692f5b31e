//! The instructions that move values between lanes, apart from DPP.

use std::array;

use wavelens_isa::{Field, Opcode, Role};

use crate::operands::{Operands, Scalar, Slot};
use crate::wave::{GPR_INDEXING, LANES, Lanes, Wave, each_lane};

#[derive(Clone, Copy)]
pub(crate) enum CrossLane {
    /// Without a lane, it reads the first that is on.
    Read {
        result: Option<u16>,
        source: u16,
        lane: Option<Scalar>,
    },
    Write {
        result: u16,
        value: Scalar,
        lane: Scalar,
    },
    /// Each lane takes the value of the lane that a pattern names.
    Gather {
        result: u16,
        source: u16,
        pattern: Pattern,
        if_off: IfOff,
    },
    /// Each lane sends its value to the lane that its address names.
    Scatter {
        result: u16,
        source: u16,
        to: Address,
    },
    /// The upper half of each group of the result changes places with the lower half of the source's.
    Swap {
        result: u16,
        source: u16,
        half: usize,
    },
    /// Makes the [`Address`] of a lane in the same group.
    Index {
        result: u16,
        source: u16,
        width: Scalar,
    },
}

/// The lane that each lane reads.
#[derive(Clone, Copy)]
pub(crate) enum Pattern {
    Swizzle(u16),
    Addressed(Address),
    /// Four bits for each lane of a row of 16. `across` is 16 to read the neighbouring row.
    Selected {
        low: Scalar,
        high: Scalar,
        across: usize,
    },
    /// The same, with the four bits in a VGPR.
    SelectedByLane {
        selectors: u16,
        across: usize,
    },
    OtherHalf,
    /// A function of the lane, an amount and the width of a group.
    InGroups {
        source_of: fn(usize, usize, usize) -> usize,
        amount: Scalar,
        width: Scalar,
    },
}

/// A lane's number times four, in a VGPR.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    register: u16,
    offset: u32,
}

/// What a lane gets that reads one which is off.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IfOff {
    Value,
    Zero,
    Nothing,
}

/// The bits of m0 that make GPR indexing move the first source, and the result.
const INDEXES_SOURCE: u32 = 1 << 12;
const INDEXES_RESULT: u32 = 1 << 15;

impl CrossLane {
    /// `None` if the instruction is no such thing.
    pub fn decode(operands: &Operands) -> Option<CrossLane> {
        let opcode = operands.instruction.opcode()?;
        let (result, source) = (operands.vector(Role::Dst, Slot::Result), operands.vector(Role::Src0, Slot::First));
        let [first, second, third] = [Role::Src0, Role::Src1, Role::Src2].map(|role| operands.scalar(role));
        let (address, data) = (operands.vector(Role::Address, Slot::First), operands.vector(Role::Data, Slot::Second));
        let offset = operands.field(Field::Offset);
        let addressed = address.map(|register| Address { register, offset });

        let gather = |source: Option<u16>, pattern, if_off| {
            Some(CrossLane::Gather { result: result?, source: source?, pattern, if_off })
        };
        let as_chosen = match operands.field(Field::OpSel) & 3 {
            0 => IfOff::Nothing,
            2 => IfOff::Zero,
            _ => IfOff::Value,
        };
        let selected = |across| gather(source, Pattern::Selected { low: second, high: third, across }, as_chosen);
        let selected_by_lane = |across| {
            let selectors = operands.vector(Role::Src1, Slot::Second)?;
            gather(source, Pattern::SelectedByLane { selectors, across }, as_chosen)
        };
        let in_groups =
            |source_of| gather(source, Pattern::InGroups { source_of, amount: second, width: third }, IfOff::Value);
        let read = |lane| Some(CrossLane::Read { result: operands.code(Role::Dst), source: source?, lane });
        match opcode {
            Opcode::V_READFIRSTLANE_B32 => read(None),
            Opcode::V_READLANE_B32 => read(Some(second)),
            Opcode::V_WRITELANE_B32 => Some(CrossLane::Write { result: result?, value: first, lane: second }),
            Opcode::DS_SWIZZLE_B32 => gather(address, Pattern::Swizzle(offset as u16), IfOff::Zero),
            Opcode::DS_BPERMUTE_B32 => gather(data, Pattern::Addressed(addressed?), IfOff::Zero),
            Opcode::DS_BPERMUTE_FI_B32 => gather(data, Pattern::Addressed(addressed?), IfOff::Value),
            Opcode::DS_PERMUTE_B32 => Some(CrossLane::Scatter { result: result?, source: data?, to: addressed? }),
            Opcode::V_PERMLANE16_B32 => selected(0),
            Opcode::V_PERMLANEX16_B32 => selected(16),
            Opcode::V_PERMLANE16_VAR_B32 => selected_by_lane(0),
            Opcode::V_PERMLANEX16_VAR_B32 => selected_by_lane(16),
            Opcode::V_PERMLANE64_B32 => gather(source, Pattern::OtherHalf, IfOff::Value),
            Opcode::V_PERMLANE16_SWAP_B32 => Some(CrossLane::Swap { result: result?, source: source?, half: 16 }),
            Opcode::V_PERMLANE32_SWAP_B32 => Some(CrossLane::Swap { result: result?, source: source?, half: 32 }),
            Opcode::V_PERMLANE_BCAST_B32 => in_groups(|lane, chosen, width| lane / width * width + chosen % width),
            Opcode::V_PERMLANE_UP_B32 => in_groups(|lane, by, width| if lane % width >= by { lane - by } else { lane }),
            Opcode::V_PERMLANE_DOWN_B32 => {
                in_groups(|lane, by, width| if by < width - lane % width { lane + by } else { lane })
            }
            Opcode::V_PERMLANE_XOR_B32 => {
                in_groups(|lane, bits, width| if (lane ^ bits) / width <= lane / width { lane ^ bits } else { lane })
            }
            Opcode::V_PERMLANE_IDX_GEN_B32 => {
                Some(CrossLane::Index { result: result?, source: source?, width: second })
            }
            _ => None,
        }
    }

    pub fn run(&self, wave: &mut Wave) {
        let (exec, lanes) = (wave.exec(), wave.lanes());
        let is_on = |lane: usize| exec >> lane & 1 == 1;
        match *self {
            CrossLane::Read { result, source, lane } => {
                let lane = lane.map_or(exec.trailing_zeros(), |lane| lane.get(wave)) as usize % lanes;
                let value = wave.vector(indexed(wave, source, INDEXES_SOURCE))[lane];
                result.into_iter().for_each(|result| wave.set_scalar(result, value));
            }
            CrossLane::Write { result, value, lane } => {
                let (value, lane) = (value.get(wave), lane.get(wave) as usize % lanes);
                wave.vector_mut(indexed(wave, result, INDEXES_RESULT))[lane] = value;
            }
            CrossLane::Gather { pattern: Pattern::OtherHalf, .. } if lanes < LANES => {}
            CrossLane::Gather { result, source, pattern, if_off } => {
                let (values, sources) = (*wave.vector(source), pattern.sources(wave));
                let result = wave.vector_mut(result);
                for lane in each_lane(exec) {
                    let from = usize::from(sources[lane]) & (lanes - 1);
                    if is_on(from) || if_off == IfOff::Value {
                        result[lane] = values[from];
                    } else if if_off == IfOff::Zero {
                        result[lane] = 0;
                    }
                }
            }
            CrossLane::Scatter { result, source, to } => {
                let (mut received, values, targets) = (Lanes::ZERO, wave.vector(source), to.lanes(wave));
                each_lane(exec).for_each(|lane| received[usize::from(targets[lane])] = values[lane]);
                each_lane(exec).for_each(|lane| wave.vector_mut(result)[lane] = received[lane]);
            }
            CrossLane::Swap { result, source, half } => {
                let (upper, lower) = (*wave.vector(result), *wave.vector(source));
                for lane in each_lane(exec) {
                    let (register, other) = if lane & half == 0 { (source, &upper) } else { (result, &lower) };
                    wave.vector_mut(register)[lane] = other[lane ^ half];
                }
            }
            CrossLane::Index { result, source, width } => {
                let within = width.get(wave).wrapping_sub(1);
                for lane in each_lane(exec) {
                    let chosen = wave.vector(source)[lane] & 63 & within | lane as u32 & !within;
                    wave.vector_mut(result)[lane] = 4 * chosen;
                }
            }
        }
    }
}

fn indexed(wave: &Wave, register: u16, operand: u32) -> u16 {
    let is_moved = wave.mode & GPR_INDEXING != 0 && wave.m0() & operand != 0;
    register + if is_moved { wave.m0() as u16 & 0xff } else { 0 }
}

fn by_lane(source_of: impl Fn(usize) -> usize) -> [u8; LANES] {
    array::from_fn(|lane| source_of(lane) as u8)
}

impl Pattern {
    fn sources(self, wave: &Wave) -> [u8; LANES] {
        let in_row = |lane: usize, across: usize, selector: usize| (lane ^ across) & !15 | selector & 15;
        match self {
            Pattern::Swizzle(bits) => {
                let rotates = wave.target.processor.has_swizzle_rotate();
                by_lane(|lane| lane & 32 | swizzled(lane & 31, bits.into(), rotates) & 31)
            }
            Pattern::Addressed(address) => address.lanes(wave),
            Pattern::Selected { low, high, across } => {
                let selectors = u64::from(low.get(wave)) | u64::from(high.get(wave)) << 32;
                by_lane(|lane| in_row(lane, across, (selectors >> (lane % 16 * 4)) as usize))
            }
            Pattern::SelectedByLane { selectors, across } => {
                by_lane(|lane| in_row(lane, across, wave.vector(selectors)[lane] as usize))
            }
            Pattern::OtherHalf => by_lane(|lane| lane ^ 32),
            Pattern::InGroups { source_of, amount, width } => {
                let (amount, width) = (amount.get(wave) as usize, (width.get(wave) as usize).clamp(1, wave.lanes()));
                by_lane(|lane| source_of(lane, amount, width))
            }
        }
    }
}

/// The lane that `ds_swizzle_b32` reads, among 32.
fn swizzled(lane: usize, bits: usize, rotates: bool) -> usize {
    let (kept, middle) = (bits & 31, bits >> 5 & 31);
    match bits {
        ..0x8000 => (lane & kept | middle) ^ bits >> 10,
        0xe000.. if rotates => usize::from((lane as u8).reverse_bits() >> 3) >> kept.count_ones() | lane & kept,
        0xc000.. if rotates => {
            let rotated = if bits & 0x400 == 0 { lane + middle } else { lane + 32 - middle };
            lane & kept | rotated & !kept
        }
        _ => lane & !3 | bits >> (lane % 4 * 2) & 3,
    }
}

impl Address {
    fn lanes(self, wave: &Wave) -> [u8; LANES] {
        let reach = if wave.target.processor.has_permutes_in_halves() { 32 } else { wave.lanes() };
        let addresses = wave.vector(self.register);
        by_lane(|lane| lane & !(reach - 1) | (addresses[lane].wrapping_add(self.offset) / 4) as usize & (reach - 1))
    }
}
