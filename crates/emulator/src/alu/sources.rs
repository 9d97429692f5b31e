//! The steps that bring a source into the form that a line expects.

use wavelens_isa::{Content, Field, File, Number, Part, TypedOperand, Variant};
use wavelens_meaning::Format;

use super::dpp::Dpp;
use super::indexing::DESTINATION;
use super::lanes::{Row, broadcast};
use super::modifiers::{Extract, Signs, Widen};
use super::scalar::Place;
use super::vector::Builder;

/// Which value of an operand a line sees.
#[derive(Clone, Copy)]
pub enum Piece {
    Whole,
    /// All of it, and a float as its bits.
    Bits,
    /// This element, of so many that the instruction reads.
    Element(u32, u32),
}

/// The first bit and the width of what a `*_sel` of SDWA names.
pub fn selected_by_sdwa(select: u32) -> (u32, u32) {
    match select {
        0..4 => (8 * select, 8),
        4 | 5 => (16 * (select - 4), 16),
        _ => (0, 32),
    }
}

/// How many elements an operand holds.
pub fn elements(operand: &TypedOperand) -> u32 {
    match operand.registers() {
        Some(registers) if registers.count > 1 => 32 * u32::from(registers.count) / u32::from(operand.ty.bits),
        _ => operand.ty.count.into(),
    }
}

impl Builder<'_> {
    /// The rows that hold a value. `slot` says which operand it is, as in `Offsets`.
    pub fn source(&mut self, operand: TypedOperand, slot: usize, piece: Piece) -> Option<[Row; 2]> {
        let (ty, spare) = (operand.ty, Builder::source_rows(slot));
        let width = if matches!(piece, Piece::Element(..)) { ty.bits.into() } else { ty.total_bits() };
        if ty.count == 2 && ty.bits == 16 && width == 32 {
            return self.both_halves(operand, slot);
        }
        let format = self.format(&operand).filter(|_| !matches!(piece, Piece::Bits) && width == u32::from(ty.bits));
        let (start, mut extract) = self.locate(&operand, slot, piece, width);
        let low = self.word(&operand, slot, start / 32, spare)?;
        let reaches_next = width == 64 || extract.shift + extract.width > 32;
        let high = if reaches_next { self.word(&operand, slot, start / 32 + 1, spare + 1)? } else { low.clone() };
        let has_signs = extract.cleared | extract.inverted != 0;
        match format {
            _ if width == 64 && has_signs => {
                self.push(extract, [high.clone(), high], spare + 1);
                return Some([low, Row::in_wave(spare + 1)]);
            }
            Some(format) if width <= 16 => self.push_for_format(Widen(extract, format), format, [low, high], spare),
            // A line ignores the bits above its type.
            _ if extract.shift == 0 && extract.width >= width.min(32) && !has_signs => return Some([low, high]),
            _ if extract.shift == 0 && extract.width == 32 => self.push(Signs(extract), [low, high], spare),
            _ => {
                extract.extends_sign &= extract.width < width;
                self.push(extract, [low, high], spare);
            }
        }
        Some([Row::in_wave(spare), Row::unused()])
    }

    /// The row of the vector register in which a value starts.
    pub fn row_of(&self, operand: &TypedOperand, slot: usize, piece: Piece) -> Option<u16> {
        let registers = operand.registers().filter(|registers| registers.file != File::Scalar)?;
        Some(self.row(registers, slot) + (self.locate(operand, slot, piece, operand.ty.bits.into()).0 / 32) as u16)
    }

    /// The first bit of a value within its operand, and how to take it from the words that hold it.
    fn locate(&self, operand: &TypedOperand, slot: usize, piece: Piece, width: u32) -> (u32, Extract) {
        let bit_of = |field| self.instruction.field(field).map(|bits| bits >> slot & 1);
        let is_high = operand.registers().is_some_and(|it| it.part == Part::High) || self.op_sel() >> slot & 1 != 0;
        let select = [Field::Src0Sel, Field::Src1Sel].get(slot).and_then(|&field| self.instruction.field(field));
        let (selected, room) = select.map_or((0, 32), selected_by_sdwa);
        let is_float = self.format(operand).is_some();
        let (mut abs, mut neg) = (operand.abs, operand.neg);
        if is_float && matches!(piece, Piece::Whole) && bit_of(Field::NegLo).is_some() {
            // What a dot product adds has no high half, and takes `neg_hi` for `abs`.
            (abs, neg) = (bit_of(Field::NegHi) == Some(1), bit_of(Field::NegLo) == Some(1));
        }
        let start = match piece {
            Piece::Element(index, _) if slot == DESTINATION && elements(operand) > 1 => index * width,
            Piece::Element(index, _) if self.is_packed_math() => {
                let (select, negate) = [(Field::OpSel, Field::NegLo), (Field::OpSelHi, Field::NegHi)][index as usize];
                neg = is_float && bit_of(negate) == Some(1);
                bit_of(select).unwrap_or(index) * width
            }
            // A conversion may read only some of the small floats in a register.
            Piece::Element(index, count) if is_float && count * width < 32 && width <= 8 => {
                let chosen = match self.instruction.field(Field::ByteSel) {
                    Some(byte) => byte,
                    None if count * width == 8 => self.op_sel() & 3,
                    None => 2 * u32::from(is_high),
                };
                8 * chosen + index * width
            }
            Piece::Element(index, _) if elements(operand) > 1 => index * width,
            _ if width == 16 && is_high => 16,
            _ => 0,
        } + selected;
        let sign = if is_float && width <= 8 { 0 } else { 1 << (width.min(32) - 1) };
        let (cleared, inverted) = (sign * u32::from(abs), sign * u32::from(neg));
        (start, Extract { shift: start % 32, width: width.min(room), extends_sign: operand.sext, cleared, inverted })
    }

    /// A source of which a line reads both halves, as that of a dot product does.
    fn both_halves(&mut self, operand: TypedOperand, slot: usize) -> Option<[Row; 2]> {
        let bit_of = |field| self.instruction.field(field).filter(|_| self.is_packed_math()).map(|it| it >> slot & 1);
        let halves = [bit_of(Field::OpSel).unwrap_or(0), bit_of(Field::OpSelHi).unwrap_or(1)];
        let negated = bit_of(Field::NegLo).unwrap_or(operand.neg.into()) << 15
            | bit_of(Field::NegHi).unwrap_or(operand.neg.into()) << 31;
        let signs = if self.format(&operand).is_some() { 0x8000_8000 } else { 0 };
        let (cleared, inverted) = (signs * u32::from(operand.abs), signs & negated);
        let spare = Builder::source_rows(slot);
        let word = self.word(&operand, slot, 0, spare)?;
        if halves == [0, 1] && cleared | inverted == 0 {
            return Some([word, Row::unused()]);
        }
        let half = |half: u32| Extract { shift: 16 * half, width: 16, ..Extract::WORD };
        self.push(half(halves[0]), [word.clone(), Row::unused()], spare + 1);
        self.deposit(word, half(halves[1]), spare + 1, 16, 0xffff);
        self.push(
            Signs(Extract { cleared, inverted, ..Extract::WORD }),
            [Row::in_wave(spare + 1), Row::unused()],
            spare,
        );
        Some([Row::in_wave(spare), Row::unused()])
    }

    /// The row that holds one word of an operand. It is `spare` if the word has to be brought there.
    fn word(&mut self, operand: &TypedOperand, slot: usize, index: u32, spare: u16) -> Option<Row> {
        // Both elements of packed f32 math get the one word of such an operand.
        let is_repeated = operand.ty.bits == 32;
        match operand.content {
            Content::Registers(registers) if registers.file != File::Scalar => {
                let row = self.row(registers, slot) + index as u16;
                if slot != 0 || self.instruction.variant() != Variant::Dpp {
                    return Some(Row::in_wave(row));
                }
                self.steps.push(Dpp::of(self.instruction)?.step(row, spare));
            }
            Content::Constant(constant) => {
                let bits = match self.instruction.literal().filter(|_| constant.is_literal && constant.width < 32) {
                    Some(literal) => literal.value,
                    None if !constant.is_literal && self.fills_both_halves(operand) => {
                        (constant.bits & 0xffff) * 0x10001
                    }
                    None => constant.bits,
                };
                return Some(Row::constant(if is_repeated { bits } else { bits.unbounded_shr(32 * index) } as u32));
            }
            _ => {
                let place = Place::of(Some(*operand), 0)?;
                let is_single = self.processor().has_packed_single_sgpr() || !place.is_pair();
                let shift = if is_repeated && is_single { 0 } else { 32 * index.min(1) };
                self.steps.push(broadcast(place, shift, spare));
            }
        }
        Some(Row::in_wave(spare))
    }

    /// Whether an inline constant is in both halves of an operand. Elsewhere `op_sel_hi` has to fetch it from the low one.
    fn fills_both_halves(&self, operand: &TypedOperand) -> bool {
        let is_short_dot = self.is_dot() && !self.is_packed_math();
        let ty = operand.ty;
        ty.bits == 16
            && ty.count == 2
            && (ty.number == Number::BrainFloat || ty.number == Number::Float && is_short_dot)
    }

    /// The format of an operand's floats.
    pub fn format(&self, operand: &TypedOperand) -> Option<Format> {
        let format = Format::of(operand.ty, self.processor())?;
        let is_e5m3 = format == Format::FP8 && self.processor().has_e5m3_floats() && self.has(Field::Clamp);
        Some(if is_e5m3 { Format::E5M3 } else { format })
    }
}
