//! The instructions that steer a wave: jumps, barriers, modes and hardware registers.

use wavelens_isa::{Field, Flow, Opcode, Registers, Role, Traits, Unit};
use wavelens_meaning::{HardwareRegister, mode_of_vgpr_msb, vgpr_msb_of_mode};

use crate::FaultKind;
use crate::fault::{Cause, Executed};
use crate::operands::{Operands, Scalar};
use crate::program::Operation;
use crate::wave::{GPR_INDEXING, PRIVATE_APERTURE, SHARED_APERTURE, VSKIP, Wave};

/// When a branch is taken.
#[derive(Clone, Copy)]
pub(crate) enum Condition {
    Always,
    /// If this lane mask is 0, or if it is not.
    Mask {
        code: u16,
        is_zero: bool,
    },
    Scc(bool),
}

impl Condition {
    #[inline(always)]
    pub fn holds(self, wave: &Wave) -> bool {
        match self {
            Condition::Always => true,
            Condition::Mask { code, is_zero } => (wave.mask(code) == 0) == is_zero,
            Condition::Scc(value) => wave.scc() == value,
        }
    }
}

/// What only the scheduler can do.
#[derive(Clone, Copy)]
pub(crate) enum Control {
    End,
    /// Lets other waves run.
    Sleep,
    /// Goes to `base` plus `distance`, and leaves the address of the next instruction in `link`.
    Jump {
        base: u64,
        distance: Scalar,
        link: Option<u16>,
        next: u64,
    },
    Barrier(Barrier),
    /// Changes the wave's state, after which the operation at `next` may be another.
    State {
        change: Change,
        next: u64,
    },
}

/// An operation on a barrier, which most of them name by a constant or by m0.
#[derive(Clone, Copy)]
pub(crate) enum Barrier {
    /// Signals the workgroup's barrier, and waits for it.
    Meet,
    Signal {
        barrier: Scalar,
        tells_if_first: bool,
    },
    Wait(i16),
    Init(Scalar),
    Join(Scalar),
    Leave,
    Query {
        barrier: Scalar,
        result: Option<u16>,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Change {
    Get {
        bits: HardwareRegister,
        result: Option<u16>,
    },
    Set {
        bits: HardwareRegister,
        value: Scalar,
    },
    /// Time is the number of instructions that the wave has run.
    Clock {
        result: Option<u16>,
        is_wide: bool,
    },
    Skip {
        bits: Scalar,
        which: Scalar,
    },
    /// What `s_set_gpr_idx_*` give: m0's index, m0's operands, and whether indexing starts.
    Index {
        index: Option<Scalar>,
        operands: Option<u32>,
        starts: bool,
    },
    StopIndexing,
}

const MEMORY_BASES: u32 = 15;
const CYCLES: u32 = 29;
const CYCLES_HIGH: u32 = 30;

const DEALLOCATE_VGPRS: u32 = 3;
const GET_REAL_TIME: u32 = 131;

/// `None` if the instruction is no such thing.
pub(crate) fn decode(operands: &Operands, address: u64) -> Executed<Option<Operation>> {
    let instruction = operands.instruction;
    let Some(opcode) = instruction.opcode() else { return Ok(None) };
    let next = address + instruction.size() as u64;
    let (constant, result) = (operands.field(Field::Simm16), operands.code(Role::Dst));
    let [first, second] = [Role::Src0, Role::Src1].map(|role| operands.scalar(role));
    let branch = |condition| {
        let target = instruction.branch_target(address).unwrap_or(next);
        Operation::Branch { condition, target, index: None }
    };
    let on_mask = |code, is_zero| branch(Condition::Mask { code, is_zero });
    let jump = |base, distance| Operation::Control(Control::Jump { base, distance, link: result, next });
    let barrier = |barrier| Operation::Control(Control::Barrier(barrier));
    let state = |change| Operation::Control(Control::State { change, next });
    if let Some((bits, constant)) = HardwareRegister::written_by(instruction) {
        return Ok(Some(state(Change::Set { bits, value: constant.map_or(first, |it| Scalar::Constant(it.into())) })));
    }
    Ok(Some(match opcode {
        Opcode::S_ENDPGM | Opcode::S_ENDPGM_SAVED | Opcode::S_ENDPGM_ORDERED_PS_DONE => {
            Operation::Control(Control::End)
        }
        Opcode::S_TRAP => return Err(Cause::new(FaultKind::Trap, "ends the kernel, as a failed assertion does")),
        Opcode::S_SETHALT if constant == 0 => Operation::Nothing,
        Opcode::S_SETHALT | Opcode::S_SETKILL | Opcode::S_SENDMSGHALT => {
            return Err(Cause::new(FaultKind::Trap, "halts the wave"));
        }
        _ if instruction.flow() == Flow::End => {
            return Err(Cause::new(FaultKind::Trap, "is reached, so the wave has run off the end of its code"));
        }

        Opcode::S_BRANCH => branch(Condition::Always),
        Opcode::S_CBRANCH_SCC0 => branch(Condition::Scc(false)),
        Opcode::S_CBRANCH_SCC1 => branch(Condition::Scc(true)),
        Opcode::S_CBRANCH_VCCZ => on_mask(Registers::VCC_LO, true),
        Opcode::S_CBRANCH_VCCNZ => on_mask(Registers::VCC_LO, false),
        Opcode::S_CBRANCH_EXECZ => on_mask(Registers::EXEC_LO, true),
        Opcode::S_CBRANCH_EXECNZ => on_mask(Registers::EXEC_LO, false),
        // No debugger is attached.
        Opcode::S_CBRANCH_CDBGSYS
        | Opcode::S_CBRANCH_CDBGUSER
        | Opcode::S_CBRANCH_CDBGSYS_OR_USER
        | Opcode::S_CBRANCH_CDBGSYS_AND_USER => Operation::Nothing,
        Opcode::S_GETPC_B64 => jump(next, Scalar::Constant(0)),
        Opcode::S_SETPC_B64 | Opcode::S_SWAPPC_B64 => jump(0, first),
        Opcode::S_ADD_PC_I64 => jump(next, first),
        Opcode::S_CALL_B64 => jump(instruction.branch_target(address).unwrap_or(next), Scalar::Constant(0)),
        _ if opcode.is(Traits::LEAVES_TRAP) => return Err(Cause::unsupported("trap handlers")),
        _ if instruction.flow() != Flow::Next => return Err(Cause::unsupported("forks and subvector loops")),

        Opcode::S_BARRIER => barrier(Barrier::Meet),
        Opcode::S_BARRIER_SIGNAL => barrier(Barrier::Signal { barrier: first, tells_if_first: false }),
        Opcode::S_BARRIER_SIGNAL_ISFIRST => barrier(Barrier::Signal { barrier: first, tells_if_first: true }),
        Opcode::S_BARRIER_WAIT => barrier(Barrier::Wait(constant as i16)),
        Opcode::S_BARRIER_INIT => barrier(Barrier::Init(first)),
        Opcode::S_BARRIER_JOIN => barrier(Barrier::Join(first)),
        Opcode::S_BARRIER_LEAVE => barrier(Barrier::Leave),
        Opcode::S_GET_BARRIER_STATE => barrier(Barrier::Query { barrier: first, result }),
        Opcode::S_SLEEP | Opcode::S_SLEEP_VAR | Opcode::S_MONITOR_SLEEP => Operation::Control(Control::Sleep),

        Opcode::S_GETREG_B32 => state(Change::Get { bits: HardwareRegister(constant), result }),
        Opcode::S_SETVSKIP => state(Change::Skip { bits: first, which: second }),
        Opcode::S_SET_GPR_IDX_ON => {
            state(Change::Index { index: Some(first), operands: instruction.field(Field::Src1), starts: true })
        }
        Opcode::S_SET_GPR_IDX_IDX => state(Change::Index { index: Some(first), operands: None, starts: false }),
        Opcode::S_SET_GPR_IDX_MODE => state(Change::Index { index: None, operands: Some(constant), starts: false }),
        Opcode::S_SET_GPR_IDX_OFF => state(Change::StopIndexing),
        Opcode::S_MEMTIME | Opcode::S_MEMREALTIME | Opcode::S_GET_SHADER_CYCLES_U64 => {
            state(Change::Clock { result, is_wide: true })
        }
        Opcode::S_SENDMSG_RTN_B32 | Opcode::S_SENDMSG_RTN_B64 if operands.field(Field::Src0) == GET_REAL_TIME => {
            state(Change::Clock { result, is_wide: opcode == Opcode::S_SENDMSG_RTN_B64 })
        }
        Opcode::S_WAKEUP_BARRIER => Operation::Nothing,
        Opcode::S_SENDMSG if constant == DEALLOCATE_VGPRS => Operation::Nothing,
        _ if opcode.is(Traits::MESSAGE) => return Err(Cause::unsupported("messages to the host or the GPU")),
        Opcode::S_ALLOC_VGPR => return Err(Cause::unsupported("dynamic VGPRs")),
        _ if opcode.unit() == Unit::Control || opcode.is(Traits::BYPASSES_ALU) => Operation::Nothing,
        _ => return Ok(None),
    }))
}

impl Change {
    pub fn reads_clock(self) -> bool {
        match self {
            Change::Get { bits, .. } => matches!(bits.id(), CYCLES | CYCLES_HIGH),
            change => matches!(change, Change::Clock { .. }),
        }
    }

    /// `clock` is the wave's count of instructions.
    pub fn apply(self, wave: &mut Wave, clock: u64) {
        match self {
            Change::Get { bits, result: Some(result) } => {
                wave.set_scalar(result, (read(wave, bits.id(), clock) & bits.mask()) >> bits.offset());
            }
            Change::Set { bits, value } => {
                write(wave, bits.id(), bits.with(read(wave, bits.id(), clock), value.get(wave)))
            }
            Change::Clock { result: Some(result), is_wide: true } => wave.set_scalar64(result, clock),
            Change::Clock { result: Some(result), .. } => wave.set_scalar(result, clock as u32),
            Change::Get { .. } | Change::Clock { .. } => {}
            Change::Skip { bits, which } => {
                let skips = bits.get(wave) >> (which.get(wave) & 31) & 1;
                wave.mode = wave.mode & !VSKIP | (skips * VSKIP);
            }
            Change::Index { index, operands, starts } => {
                let m0 = wave.m0();
                let index = index.map_or(m0, |index| index.get(wave)) & 0xff;
                let operands = operands.unwrap_or(m0 >> 12) & 15;
                wave.set_scalar(Registers::M0, m0 & !0xf0ff | operands << 12 | index);
                wave.mode |= if starts { GPR_INDEXING } else { 0 };
            }
            Change::StopIndexing => wave.mode &= !GPR_INDEXING,
        }
    }
}

/// The registers that tell where a wave runs, and what has been counted, read as 0.
fn read(wave: &Wave, register: u32, clock: u64) -> u32 {
    match register {
        HardwareRegister::MODE => wave.mode | mode_of_vgpr_msb(wave.vgpr_msb),
        HardwareRegister::STATUS => {
            let scc = if wave.target.processor.has_scc_in_status() { wave.scalar(Registers::SCC) } else { 0 };
            scc | wave.scalar(Registers::EXECZ) << 9 | wave.scalar(Registers::VCCZ) << 10
        }
        MEMORY_BASES => SHARED_APERTURE | PRIVATE_APERTURE >> 16,
        CYCLES => clock as u32,
        CYCLES_HIGH => (clock >> 32) as u32,
        _ => wave.hardware_registers[register as usize],
    }
}

fn write(wave: &mut Wave, register: u32, mut value: u32) {
    if register != HardwareRegister::MODE {
        return wave.hardware_registers[register as usize] = value;
    }
    let processor = wave.target.processor;
    if processor.has_high_vgprs() {
        wave.vgpr_msb = vgpr_msb_of_mode(value);
        value &= !mode_of_vgpr_msb(0xff);
    }
    // Elsewhere these bits mean other things, none of which changes a result.
    let absent = [(GPR_INDEXING, processor.has_gpr_indexing()), (VSKIP, processor.has_vskip())];
    wave.mode = absent.into_iter().fold(value, |value, (bit, exists)| if exists { value } else { value & !bit });
}
