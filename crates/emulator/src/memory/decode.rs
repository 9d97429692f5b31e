//! From a vector memory instruction to its [`Transfer`].

use wavelens_isa::{Field, Number, Opcode, Part, Registers, Role, Setting, Traits, Type, Unit};

use super::addressing::Addressing;
use super::atomic::Arithmetic;
use super::is_coherent;
use super::transfer::{Action, Data, Transfer};
use super::transpose::Transpose;
use crate::fault::{Cause, Executed};
use crate::operands::{Operands, Slot};

impl Transfer {
    pub fn decode(operands: &Operands) -> Executed<Transfer> {
        if operands.flag(Field::Tfe) {
            return Err(Cause::unsupported("partly resident memory"));
        }
        decode(operands).ok_or_else(|| Cause::unsupported("this instruction"))
    }
}

fn decode(operands: &Operands) -> Option<Transfer> {
    let instruction = operands.instruction;
    let (opcode, unit) = (instruction.opcode()?, instruction.unit());
    let transpose = Transpose::of(opcode);
    let ty = instruction.memory_type().unwrap_or(Type::new(Number::Bits, 32));
    let bytes = transpose.map_or(ty.total_bits() as usize / 8, |transpose| transpose.bytes);

    // A buffer instruction has one field for its data and its result.
    let data_slots = if unit == Unit::Buffer { [Slot::Result; 2] } else { [Slot::Second, Slot::Third] };
    let placed = |registers: Registers, slot| Data {
        first: operands.number(registers, slot),
        count: registers.count.into(),
        part: registers.part,
    };
    let mut sent =
        operands.all(Role::Data).zip(data_slots).filter_map(|(it, slot)| Some(placed(it.registers()?, slot)));
    let (data, second) = (sent.next(), sent.next());
    let returned = data.filter(|_| unit == Unit::Buffer && operands.has_result());
    let result = operands.registers(Role::Dst).map(|registers| placed(registers, Slot::Result)).or(returned);
    // An asynchronous load has its address in LDS first.
    let addresses: Vec<_> = operands.all(Role::Address).map(|operand| operand.registers()).collect();
    let address = addresses.last().copied().flatten();

    let offset = operands.instruction.address_offset().unwrap_or(0) as u32;
    let target = instruction.target();
    let keeps_other_half = !target.processor.has_sramecc() || target.sramecc == Setting::Off;
    let is_signed = ty.number == Number::Signed;
    let action = match opcode {
        Opcode::DS_APPEND | Opcode::DS_CONSUME => {
            Action::Count { result: result?, appends: opcode == Opcode::DS_APPEND }
        }
        Opcode::BUFFER_STORE_LDS_DWORD => Action::FromLds(Addressing::lds_at_m0(4, offset)),
        _ if instruction.is_atomic() => {
            let arithmetic = Arithmetic { atomic: opcode.atomic()?, ty };
            let (data, words) = (data?, bytes / 4);
            let second = second.unwrap_or(Data { first: data.first + words as u16, ..data });
            Action::Atomic { arithmetic, data: [data.first, second.first], result, is_in_lds: unit == Unit::Lds }
        }
        _ if opcode.is(Traits::FORMATTED) => {
            let registers = result.or(data)?;
            let (components, is_short) = opcode.components()?;
            let format = instruction.field(Field::Format).filter(|_| opcode.is(Traits::TYPED));
            let per_register = if is_short && target.processor.has_packed_d16() { 2 } else { 1 };
            let is_high = matches!(opcode, Opcode::BUFFER_LOAD_D16_HI_FORMAT_X | Opcode::BUFFER_STORE_D16_HI_FORMAT_X);
            let registers = Data { part: if is_high { Part::High } else { Part::Low }, ..registers };
            let components = components.into();
            Action::Formatted { registers, format, components, is_short, per_register, stores: instruction.is_store() }
        }
        _ if opcode.is(Traits::ASYNC) && instruction.is_store() => {
            Action::FromLds(Addressing::lds_at(Some(data?.first), offset))
        }
        _ if opcode.is(Traits::ASYNC) => {
            let register = operands.number(addresses.first().copied()??, Slot::Result);
            Action::ToLds { place: Addressing::lds_at(Some(register), offset), bytes, is_signed }
        }
        _ if opcode.is(Traits::TO_LDS) || operands.flag(Field::Lds) => {
            let place = Addressing::lds_at_m0(if bytes > 4 { 16 } else { 4 }, offset);
            Action::ToLds { place, bytes: bytes.max(4), is_signed }
        }
        _ if bytes > 16 => Action::Block { registers: result.or(data)?, stores: instruction.is_store() },
        _ if instruction.is_store() => Action::Store([data?, second.or(data)?]),
        _ if !instruction.is_load() => return None,
        _ => match transpose {
            Some(transpose) => Action::Transposed(transpose, result?),
            None => Action::Load { result: result?, is_signed, keeps_other_half },
        },
    };

    let has_two_addresses = opcode.address_unit().is_some();
    let step = u32::from(opcode.address_unit().unwrap_or(0)) * bytes as u32;
    let pair = has_two_addresses.then(|| [Field::Offset0, Field::Offset1].map(|field| operands.field(field) * step));
    let addressing = match Addressing::decode(operands, address, bytes) {
        Addressing::Local { owner, base, index, ends_at_m0, .. } if has_two_addresses => {
            Addressing::Local { owner, base, index, offset: 0, ends_at_m0 }
        }
        addressing => addressing,
    };
    Some(Transfer {
        routine: Transfer::routine(&action, bytes),
        addressing,
        action,
        bytes,
        pair,
        is_coherent: is_coherent(operands),
    })
}
