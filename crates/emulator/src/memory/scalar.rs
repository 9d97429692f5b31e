//! Scalar memory instructions.

use wavelens_isa::{Field, Number, Role, Type};

use super::atomic::{Arithmetic, Flush};
use super::descriptor::Descriptor;
use super::{Unit, extended, is_coherent};
use crate::fault::{Cause, Executed};
use crate::operands::{Operands, Scalar};
use crate::wave::Wave;

#[derive(Clone, Copy)]
pub(crate) struct ScalarTransfer {
    base: Base,
    /// It is multiplied by `scale`.
    register_offset: Scalar,
    scale: u8,
    offset: i64,
    ty: Type,
    /// The first SGPR of the data, unless that is `null`.
    data: Option<u16>,
    action: Action,
    is_coherent: bool,
}

#[derive(Clone, Copy)]
enum Base {
    Address(Scalar),
    Descriptor(u16),
}

#[derive(Clone, Copy)]
enum Action {
    Load,
    Store,
    Atomic { arithmetic: Arithmetic, returns: bool },
}

impl ScalarTransfer {
    pub fn decode(operands: &Operands) -> Executed<ScalarTransfer> {
        let instruction = operands.instruction;
        let mut uses_scratch = false;
        instruction.typed_operands(|operand| uses_scratch |= operand.implicit);
        let ty = instruction.memory_type().filter(|_| !uses_scratch);
        let ty = ty.ok_or_else(|| Cause::unsupported("this instruction"))?;
        let action = match instruction.opcode().and_then(|opcode| opcode.atomic()) {
            Some(atomic) => Action::Atomic { arithmetic: Arithmetic { atomic, ty }, returns: operands.has_result() },
            None if instruction.is_store() => Action::Store,
            None => Action::Load,
        };
        let unit = if instruction.target().processor.has_scalar_offsets_in_words() { 4 } else { 1 };
        Ok(ScalarTransfer {
            base: operands.code(Role::Resource).map_or(Base::Address(operands.scalar(Role::Base)), Base::Descriptor),
            register_offset: operands.scalar(Role::Offset),
            scale: if operands.flag(Field::ScaleOffset) { (ty.total_bits() / 8) as u8 } else { 1 },
            offset: operands.instruction.address_offset().unwrap_or(0) * unit,
            ty,
            data: operands.code(Role::Dst).or(operands.code(Role::Data)),
            action,
            is_coherent: is_coherent(operands),
        })
    }

    /// Returns what identifies the answer, if the wave may be waiting for another.
    pub fn run(&self, wave: &mut Wave, unit: &mut Unit) -> Executed<Option<u64>> {
        let bytes = self.ty.total_bits() as usize / 8;
        let aligned = |value: u64| value & !(bytes.min(4) as u64 - 1);
        let offset =
            (u64::from(self.register_offset.get(wave)) * u64::from(self.scale)).wrapping_add_signed(self.offset);
        let (address, in_range) = match self.base {
            Base::Address(base) => (aligned(base.get64(wave).wrapping_add(offset)), u64::MAX),
            Base::Descriptor(first) => {
                let Descriptor { base, stride, records, .. } = Descriptor::read(wave, first, false);
                (aligned(base).wrapping_add(aligned(offset)), (records * stride.max(1)).saturating_sub(aligned(offset)))
            }
        };
        // Compilers round a scalar load up to a size that exists, where the rest cannot lie on another page.
        let room = unit.port.room_at(address);
        let wanted =
            if matches!(self.action, Action::Load) && room > 0 { room.min(bytes as u64) } else { bytes as u64 };
        let wanted = wanted.min(if in_range < bytes as u64 { in_range & !3 } else { in_range }) as usize;

        let (Unit { port, request, words }, mut values) = (unit, [0; 16]);
        let data = |index: usize| self.data.map_or(0, |first| wave.scalar(first + index as u16));
        (request.lanes, request.is_coherent) = (1, self.is_coherent);
        for first in (0..wanted.div_ceil(4)).step_by(4) {
            request.addresses.set_first(address.wrapping_add(4 * first as u64));
            request.first_word = first;
            request.bytes = (wanted - 4 * first).min(16);
            let count = request.bytes.div_ceil(4);
            match self.action {
                Action::Load => port.load(request, &mut words[..count])?,
                Action::Store => {
                    (0..count).for_each(|index| words[index][0] = data(index));
                    port.store(request, &words[..count])?;
                }
                Action::Atomic { .. } if wanted < bytes => break,
                Action::Atomic { arithmetic, .. } => {
                    let value =
                        |first: usize| (0..count).rev().fold(0, |all, at| all << 32 | u64::from(data(first + at)));
                    let [a, b, ..] = &mut **words;
                    let mut old = [*a, *b];
                    port.update(request, &mut old, &|_, old| {
                        arithmetic.apply(old, value(0), value(count), Flush::default())
                    })?;
                    [*a, *b] = old;
                }
            }
            (0..count).for_each(|index| values[first + index] = words[index][0]);
        }
        let returns = matches!(self.action, Action::Load | Action::Atomic { returns: true, .. });
        let Some(first) = self.data.filter(|_| returns) else { return Ok(None) };
        values[0] = extended(values[0], bytes, self.ty.number == Number::Signed);
        (first..).zip(&values[..bytes.div_ceil(4)]).for_each(|(code, &value)| wave.set_scalar(code, value));
        Ok(self.is_coherent.then_some(address ^ u64::from(values[0]) << 32))
    }
}
