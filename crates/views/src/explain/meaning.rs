//! What an instruction does, in the words of the description.

use wavelens_analysis::{Cycles, Kind};
use wavelens_isa::{Atomic, Content, Field, Instruction, Opcode, Traits, TypedOperand, Unit};
use wavelens_meaning::{Meaning, Operands, Product, Words, mfma_passes};

use super::matrix;

/// What the words of a line say to a reader of it.
const REMARKS: [(Words, &str); 10] = [
    (Words::EACH, "for each element"),
    (Words::PAIRS, "for each element of d, with a for each source in turn"),
    (Words::SLIDES, "for each element of d"),
    (Words::SWAPS, "and the other way round"),
    (Words::BITS, "on the bits of the floats"),
    (Words::NEAREST, "always rounded to the nearest"),
    (Words::TO_ZERO, "always rounded toward zero"),
    (Words::FLUSHES, "denormals always count as zero"),
    (Words::KEEPS, "denormals are always kept"),
    (Words::APPROXIMATE, "the last bits are approximate"),
];

/// What an opcode does: a line of Rust or a sentence. An instruction of it lets the sentence say more.
pub(super) fn summary(opcode: Opcode, instruction: Option<&Instruction>) -> String {
    let own = instruction.filter(|it| it.opcode() == Some(opcode));
    let told = own.and_then(|it| Product::of(it).map(|product| matrix::summary(&product)).or_else(|| access(it)));
    told.unwrap_or_else(|| Meaning::of(opcode).text.into())
}

/// The same with all that qualifies it. Its line for `clamp` comes second.
pub(super) fn does(opcode: Opcode, instruction: Option<&Instruction>) -> (String, Option<&'static str>) {
    let meaning = Meaning::of(opcode);
    let remarks = Vec::from_iter(REMARKS.iter().filter(|(words, _)| meaning.is(*words)).map(|(_, remark)| *remark));
    let qualified = if remarks.is_empty() { String::new() } else { format!("  // {}", remarks.join("; ")) };
    (summary(opcode, instruction) + &qualified, meaning.clamped)
}

/// What each half of an instruction does as it stands, and which operands the variables are.
pub(super) fn of_instruction(instruction: &Instruction) -> Vec<(String, Vec<String>)> {
    let halves = [instruction.opcode(), instruction.second_opcode()].into_iter().zip(Operands::of(instruction));
    let half = |(opcode, operands): (Option<Opcode>, Operands)| {
        let (plain, clamped) = does(opcode?, Some(instruction));
        let line = clamped.filter(|_| instruction.field(Field::Clamp) == Some(1)).map_or(plain, String::from);
        let Operands { d, sources: [a, b, c], mask_in, mask_out, .. } = operands;
        let all = [
            ("d", d.or(mask_out)),
            ("a", a),
            ("b", b),
            ("c", c),
            ("vcc", mask_in),
            ("the new vcc", mask_out.filter(|_| d.is_some())),
        ];
        let is_rust = Meaning::of(opcode?).is_rust();
        let variables = all
            .into_iter()
            .filter(|_| is_rust)
            .filter_map(|(name, it)| Some(format!("{name} is {}", operand(&it?, instruction)?)));
        Some((line, variables.collect()))
    };
    halves.filter_map(half).collect()
}

/// Such as `-|v1| (f32)`.
fn operand(operand: &TypedOperand, instruction: &Instruction) -> Option<String> {
    let name = match operand.content {
        Content::Registers(registers) => registers.name(instruction.target()),
        Content::Constant(constant) if (-16..=64).contains(&constant.signed()) => constant.signed().to_string(),
        Content::Constant(constant) => format!("{:#x}", constant.bits),
        Content::Null => "null".into(),
        Content::Nothing => return None,
    };
    let (sign, bar) = (if operand.neg { "-" } else { "" }, if operand.abs { "|" } else { "" });
    Some(format!("{sign}{bar}{name}{bar} ({})", operand.ty))
}

/// How long a matrix instruction occupies its unit, such as `8 passes, 32 cycles`.
pub(super) fn duration(instruction: &Instruction) -> Option<String> {
    let cycles = Cycles::of(instruction).matrix().filter(|_| Kind::of(instruction) == Kind::Matrix)?;
    Some(
        mfma_passes(instruction).map_or(String::new(), |passes| format!("{passes} passes, "))
            + &format!("{cycles} cycles"),
    )
}

fn access(instruction: &Instruction) -> Option<String> {
    let (opcode, ty) = (instruction.opcode()?, instruction.memory_type()?);
    let place = match instruction.unit() {
        Unit::Lds if instruction.is(Traits::GDS) || instruction.field(Field::Gds) == Some(1) => "GDS",
        Unit::Lds => "LDS",
        Unit::Buffer => "a buffer",
        Unit::Flat => "global memory, LDS or scratch, by its address",
        Unit::Global => "global memory",
        Unit::Scratch => "scratch",
        Unit::Smem => "memory, through the scalar cache",
        _ => return None,
    };
    let who = if instruction.unit() == Unit::Smem { "The wave" } else { "Each lane" };
    let times = if opcode.address_unit().is_some() { " at each of two addresses" } else { "" };
    Some(match opcode.atomic() {
        Some(atomic) => format!("{who} replaces the {ty}{times} in {place}, in one step, with {}.", result_of(atomic)),
        None if instruction.is_atomic() || instruction.is(Traits::ASYNC) => return None,
        None if instruction.is_store() => format!("{who} stores {ty}{times} to {place}."),
        None if instruction.is(Traits::TO_LDS) || instruction.field(Field::Lds) == Some(1) => {
            format!("{who} copies {ty} from {place} to LDS.")
        }
        None => format!("{who} loads {ty}{times} from {place}."),
    })
}

fn result_of(atomic: Atomic) -> &'static str {
    match atomic {
        Atomic::Swap => "the data",
        Atomic::CompareSwap => "the first data, if it equals the second",
        Atomic::CompareFirstSwap => "the second data, if it equals the first",
        Atomic::SwapIfNegative => "each word of the data whose top bit is set, without that bit",
        Atomic::Add => "old + data",
        Atomic::Subtract => "old - data",
        Atomic::SubtractFrom => "data - old",
        Atomic::SubtractClamped => "old - data, or 0 where that would be negative",
        Atomic::SubtractIfNoLess => "old - data, unless that would be negative",
        Atomic::SubtractOrAdd => "old - data or, where that would be negative, old + the second data",
        Atomic::Increment => "old + 1, or 0 once it has reached the data",
        Atomic::Decrement => "old - 1, or the data if it was 0 or above the data",
        Atomic::Min => "the smaller of it and the data",
        Atomic::Max => "the larger of it and the data",
        Atomic::And => "old & data",
        Atomic::Or => "old | data",
        Atomic::Xor => "old ^ data",
        Atomic::MaskOr => "old & !data | the second data",
    }
}
