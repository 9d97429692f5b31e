//! How each kind of vector memory instruction makes its addresses. All of them end as flat addresses.

use wavelens_isa::{Field, Opcode, Registers, Role, Traits, Unit};

use super::Addresses;
use super::descriptor::{Check, Descriptor};
use super::port::Request;
use super::space::Owner;
use crate::operands::{Operands, Scalar, Slot};
use crate::wave::{LANE_NUMBERS, Lanes, PRIVATE_APERTURE, Wave, each_lane};

#[derive(Clone, Copy)]
#[repr(u8)] // A plain tag is quicker to read than a niche.
pub(crate) enum Addressing {
    /// A pair of VGPRs, or a pair of SGPRs and an index.
    Flat {
        base: Option<u16>,
        index: Index,
        offset: i64,
    },
    /// A sum of 32 bits in LDS or scratch.
    Local {
        owner: Owner,
        base: Scalar,
        index: Index,
        offset: u32,
        ends_at_m0: bool,
    },
    Buffer(Buffer),
}

/// The part of an address that differs between lanes.
#[derive(Clone, Copy)]
pub(crate) struct Index {
    values: Values,
    scale: u32,
}

#[derive(Clone, Copy)]
enum Values {
    Zero,
    LaneNumbers,
    Register(u16),
}

#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    descriptor: u16,
    /// The VGPRs of an index, of an offset, and of an address of 64 bits.
    index: Option<u16>,
    offset: Option<u16>,
    address: Option<u16>,
    scalar_offset: Scalar,
    constant: u32,
}

impl Index {
    pub fn of_lanes(scale: u32) -> Index {
        Index { values: Values::LaneNumbers, scale }
    }

    pub fn of_register(register: Option<u16>) -> Index {
        Index { values: register.map_or(Values::Zero, Values::Register), scale: 1 }
    }

    #[inline(always)]
    fn values(self, wave: &Wave) -> &Lanes {
        match self.values {
            Values::Zero => &Lanes::ZERO,
            Values::LaneNumbers => &LANE_NUMBERS,
            Values::Register(register) => wave.vector(register),
        }
    }
}

impl Addressing {
    /// `bytes` is the size of the data, and `address` the VGPR of the address.
    pub fn decode(operands: &Operands, address: Option<Registers>, bytes: usize) -> Addressing {
        let instruction = operands.instruction;
        let (register, offset) =
            (address.map(|it| operands.number(it, Slot::First)), instruction.address_offset().unwrap_or(0));
        let scale = if operands.flag(Field::ScaleOffset) { bytes as u32 } else { 1 };
        let index = Index { scale, ..Index::of_register(register) };
        match instruction.unit() {
            Unit::Lds if instruction.is(Traits::LANE_ADDRESSED) => Addressing::lds_at_m0(4, offset as u32),
            Unit::Lds => {
                let ends_at_m0 = instruction.target().processor.has_lds_limit_in_m0();
                Addressing::Local {
                    owner: Owner::Lds,
                    base: Scalar::Constant(0),
                    index,
                    offset: offset as u32,
                    ends_at_m0,
                }
            }
            Unit::Scratch => {
                let base = operands.scalar(Role::Base);
                Addressing::Local { owner: Owner::Scratch, base, index, offset: offset as u32, ends_at_m0: false }
            }
            Unit::Buffer => {
                let given = |field| register.filter(|_| operands.flag(field));
                Addressing::Buffer(Buffer {
                    descriptor: operands.code(Role::Resource).unwrap_or(0),
                    index: given(Field::Idxen),
                    offset: given(Field::Offen).map(|first| first + u16::from(operands.flag(Field::Idxen))),
                    address: given(Field::Addr64),
                    scalar_offset: operands.scalar(Role::Offset),
                    constant: offset as u32,
                })
            }
            _ => {
                let by_lane = [Opcode::GLOBAL_LOAD_ADDTID_B32, Opcode::GLOBAL_STORE_ADDTID_B32].map(Some);
                let index = if by_lane.contains(&instruction.opcode()) { Index::of_lanes(4) } else { index };
                Addressing::Flat { base: operands.code(Role::Base), index, offset }
            }
        }
    }

    /// LDS from m0 and an offset on, with so many bytes for each lane.
    pub fn lds_at_m0(stride: u32, offset: u32) -> Addressing {
        let (base, index) = (Scalar::Register(Registers::M0), Index::of_lanes(stride));
        Addressing::Local { owner: Owner::Lds, base, index, offset, ends_at_m0: false }
    }

    /// LDS at the address in a VGPR.
    pub fn lds_at(register: Option<u16>, offset: u32) -> Addressing {
        let (base, index) = (Scalar::Constant(0), Index::of_register(register));
        Addressing::Local { owner: Owner::Lds, base, index, offset, ends_at_m0: false }
    }

    pub fn descriptor(&self, wave: &Wave) -> Option<Descriptor> {
        let Addressing::Buffer(buffer) = self else { return None };
        Some(Descriptor::read(wave, buffer.descriptor, buffer.index.is_some()))
    }

    /// Sets the request's addresses, `skipped` bytes on, and turns off its lanes that are not wholly in range. Returns
    /// false if it must rather be made word by word: a buffer's words are checked and swizzled each by itself.
    #[inline(always)]
    pub fn fill(&self, wave: &Wave, skipped: u32, request: &mut Request) -> bool {
        let (addresses, lanes) = (&mut request.addresses, request.lanes);
        match *self {
            Addressing::Flat { base, index, offset } => {
                fill_flat(wave, base, index, (offset + i64::from(skipped)) as u64, addresses, lanes);
            }
            Addressing::Local { owner, base, index, offset, ends_at_m0 } => {
                let (start, base) = (owner.start(), base.get(wave));
                // Where m0 is an address in LDS, its high bits hold other things.
                let base = if base >> 16 != 0 && owner == Owner::Lds { base & lds_address_mask(wave) } else { base };
                let uniform = base.wrapping_add(offset).wrapping_add(skipped);
                set_scaled(addresses, lanes, start, index.values(wave), index.scale, uniform);
                if ends_at_m0 && wave.m0() != u32::MAX {
                    let past_m0 = each_lane(request.lanes).filter(|&lane| addresses.of(lane) as u32 >= wave.m0());
                    request.lanes = past_m0.fold(request.lanes, |lanes, lane| lanes & !(1 << lane));
                }
            }
            Addressing::Buffer(ref buffer) => return buffer.fill(wave, skipped, request),
        }
        true
    }
}

#[inline]
fn lds_address_mask(wave: &Wave) -> u32 {
    wave.target.processor.lds_per_unit().next_power_of_two().max(1 << 16) - 1
}

#[inline(always)]
fn set_scaled(addresses: &mut Addresses, lanes: u64, base: u64, values: &Lanes, scale: u32, added: u32) {
    addresses.set(lanes, base, |lane| values[lane].wrapping_mul(scale).wrapping_add(added));
}

#[inline(always)]
fn fill_flat(wave: &Wave, base: Option<u16>, index: Index, offset: u64, addresses: &mut Addresses, lanes: u64) {
    let (values, processor) = (index.values(wave), wave.target.processor);
    let start = base.map_or(offset, |base| wave.scalar64(base).wrapping_add(offset));
    match (base, index.values) {
        (None, Values::Register(first)) => addresses.set_wide(lanes, offset, [values, wave.vector(first + 1)]),
        _ if processor.has_signed_vector_offsets() && index.scale == 1 => {
            const BIAS: u32 = 1 << 31;
            set_scaled(addresses, lanes, start.wrapping_sub(BIAS.into()), values, 1, BIAS);
        }
        _ if processor.has_signed_vector_offsets() => addresses
            .set_each(lanes, |lane| start.wrapping_add_signed(i64::from(values[lane] as i32) * i64::from(index.scale))),
        _ => set_scaled(addresses, lanes, start, values, index.scale, 0),
    }
    if processor.has_lanes_in_scratch_addresses() {
        drop_lanes_of_scratch(addresses, lanes);
    }
}

#[inline(never)]
fn drop_lanes_of_scratch(addresses: &mut Addresses, lanes: u64) {
    const LANE_SHIFT: usize = 52;
    if addresses.narrow().is_some_and(|(base, _)| matches!(Owner::of(base), Owner::Buffer(_))) {
        return;
    }
    let given = addresses.clone();
    addresses.set_each(lanes, |lane| {
        let own = given.of(lane) ^ (lane as u64) << LANE_SHIFT;
        if (own >> 32) as u32 == PRIVATE_APERTURE { own } else { given.of(lane) }
    });
}

impl Buffer {
    #[inline(never)]
    fn fill(&self, wave: &Wave, skipped: u32, request: &mut Request) -> bool {
        let mut descriptor = Descriptor::read(wave, self.descriptor, self.index.is_some());
        let scalar_offset = u64::from(self.scalar_offset.get(wave));
        let [indices, offsets] = [self.index, self.offset].map(|register| Index::of_register(register).values(wave));
        let (constant, lanes) = (self.constant.wrapping_add(skipped), wave.lanes());
        if Owner::of(descriptor.base) == Owner::ScratchBacking {
            // The hardware interleaves the lanes' words, so what is common to all counts each of them.
            let common = descriptor.base.wrapping_sub(Owner::ScratchBacking.start()).wrapping_add(scalar_offset);
            let uniform = (common as u32 / lanes as u32).wrapping_add(constant);
            set_scaled(&mut request.addresses, request.lanes, Owner::Scratch.start(), offsets, 1, uniform);
            return true;
        }
        if self.address.is_some() {
            descriptor.check = Check::Always;
        }
        let (start, mut is_whole) = (descriptor.base + scalar_offset, descriptor.swizzle.is_none());
        request.addresses.set_each(request.lanes, |lane| {
            let index = u64::from(indices[lane]) + if descriptor.adds_lane { lane as u64 } else { 0 };
            let offset = u64::from(offsets[lane].wrapping_add(constant));
            let pair = |first: u16| u64::from(wave.vector(first)[lane]) | u64::from(wave.vector(first + 1)[lane]) << 32;
            let room = descriptor.room(index, offset, scalar_offset);
            if room < request.bytes as u64 {
                request.lanes &= !(1 << lane);
                is_whole &= room < 4;
            }
            (start + descriptor.offset_of(index, offset)).wrapping_add(self.address.map_or(0, pair))
        });
        is_whole
    }
}
