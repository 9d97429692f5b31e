//! The `.cfi_llvm_` directives that say in which registers and lanes a register is saved.

use super::uleb128;

const SWAP: &[u8] = &[0x16];
const REGISTER_0: u8 = 0x50;
const ANY_REGISTER: &[u8] = &[0x90];
const PIECE: &[u8] = &[0x93];
const DEREF_SIZE: &[u8] = &[0x94];
const BIT_PIECE: &[u8] = &[0x9d];
// LLVM's own operations follow `DW_OP_LLVM_user`.
const OFFSET: &[u8] = &[0xe9, 0x05];
const ON_ENTRY: &[u8] = &[0xe9, 0x07];
const SELECT_LANES: &[u8] = &[0xe9, 0x0c];

/// A DWARF expression.
#[derive(Default)]
struct Location(Vec<u8>);

impl Location {
    fn then(mut self, operation: &[u8], operands: &[i64]) -> Location {
        self.0.extend(operation);
        operands.iter().for_each(|&operand| uleb128(&mut self.0, operand as u64));
        self
    }

    fn register(self, number: i64) -> Location {
        match number {
            0..32 => self.then(&[REGISTER_0 + number as u8], &[]),
            _ => self.then(ANY_REGISTER, &[number]),
        }
    }

    /// Takes the last place for the lanes that a mask had on entry, and the one before it for the others.
    fn masked(self, lane_bits: i64, mask: i64, lanes: i64) -> Location {
        self.then(ON_ENTRY, &[mask]).then(DEREF_SIZE, &[lanes / 8]).then(SELECT_LANES, &[lane_bits, lanes])
    }
}

/// Where `register` is saved; `None` if there is no such directive with these operands.
pub fn location(name: &str, register: i64, operands: &[i64]) -> Option<Vec<u8>> {
    let start = Location::default();
    let location = match (name, operands) {
        ("llvm_register_pair", &[low, low_bits, high, high_bits]) => {
            start.register(low).then(PIECE, &[low_bits / 8]).register(high).then(PIECE, &[high_bits / 8])
        }
        ("llvm_vector_registers", &[vector, lane, bits]) => {
            start.register(vector).then(OFFSET, &[lane.wrapping_mul(bits) / 8])
        }
        ("llvm_vector_registers", [_, ..]) if let (parts, []) = operands.as_chunks() => {
            parts.iter().fold(start, |so_far, &[vector, lane, bits]| {
                so_far.register(vector).then(BIT_PIECE, &[bits, lane.wrapping_mul(bits)])
            })
        }
        ("llvm_vector_offset", &[lane_bits, mask, lanes, offset]) => {
            start.register(register).then(SWAP, &[]).then(OFFSET, &[offset]).masked(lane_bits, mask, lanes)
        }
        ("llvm_vector_register_mask", &[copy, lane_bits, mask, lanes]) => {
            start.register(register).register(copy).masked(lane_bits, mask, lanes)
        }
        _ => return None,
    };
    Some(location.0)
}
