//! Follows two values that a function starts with: the address of a kernel's arguments, and the descriptor of scratch.

use std::ops::Range;

use wavelens_isa::{File, Instruction, Opcode, Part, Registers, Role, Traits, Unit};
use wavelens_object::code_object::FunctionKind;
use wavelens_object::{CodeObject, Function, descriptor};

use crate::flow::{Graph, Operand, RegisterSpan, State, topic};

/// How far back in its block the constant in a register is looked for.
const LOOKED_BACK: usize = 64;
/// The SGPRs that a callee may overwrite.
const CLOBBERED: Range<u16> = 4..32;
/// The word of the descriptor that is followed. Kernels add to the base in the first two.
const SCRATCH_WORD: u16 = 2;

/// The accesses of a function whose addresses come from its first registers.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Origins {
    /// The loads from a kernel's arguments, by address.
    pub argument_loads: Vec<ArgumentLoad>,
    /// The buffer instructions that go through the descriptor of scratch, by their indices in the graph.
    pub scratch_accesses: Vec<usize>,
    /// How many VGPRs the compiler says that it has spilled.
    pub(crate) vgpr_spills: Option<u32>,
}

/// A load from a kernel's arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgumentLoad {
    /// Its index in the graph.
    pub instruction: usize,
    /// The bytes that it reads, counted from the start of the arguments.
    pub bytes: Range<u32>,
    /// Where they go.
    pub registers: Registers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Home {
    Sgpr(u16),
    /// A lane of a VGPR, where compilers spill SGPRs.
    Lane(u16, u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    /// The low half of the address of the arguments, plus this many bytes.
    Low(i64),
    /// The high half.
    High,
    Scratch,
}

/// What holds on every path.
#[derive(Clone, Default, PartialEq)]
struct Known(Vec<(Home, Value)>);

impl State for Known {
    fn join(&mut self, other: &Known) {
        self.0.retain(|fact| other.0.contains(fact));
    }

    fn settle(&mut self) {
        self.0.sort_unstable();
    }
}

impl Origins {
    /// Of a function, given its graph.
    pub fn of(object: &CodeObject, function: &Function, graph: &Graph) -> Origins {
        let (first, vgpr_spills) = (Known::at_entry(function), object.stated_resources(function).vgpr_spills);
        if first.0.is_empty() {
            return Origins { vgpr_spills, ..Origins::default() };
        }
        let mut by_block = vec![Origins::default(); graph.blocks().len()];
        graph.solve(
            |block| match graph.blocks()[block].is_entry {
                true => first.clone(),
                false => Known::default(),
            },
            |block, known: &mut Known| {
                let (found, instructions) = (&mut by_block[block], graph.blocks()[block].instructions());
                *found = Origins::default();
                let mut rest = instructions.clone();
                while let Some(index) = known.next_concerned(graph, rest.clone()) {
                    rest.start = index + 1;
                    found.argument_loads.extend(known.argument_load(graph, instructions.start, index));
                    found
                        .scratch_accesses
                        .extend(known.is_scratch_access(&graph.instructions()[index]).then_some(index));
                    known.step(graph, index);
                }
                if graph.blocks()[block].calls() {
                    known.0.retain(|(home, _)| !matches!(home, Home::Sgpr(number) if CLOBBERED.contains(number)));
                }
            },
        );
        let (loads, accesses): (Vec<_>, Vec<_>) =
            by_block.into_iter().map(|it| (it.argument_loads, it.scratch_accesses)).unzip();
        Origins { argument_loads: loads.concat(), scratch_accesses: accesses.concat(), vgpr_spills }
    }
}

impl Known {
    fn at_entry(function: &Function) -> Known {
        let mut known = Known::default();
        if function.kind == FunctionKind::Callee && !function.target.processor.has_hardware_scratch_setup() {
            known.0.push((Home::Sgpr(SCRATCH_WORD), Value::Scratch));
        }
        for initial in function.descriptor().iter().flat_map(|descriptor| descriptor.initial_values()) {
            let sgpr = |word| Home::Sgpr(initial.registers.first + word);
            match initial.field {
                descriptor::Field::PrivateSegmentBuffer => known.0.push((sgpr(SCRATCH_WORD), Value::Scratch)),
                descriptor::Field::KernargSegmentPtr => {
                    known.0.extend([(sgpr(0), Value::Low(0)), (sgpr(1), Value::High)])
                }
                _ => {}
            }
        }
        known
    }

    fn at(&self, home: Home) -> Option<Value> {
        self.0.iter().find(|(known, _)| *known == home).map(|&(_, value)| value)
    }

    /// The first of some instructions that may use a known value or overwrite it.
    fn next_concerned(&self, graph: &Graph, among: Range<usize>) -> Option<usize> {
        let sgprs = self.0.iter().fold(0u128, |all, (home, _)| match home {
            Home::Sgpr(number) => all | 1 << (number % 128),
            Home::Lane(..) => all,
        });
        let has_sgpr = |span: RegisterSpan| {
            let numbers = span.numbers();
            numbers.start < 128 && (sgprs >> numbers.start).trailing_zeros() < numbers.len() as u32
        };
        let has_lane = |span: RegisterSpan| {
            let vgpr = |first| RegisterSpan::of(Registers { file: File::Vector, first, count: 1, part: Part::Whole });
            self.0.iter().any(|(home, _)| matches!(home, Home::Lane(number, _) if span.overlaps(vgpr(*number))))
        };
        if self.0.iter().any(|(home, _)| matches!(home, Home::Lane(..))) {
            return graph.first_with(among, |operand| has_sgpr(operand.span) || has_lane(operand.span));
        }
        let among = if sgprs == 0 { 0..0 } else { among };
        let mut candidates = graph.about(topic::WRITES_SCALAR | topic::BASED | topic::ONE_LANE, among);
        candidates.find(|&index| graph.operands(index).iter().any(|operand| has_sgpr(operand.span)))
    }

    /// What a word of an operand holds.
    fn word(&self, instruction: &Instruction, role: Role, word: u16) -> Option<Value> {
        self.at(Home::Sgpr(sgpr_of(instruction, role)? + word))
    }

    #[inline]
    fn is_scratch_access(&self, instruction: &Instruction) -> bool {
        instruction.unit() == Unit::Buffer
            && self.word(instruction, Role::Resource, SCRATCH_WORD) == Some(Value::Scratch)
    }

    fn argument_load(&self, graph: &Graph, block_start: usize, index: usize) -> Option<ArgumentLoad> {
        let load = &graph.instructions()[index];
        let is_plain_load = matches!(load.unit(), Unit::Smem | Unit::Global) && load.is_load();
        let Some(Value::Low(base)) = is_plain_load.then(|| self.word(load, Role::Base, 0))? else { return None };
        self.word(load, Role::Base, 1).filter(|&high| high == Value::High)?;
        let mut offset = match load.unit() {
            Unit::Global => load.address_offset()?,
            _ => {
                let constant = load.constant(Role::Immediate).or(load.constant(Role::Offset));
                // Beside an offset in a register, the constant is a modifier.
                let constant = constant.or(load.address_offset()).unwrap_or(0);
                if load.target().processor.has_scalar_offsets_in_words() { 4 * constant } else { constant }
            }
        };
        for registers in [Role::Address, Role::Offset].into_iter().filter_map(|role| load.operand(role)?.registers()) {
            offset += constant_in(graph, block_start.max(index.saturating_sub(LOOKED_BACK))..index, registers)?;
        }
        let start = u32::try_from(base + offset).ok()?;
        let end = start.checked_add(load.memory_type()?.total_bits() / 8)?;
        let result = graph.operands(index).iter().find(|operand| operand.writes())?;
        Some(ArgumentLoad { instruction: index, bytes: start..end, registers: result.registers() })
    }

    fn step(&mut self, graph: &Graph, index: usize) {
        let instruction = &graph.instructions()[index];
        let made = self.made_by(instruction);
        let lane = lane_of(instruction).filter(|_| instruction.opcode() == Some(Opcode::V_WRITELANE_B32));
        let has_lanes = self.0.iter().any(|(home, _)| matches!(home, Home::Lane(..)));
        let matters = |operand: &&Operand| operand.writes() & (has_lanes | operand.span.is_scalar());
        for written in graph.operands(index).iter().filter(matters).map(|it| it.registers()) {
            let holds =
                |file, number| file == written.file && (written.first..written.first + written.count).contains(&number);
            self.0.retain(|&(home, _)| match home {
                Home::Sgpr(number) => !holds(File::Scalar, number),
                Home::Lane(vgpr, own) => !holds(File::Vector, vgpr) || lane.is_some_and(|(_, other)| other != own),
            });
        }
        self.0.extend(made.into_iter().flatten());
    }

    /// The known values that an instruction leaves in its result.
    fn made_by(&self, instruction: &Instruction) -> [Option<(Home, Value)>; 2] {
        let result = |word, value: Option<Value>| Some((Home::Sgpr(sgpr_of(instruction, Role::Dst)? + word), value?));
        let source = |word| self.word(instruction, Role::Src0, word);
        // What is added to a constant, in either order.
        let sum = |word| {
            let pair = |value, constant| Some((self.word(instruction, value, word)?, instruction.constant(constant)?));
            pair(Role::Src0, Role::Src1).or_else(|| pair(Role::Src1, Role::Src0))
        };
        let low = || {
            if let (Value::Low(offset), more) = sum(0)? { Some(Value::Low(offset.checked_add(more)?)) } else { None }
        };
        let high = |word| sum(word).map(|(value, _)| value).filter(|&value| value == Value::High);
        let lane = || lane_of(instruction).map(|(vgpr, lane)| Home::Lane(vgpr, lane));
        match instruction.opcode() {
            Some(Opcode::S_MOV_B32) => [result(0, source(0)), None],
            Some(Opcode::S_MOV_B64) => [0, 1].map(|word| result(word, source(word))),
            Some(Opcode::S_ADD_U32) => [result(0, low()), None],
            Some(Opcode::S_ADDC_U32) => [result(0, high(0)), None],
            Some(Opcode::S_ADD_NC_U64) => [result(0, low()), result(1, high(1))],
            Some(Opcode::V_WRITELANE_B32) => [lane().zip(source(0)), None],
            Some(Opcode::V_READLANE_B32) => [result(0, lane().and_then(|lane| self.at(lane))), None],
            _ => [None; 2],
        }
    }
}

fn sgpr_of(instruction: &Instruction, role: Role) -> Option<u16> {
    Some(instruction.operand(role)?.registers().filter(|registers| registers.file == File::Scalar)?.first)
}

/// The VGPR and the lane that `v_writelane_b32` or `v_readlane_b32` reaches, if the lane is a constant.
#[inline]
pub(crate) fn lane_of(instruction: &Instruction) -> Option<(u16, u16)> {
    let opcode = instruction.opcode().filter(|opcode| opcode.is(Traits::SELECTS_LANE))?;
    let vgpr = instruction.operand(if opcode.is(Traits::READS_LANE) { Role::Src0 } else { Role::Dst })?.registers()?;
    Some((vgpr.first, instruction.constant(Role::Src1)? as u16))
}

/// The constant that the last write to a register among some instructions moves there.
fn constant_in(graph: &Graph, among: Range<usize>, register: Registers) -> Option<i64> {
    let is_written = |operand: &Operand| {
        let Registers { file, first, count, .. } = operand.registers();
        operand.writes() && file == register.file && (first..first + count).contains(&register.first)
    };
    let writer = among.rev().find(|&index| graph.operands(index).iter().any(is_written))?;
    let writer = &graph.instructions()[writer];
    // Of a dual instruction, the half that writes it. Its destination comes before its source.
    let (mut halves, mut is_meant) = ([writer.opcode(), writer.second_opcode()].into_iter(), false);
    let mut found = None;
    writer.typed_operands(|operand| match operand.role {
        Role::Dst => {
            let moves = [Opcode::S_MOV_B32, Opcode::S_MOVK_I32, Opcode::V_MOV_B32, Opcode::V_DUAL_MOV_B32];
            is_meant =
                halves.next().flatten().is_some_and(|it| moves.contains(&it)) && operand.registers() == Some(register);
        }
        Role::Src0 | Role::Immediate if is_meant => found = operand.constant().map(|constant| constant.signed()),
        _ => {}
    });
    found
}
