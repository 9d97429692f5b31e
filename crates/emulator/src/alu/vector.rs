//! Plans the steps of a vector instruction. Scalar floats take the same steps, in one lane.

use wavelens_isa::{
    Field, File, Instruction, Number, Opcode, Processor, Registers, Traits, TypedOperand, Unit, Variant,
};
use wavelens_meaning::{Context, Format, Lanewise, Meaning, Mode, Operands, Precision, Rounding, Words};

use super::Step;
use super::block_scale::BlockScale;
use super::indexing::{DESTINATION, Offsets};
use super::lanes::{Compiler, Line, Loop, Overrides, Row};
use super::results::Destination;
use super::scalar::Place;
use super::sources::{Piece, elements};
use crate::wave::{WORKING_ROWS, vector_number};

/// The first working rows hold results until every source has been read. The few conversions that have more elements
/// may not overlap their sources.
const RESULT_ROWS: u16 = 4;

pub struct Builder<'a> {
    pub instruction: &'a Instruction,
    pub steps: Vec<Step>,
    offsets: Offsets,
    /// That of the half that is being planned.
    opcode: Opcode,
    /// The results that wait in working rows: where each goes, its element and its row.
    waiting: Vec<(Destination, u32, u16)>,
}

pub fn compile(instruction: &Instruction, offsets: Offsets, writes_exec: bool) -> Option<Vec<Step>> {
    let opcode = instruction.opcode()?;
    let mut builder = Builder { instruction, steps: Vec::new(), offsets, opcode, waiting: Vec::new() };
    let [first, second] = Operands::of(instruction);
    let is_scalar = |operand: TypedOperand| operand.registers().is_none_or(|it| it.file == File::Scalar);
    let has_one_lane = instruction.unit() == Unit::Salu || first.d.is_some_and(is_scalar);
    if has_one_lane {
        builder.steps.push(Step::new(|_, _| 1));
    }
    if let Some(second_opcode) = instruction.second_opcode() {
        let written = first.d?.registers()?;
        let mut read = second.sources.iter().chain([&second.d]).flatten().filter_map(TypedOperand::registers);
        builder.line(&first, read.any(|registers| registers.overlaps(written) || offsets != Offsets::default()))?;
        builder.opcode = second_opcode;
        builder.line(&second, false)?;
    } else if Meaning::of(opcode).is(Words::SWAPS) {
        builder.line(&first, true)?;
        builder.offsets.0.swap(0, DESTINATION);
        builder.line(&Operands { d: first.sources[0], sources: [first.d, None, None], ..first }, false)?;
    } else {
        builder.line(&first, false)?;
    }
    builder.store_waiting()?;
    if writes_exec || has_one_lane || instruction.variant() == Variant::Dpp {
        builder.steps.push(Step::new(|wave, _| wave.exec()));
    }
    Some(builder.steps)
}

impl Builder<'_> {
    /// Plans the line of the opcode, once for each element. With `waits`, the destination is still to be read.
    fn line(&mut self, operands: &Operands, waits: bool) -> Option<()> {
        let meaning = Meaning::of(self.opcode);
        let line = wavelens_meaning::lanewise(self.opcode, self.has(Field::Clamp), Compiler)?;
        let Some(d) = operands.d else {
            let plan = self.computation(line, operands, None, 0)?;
            self.steps.push((line.step)(plan));
            return Some(());
        };
        let count = self.element_count(operands, &d);
        let width = if count.is_some() { d.ty.bits.into() } else { d.ty.total_bits() };
        let destination = self.destination(d, width, count.unwrap_or(1));
        let is_float = self.format(&d).is_some() && width == u32::from(d.ty.bits) && !meaning.is(Words::BITS);
        let is_small_float = |it: &TypedOperand| self.format(it).is_some() && it.ty.bits <= 8;
        let has_modifiers = !is_small_float(&d) && !operands.sources[0].as_ref().is_some_and(is_small_float);
        for element in 0..count.unwrap_or(1) {
            if self.waiting.len() >= RESULT_ROWS.into() {
                self.store_waiting()?;
            }
            let is_last = element + 1 == count.unwrap_or(1);
            let is_free =
                |row| is_last || width == 32 && self.is_packed_math() && !self.second_element_reads(operands, row);
            let direct = destination.whole_row(element).filter(|&row| !waits && is_free(row));
            let working = self.waiting.last().map_or(0, |&(earlier, _, row)| row + earlier.rows_of_element());
            let row = direct.unwrap_or(working);
            let plan = self.computation(line, operands, count.map(|count| (element, count)), row)?;
            self.steps.push((line.step)(plan));
            if is_float {
                self.finish_float(&d, row, has_modifiers)?;
            }
            self.waiting.extend(direct.is_none().then_some((destination, element, row)));
        }
        Some(())
    }

    /// How many elements of the destination the line gives, if it goes by elements.
    fn element_count(&self, operands: &Operands, d: &TypedOperand) -> Option<u32> {
        let meaning = Meaning::of(self.opcode);
        let supplied = operands.sources.iter().flatten().map(elements).max().unwrap_or(1);
        let supplied = if meaning.is(Words::PAIRS) || self.is_packed_math() { 2 * supplied } else { supplied };
        meaning.is(Words::EACH | Words::PAIRS | Words::SLIDES).then(|| supplied.min(elements(d)))
    }

    /// Plans the sources, and gives the loop that reads them. `element` is an index and a count.
    fn computation(
        &mut self,
        line: Line,
        operands: &Operands,
        element: Option<(u32, u32)>,
        output: u16,
    ) -> Option<Loop> {
        let [a, b, c] = operands.sources;
        let mut inputs = Row::no_inputs();
        for (slot, input) in inputs.iter_mut().enumerate().filter(|&(slot, _)| line.reads[slot] > 0) {
            let (slot, piece) = self.piece(slot, element);
            *input = self.source([a, b, c, operands.d][slot]?, slot, piece)?;
        }
        if let Some(select) = self.instruction.field(Field::ScaleSel) {
            let row = Builder::source_rows(1);
            let scales = std::mem::replace(&mut inputs[1][0], Row::in_wave(row));
            self.steps.push(BlockScale::of(select, a?.ty.bits.into())?.step(scales, row));
        }

        let [d_format, a_format] = [operands.d, a].map(|operand| self.format(&operand?));
        let is_narrow = |format: Option<Format>| format.is_some_and(|format| format.bits() <= 16);
        let is_mixed = self.is_packed_math() && element.is_none();
        let is_single = is_mixed || d_format == Some(Format::F32) && a_format != Some(Format::F64);
        let mut plan = Loop { inputs, ..self.plan([Row::unused(), Row::unused()], output) };
        plan.precision = if is_single { Precision::Single } else { Precision::Other };
        plan.context.format = d_format.or(a_format).unwrap_or(Format::F32);
        plan.context.rounding.is_first_of_two = is_narrow(d_format) && !is_mixed;
        plan.context.element = element.map_or(0, |(index, _)| index);
        plan.context.bitop = match self.opcode {
            // Only the fields of a first half can be asked for.
            Opcode::V_DUAL_BITOP2_B32 => self.instruction.words()[2] >> 16 & 0xff,
            _ => self.instruction.field(Field::Bitop3).unwrap_or(0),
        };
        let has_sign = |slot: usize| self.instruction.field(Field::NegLo).is_some_and(|bits| bits >> slot & 1 != 0);
        plan.context.signed = [0, 1].map(|slot| has_sign(slot) || a.is_some_and(|a| a.ty.number == Number::Signed));
        // A narrow float follows its own part of the mode, in the steps that widen and narrow it.
        plan.overrides.set |= if is_narrow(a_format) && !is_mixed { Mode::DENORMAL_SOURCES } else { 0 };
        plan.overrides.set |= if is_narrow(d_format) { Mode::DENORMAL_RESULTS } else { 0 };

        let writes = |operand: Option<TypedOperand>| operand.filter(|operand| operand.writes);
        let masks_out = [operands.mask_out.or(writes(operands.scc)), writes(operands.exec)];
        plan.mask_in = Place::of(operands.mask_in, 0)?;
        plan.masks_out = [Place::of(masks_out[0], 0)?, Place::of(masks_out[1], 0)?];
        Some(plan)
    }

    /// Which operand a variable of the line stands for, and which value of it.
    fn piece(&self, variable: usize, element: Option<(u32, u32)>) -> (usize, Piece) {
        let meaning = Meaning::of(self.opcode);
        match element {
            None if meaning.is(Words::BITS) => (variable, Piece::Bits),
            None => (variable, Piece::Whole),
            Some(_) if meaning.is(Words::SLIDES) && variable < 2 => (variable, Piece::Whole),
            Some((index, count)) if meaning.is(Words::PAIRS) && variable == 0 => {
                (index as usize % 2, Piece::Element(index / 2, count / 2))
            }
            Some((index, count)) => (variable, Piece::Element(index, count)),
        }
    }

    /// Whether the second element of packed f32 math reads a row.
    fn second_element_reads(&self, operands: &Operands, row: u16) -> bool {
        let mut pieces = (0..3).map(|variable| self.piece(variable, Some((1, 2))));
        pieces.any(|(slot, piece)| operands.sources[slot].and_then(|it| self.row_of(&it, slot, piece)) == Some(row))
    }

    fn store_waiting(&mut self) -> Option<()> {
        for (destination, element, row) in std::mem::take(&mut self.waiting) {
            self.store(&destination, element, row)?;
        }
        Some(())
    }

    /// A loop that reads one value and writes one.
    pub fn plan(&self, a: [Row; 2], output: u16) -> Loop {
        let context = Context {
            mode: Mode(0),
            rounding: Rounding::NEAREST,
            format: Format::F32,
            element: 0,
            bitop: 0,
            signed: [false; 2],
        };
        let mut inputs = Row::no_inputs();
        inputs[0] = a;
        let (overrides, precision) = (self.overrides(), Precision::Other);
        Loop { inputs, output, mask_in: Place::NULL, masks_out: [Place::NULL; 2], overrides, precision, context }
    }

    pub fn push(&mut self, function: impl Lanewise, a: [Row; 2], output: u16) {
        let plan = self.plan(a, output);
        self.steps.push(plan.step(function));
    }

    /// Of the narrow formats, only f16 follows the mode's denormals and rounding.
    pub fn push_for_format(&mut self, function: impl Lanewise, format: Format, a: [Row; 2], output: u16) {
        let mut plan = self.plan(a, output);
        if format != Format::F16 {
            plan.overrides.cleared |= Mode::ROUNDING;
            plan.overrides.set |= Mode::DENORMALS;
        }
        self.steps.push(plan.step(function));
    }

    fn overrides(&self) -> Overrides {
        let (meaning, processor) = (Meaning::of(self.opcode), self.processor());
        let only_selects = meaning.is(Words::SELECTS) && !processor.has_flushing_min_max();
        let rules = [
            (meaning.is(Words::FLUSHES), Mode::DENORMALS, 0),
            (meaning.is(Words::KEEPS), 0, Mode::DENORMALS),
            (meaning.is(Words::READS_DENORMALS) || only_selects, 0, Mode::DENORMAL_SOURCES),
            (meaning.is(Words::SELECTS), 0, Mode::DENORMAL_RESULTS),
            (meaning.is(Words::NEAREST), Mode::ROUNDING, 0),
            (meaning.is(Words::TO_ZERO), 0, Mode::ROUNDING),
            (!processor.has_ieee_mode(), Mode::IEEE, Mode::DX10_CLAMP),
        ];
        rules.iter().filter(|rule| rule.0).fold(Overrides::default(), |all, (_, cleared, set)| Overrides {
            cleared: all.cleared | cleared,
            set: all.set | set,
        })
    }

    /// The first of the two working rows that belong to an operand.
    pub fn source_rows(slot: usize) -> u16 {
        const { assert!(RESULT_ROWS + 2 * 4 <= WORKING_ROWS) };
        RESULT_ROWS + 2 * slot as u16
    }

    /// The row of the first of these vector registers.
    pub fn row(&self, registers: Registers, slot: usize) -> u16 {
        WORKING_ROWS + vector_number(registers) + self.offsets.0[slot]
    }

    /// A bit for each source, and bit 3 for the destination.
    pub fn op_sel(&self) -> u32 {
        match self.instruction.field(Field::OpSel) {
            Some(bits) if self.is_packed_math() => bits,
            // The field leaves out the bits of sources that the opcode lacks, and the encoding does not.
            Some(_) => self.instruction.words()[0] >> 11 & 15,
            None => 0,
        }
    }

    /// Whether it has the encoding that picks halves with `op_sel` and `op_sel_hi`.
    pub fn is_packed_math(&self) -> bool {
        self.instruction.field(Field::OpSelHi).is_some()
    }

    pub fn is_dot(&self) -> bool {
        self.opcode.is(Traits::DOT) || self.instruction.second_opcode().is_some()
    }

    pub fn has(&self, flag: Field) -> bool {
        self.instruction.field(flag).is_some_and(|bits| bits != 0)
    }

    pub fn processor(&self) -> Processor {
        self.instruction.target().processor
    }
}
