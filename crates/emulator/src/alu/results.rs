//! The steps that put the result of a line in its place.

use std::marker::PhantomData;

use wavelens_isa::{Field, File, Part, TypedOperand};
use wavelens_meaning::{Format, Precision};

use super::Step;
use super::indexing::DESTINATION;
use super::lanes::Row;
use super::modifiers::{Deposit, Extract, Finish, Narrow};
use super::scalar::Place;
use super::sources::selected_by_sdwa;
use super::vector::Builder;

/// The part of its destination that an instruction writes.
#[derive(Clone, Copy)]
pub struct Destination {
    pub operand: TypedOperand,
    /// Its first row, if it is in vector registers.
    row: Option<u16>,
    /// The first bit, and the width of each element.
    start: u32,
    width: u32,
    /// What happens to the other bits of the register.
    rest: Rest,
}

#[derive(Clone, Copy, PartialEq)]
enum Rest {
    Zeros,
    /// Zeros below, and the sign above.
    Sign,
    Kept,
}

impl Destination {
    pub fn rows_of_element(&self) -> u16 {
        self.width.div_ceil(32) as u16
    }

    /// The row into which a line can write an element itself, with no further step.
    pub fn whole_row(&self, element: u32) -> Option<u16> {
        let fills = self.width >= 32 || self.rest == Rest::Zeros && element == 0;
        self.row.filter(|_| fills && self.start == 0).map(|row| row + element as u16)
    }
}

impl Builder<'_> {
    /// Where `count` elements of `width` bits go.
    pub fn destination(&self, operand: TypedOperand, width: u32, count: u32) -> Destination {
        let registers = operand.registers().filter(|registers| registers.file != File::Scalar);
        let row = registers.map(|registers| self.row(registers, DESTINATION));
        let part = registers.map_or(Part::Whole, |registers| registers.part);
        let start = match width * count {
            8 => 8 * self.instruction.field(Field::ByteSel).unwrap_or(self.op_sel() >> 2),
            16 if part == Part::High || self.op_sel() & 8 != 0 => 16,
            _ => 0,
        };
        let keeps = self.processor().has_kept_high_half() || self.instruction.field(Field::OpSel).is_some();
        let rest = if keeps && row.is_some() { Rest::Kept } else { Rest::Zeros };
        match self.instruction.field(Field::DstSel).map(selected_by_sdwa) {
            Some((_, 32)) => Destination { operand, row, start: 0, width, rest: Rest::Zeros },
            Some((start, room)) => {
                let rest = match self.instruction.field(Field::DstUnused) {
                    Some(0) => Rest::Zeros,
                    Some(1) => Rest::Sign,
                    _ => Rest::Kept,
                };
                Destination { operand, row, start, width: width.min(room), rest }
            }
            None => Destination { operand, row, start, width, rest },
        }
    }

    /// Applies the output modifiers to the float in a row, and rounds it to the format of the destination.
    pub fn finish_float(&mut self, d: &TypedOperand, row: u16, has_modifiers: bool) -> Option<()> {
        let Some(format) = self.format(d) else { return Some(()) };
        let omod = self.instruction.field(Field::Omod).filter(|_| d.ty.count == 1);
        let factor = omod.and_then(|omod| [None, Some(2.0), Some(4.0), Some(0.5)][omod as usize]);
        let (clamps, rows) = (self.has(Field::Clamp), [Row::in_wave(row), Row::in_wave(row + 1)]);
        let precision = if format == Format::F32 { Precision::Single } else { Precision::Other };
        let switched_by = Some(precision).filter(|_| !self.processor().has_omod_in_any_mode());
        match format {
            _ if !has_modifiers || factor.is_none() && !clamps => {}
            Format::F64 => self.push(Finish::<f64> { factor, switched_by, clamps, ty: PhantomData }, rows.clone(), row),
            _ => self.push(Finish::<f32> { factor, switched_by, clamps, ty: PhantomData }, rows.clone(), row),
        }
        match format {
            // What a negative number becomes is not documented.
            Format::E5M3 => return None,
            Format::F32 | Format::F64 => {}
            _ => self.push_for_format(Narrow(format), format, rows, row),
        }
        Some(())
    }

    /// Moves an element from the working row that holds it into the destination.
    pub fn store(&mut self, destination: &Destination, element: u32, from: u16) -> Option<()> {
        let &Destination { operand, row, start, width, rest } = destination;
        let Some(first_row) = row else {
            let (place, shift) = (Place::of(Some(operand), 0)?, element * width);
            self.steps.push(Step::new(move |wave, lanes| {
                let earlier = place.read(wave) & ((1 << shift) - 1);
                place.write(wave, earlier | u64::from(wave.row(from)[0]) << shift);
                lanes
            }));
            return Some(());
        };
        // An element may reach from one register into the next.
        let mut done = 0;
        while done < width {
            let at = start + element * width + done;
            let (shift, taken) = (at % 32, (width - done).min(32 - at % 32));
            let bits = Extract { shift: done % 32, width: taken, extends_sign: rest == Rest::Sign, ..Extract::WORD };
            let others = !(u32::MAX >> (32 - taken) << shift);
            let kept = if rest == Rest::Kept || element > 0 { others } else { 0 };
            self.deposit(Row::in_wave(from + (done / 32) as u16), bits, first_row + (at / 32) as u16, shift, kept);
            done += taken;
        }
        Some(())
    }

    pub fn deposit(&mut self, from: Row, bits: Extract, into: u16, shift: u32, kept: u32) {
        let mut plan = self.plan([from, Row::unused()], into);
        plan.inputs[3][0] = Row::in_wave(into);
        self.steps.push(plan.step(Deposit { bits, shift, kept }));
    }
}
