//! Code, decoded into operations as the waves of a thread reach it.

use rustc_hash::FxHashMap;
use wavelens_isa::{File, Flow, Instruction, Registers, Status, Target, Traits, Unit};

use crate::control::{Condition, Control};
use crate::cross_lane::CrossLane;
use crate::fault::{Cause, Executed};
use crate::memory::{ScalarTransfer, Space, Transfer};
use crate::operands::Operands;
use crate::wave::Wave;
use crate::{FaultKind, Site, alu, control};

/// What one instruction does.
#[repr(u8)] // A plain tag is quicker to read than a niche.
pub(crate) enum Operation {
    Alu(alu::Operation),
    CrossLane(CrossLane),
    Transfer(Box<Transfer>),
    ScalarTransfer(ScalarTransfer),
    /// `index` is that of the target's operation, once a wave has gone there.
    Branch {
        condition: Condition,
        target: u64,
        index: Option<u32>,
    },
    Control(Control),
    /// A wait, a hint, or the control of a cache.
    Nothing,
    Fault(Box<Cause>),
}

/// How many instructions are decoded ahead of a wave.
const RUN: usize = 64;

pub(crate) struct Program {
    pub operations: Vec<Operation>,
    /// The instruction of each operation. `None` for a branch that only joins two runs of operations.
    pub sites: Vec<Option<Site>>,
    /// Those of all ALU operations, in a row.
    steps: Vec<alu::Step>,
    /// For each operation.
    stretches: Vec<Stretch>,
    /// By the address, and the high bits of VGPR numbers that hold there.
    indices: FxHashMap<(u64, u8), usize>,
    target: Target,
    /// How many VGPRs and AGPRs the kernel has.
    registers: (u32, u32),
    /// Without a probe, nobody needs the instructions that do nothing.
    keeps_all: bool,
}

/// The operations from one on that are of the ALU or do nothing.
#[derive(Clone, Copy)]
struct Stretch {
    steps: [u32; 2],
    /// The index of the operation after them.
    end: u32,
}

impl Program {
    pub fn new(target: Target, registers: (u32, u32), keeps_all: bool) -> Program {
        Program {
            operations: Vec::new(),
            sites: Vec::new(),
            steps: Vec::new(),
            stretches: Vec::new(),
            indices: FxHashMap::default(),
            target,
            registers,
            keeps_all,
        }
    }

    /// The index of the operation at an address.
    pub fn index_of(&mut self, space: &Space, address: u64, vgpr_msb: u8) -> Executed<usize> {
        if let Some(&index) = self.indices.get(&(address, vgpr_msb)) {
            return Ok(index);
        }
        let (start, mut next) = (self.operations.len(), address);
        for _ in 0..RUN {
            let is_new = !self.indices.contains_key(&(next, vgpr_msb));
            let Some(instruction) = space.instruction_at(self.target, next).filter(|_| is_new) else { break };
            let index = self.operations.len();
            self.indices.insert((next, vgpr_msb), index);
            let operation = self.decode(&instruction, next, vgpr_msb).unwrap_or_else(Operation::Fault);
            if self.keeps_all || !matches!(operation, Operation::Nothing) {
                self.push(operation, Some(Site { index, address: next, instruction }));
            }
            next += instruction.size() as u64;
            if matches!(instruction.flow(), Flow::End | Flow::Jump(_) | Flow::IndirectJump) {
                break;
            }
        }
        if let Some(name) = space.missing.name_at(address) {
            return Err(Cause::new(FaultKind::Unsupported, format_args!("needs {name}")));
        }
        if next == address {
            let place = space.describe(address);
            return Err(Cause::new(FaultKind::OutOfBounds, format_args!("leads to {place}, where there is no code")));
        }
        self.push(Operation::Branch { condition: Condition::Always, target: next, index: None }, None);
        Ok(start)
    }

    fn push(&mut self, mut operation: Operation, site: Option<Site>) {
        let (index, step) = (self.operations.len() as u32, self.steps.len() as u32);
        self.stretches.push(Stretch { steps: [step; 2], end: index });
        match &mut operation {
            Operation::Alu(operation) => self.steps.extend(operation.take_steps()),
            Operation::Nothing => {}
            _ => {
                let is_open = |before: &&Operation| matches!(before, Operation::Alu(_) | Operation::Nothing);
                let first = self.operations.len() - self.operations.iter().rev().take_while(is_open).count();
                self.stretches[first..].iter_mut().for_each(|it| (it.steps[1], it.end) = (step, index));
            }
        }
        self.operations.push(operation);
        self.sites.push(site);
    }

    /// Runs the operations from one on that are of the ALU or do nothing, and gives the index of the next.
    #[inline(always)]
    pub fn run_stretch(&self, at: usize, wave: &mut Wave) -> usize {
        let Stretch { steps: [first, last], end } = self.stretches[at];
        alu::run(&self.steps[first as usize..last as usize], wave);
        end as usize
    }

    /// The same, for at most so many of them.
    #[inline(always)]
    pub fn run_some(&self, at: usize, count: usize, wave: &mut Wave) -> usize {
        let end = at.saturating_add(count).min(self.stretches[at].end as usize);
        alu::run(&self.steps[self.stretches[at].steps[0] as usize..self.stretches[end].steps[0] as usize], wave);
        end
    }

    /// The instruction of an operation, or the last one before it.
    pub fn site_near(&self, index: usize) -> Option<&Site> {
        self.sites.iter().take(index + 1).rev().flatten().next()
    }

    pub fn decode(&self, instruction: &Instruction, address: u64, vgpr_msb: u8) -> Executed<Operation> {
        match instruction.status() {
            Status::Unknown => return Err(Cause::new(FaultKind::Unsupported, "is no instruction that wavelens knows")),
            Status::Illegal => return Err(Cause::new(FaultKind::Trap, "is illegal; `wavelens check` says why")),
            _ => self.check_registers(instruction)?,
        }
        let operands = Operands::of(instruction, vgpr_msb);
        if let Some(operation) = control::decode(&operands, address)? {
            return Ok(operation);
        }
        if let Some(operation) = CrossLane::decode(&operands) {
            return Ok(Operation::CrossLane(operation));
        }
        let moves_data = instruction.is_load() || instruction.is_store() || instruction.is_atomic();
        match instruction.unit() {
            Unit::Salu | Unit::Valu => {
                alu::decode(instruction).map(Operation::Alu).ok_or_else(|| Cause::unsupported("this instruction"))
            }
            Unit::Image if instruction.is(Traits::BVH) => Err(Cause::unsupported("ray tracing")),
            Unit::Image => Err(Cause::unsupported("images")),
            Unit::Export => Err(Cause::unsupported("exports")),
            Unit::Interp | Unit::LdsDirect => Err(Cause::unsupported("the parameters of pixel shaders")),
            Unit::Tensor => Err(Cause::unsupported("the tensor data mover")),
            Unit::Lds if instruction.is(Traits::GDS) || operands.flag(wavelens_isa::Field::Gds) => {
                Err(Cause::unsupported("GDS"))
            }
            _ if !moves_data && !operands.has_result() => Ok(Operation::Nothing),
            Unit::Smem => ScalarTransfer::decode(&operands).map(Operation::ScalarTransfer),
            _ => Transfer::decode(&operands).map(|transfer| Operation::Transfer(Box::new(transfer))),
        }
    }

    /// The hardware would drop a write to a register that the wave does not have, and read another in its place.
    fn check_registers(&self, instruction: &Instruction) -> Executed {
        let mut result = Ok(());
        instruction.accesses(|access| {
            let Registers { file, first, count, .. } = access.registers;
            let (most, kind) = match file {
                File::Vector => (self.registers.0, "VGPRs"),
                File::Accumulator => (self.registers.1, "AGPRs"),
                File::Scalar if first == Registers::LDS_DIRECT => {
                    return result = Err(Cause::unsupported("`src_lds_direct`"));
                }
                File::Scalar => return,
            };
            if u32::from(first + count) > most {
                let name = access.registers.name(self.target);
                let predicate = format_args!("uses {name}, but the kernel's descriptor asks for {most} {kind}");
                result = Err(Cause::new(FaultKind::Trap, predicate));
            }
        });
        result
    }
}
