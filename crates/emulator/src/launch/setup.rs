//! The sizes of a launch, and the registers that its waves start with.

use std::ops::Range;

use wavelens_base::{Result, limits};
use wavelens_isa::{File, Registers, Target};
use wavelens_object::Function;
use wavelens_object::code_object::PRELOAD_ENTRY;
use wavelens_object::descriptor::{Descriptor, Field, InitialValue};

use super::Launch;
use super::packet::{ARGUMENTS, Packet};
use super::signature::Signature;
use crate::WaveId;
use crate::memory::{self, Owner};
use crate::wave::{FIRST_AGPR, PRIVATE_APERTURE, Wave};

const MOST_LANES: u64 = 1024;

/// LDS is handed out in blocks, and all of a block can be used.
const LDS_BLOCK: u64 = 512;

const TTMP0: u16 = 108;

/// The SGPRs that code without a descriptor starts with.
const WITHOUT_DESCRIPTOR: [(Range<u16>, Field); 4] = [
    (0..2, Field::KernargSegmentPtr),
    (2..3, Field::WorkgroupIdX),
    (3..4, Field::WorkgroupIdY),
    (4..5, Field::WorkgroupIdZ),
];

#[derive(Clone)]
pub(crate) struct Setup {
    pub target: Target,
    /// Code without one starts as if it asked for the arguments' address, and for every ID.
    descriptor: Option<Descriptor>,
    pub dimensions: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The workgroups that run.
    chosen: [Range<u32>; 3],
    /// All its bytes, and those that the launch adds.
    pub lds: u64,
    pub dynamic_lds: u64,
    /// Bytes for each lane.
    pub scratch: u64,
    /// How many VGPRs and AGPRs a wave has.
    pub registers: (u32, u32),
    pub most_steps: u64,
    pub entry: u64,
    /// The SGPRs that every wave starts with, and those that tell where it is in the grid.
    common_sgprs: Vec<(u16, u32)>,
    own_sgprs: Vec<(u16, Field)>,
}

impl Setup {
    /// `entry` is the address of the kernel in memory. The caller adds the LDS of `local` arguments.
    pub(super) fn new(kernel: &Function, entry: u64, launch: &Launch, signature: &Signature) -> Result<Setup> {
        let axes = |sizes: &[u32], what: &str| match sizes.len() {
            1..=3 if !sizes.contains(&0) => Ok([0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1))),
            _ => {
                Err(signature.refusal(format_args!("the launch needs a {what} of one to three sizes, none of them 0")))
            }
        };
        let (grid, block) = (axes(&launch.grid, "grid")?, axes(&launch.block, "block")?);
        let lanes = block.iter().fold(1u64, |lanes, &size| lanes.saturating_mul(size.into()));
        let most = signature.largest_block.filter(|&most| most > 0).map_or(MOST_LANES, |most| most.min(MOST_LANES));
        if lanes > most {
            return Err(signature.refusal(format_args!("the block has {lanes} lanes, but the kernel allows {most}")));
        }
        if let Some([x, y, z]) = signature.required_block.filter(|&required| required != block.map(u64::from)) {
            return Err(signature.refusal(format_args!("the kernel was built for a block of {x},{y},{z}")));
        }
        if grid.iter().zip(block).any(|(count, size)| count.checked_mul(size).is_none()) {
            return Err(signature.refusal("a grid has fewer than 2^32 lanes along each axis"));
        }
        let (descriptor, processor) = (kernel.descriptor(), kernel.target.processor);
        if processor.has_workgroup_ids_in_ttmps() && grid[1].max(grid[2]) > 1 << 16 {
            return Err(signature.refusal(format_args!("{processor} has up to 65536 workgroups along y and z")));
        }
        let chosen = [0, 1, 2].map(|axis| launch.only.get(axis).cloned().unwrap_or(0..grid[axis]));
        if launch.only.len() > 3
            || chosen.iter().zip(grid).any(|(chosen, count)| chosen.is_empty() || chosen.end > count)
        {
            return Err(signature.refusal("the workgroups that are to run must lie in the grid"));
        }
        limits::WORKGROUPS.check(chosen.iter().fold(1, |count, axis| count.saturating_mul(axis.len() as u64)))?;

        let most_vgprs = if processor.has_high_vgprs() { 1024 } else { 256 };
        let (vgprs, agprs) = descriptor.map_or((most_vgprs, 256), |descriptor| descriptor.vgprs_and_agprs());
        let mut setup = Setup {
            target: kernel.target,
            descriptor,
            dimensions: launch.grid.len().max(launch.block.len()) as u64,
            grid,
            block,
            chosen,
            lds: 0,
            dynamic_lds: launch.lds.into(),
            scratch: 0,
            registers: (vgprs.min(most_vgprs), if processor.has_agprs() { agprs.min(256) } else { 0 }),
            most_steps: launch.most_steps,
            entry,
            common_sgprs: Vec::new(),
            own_sgprs: Vec::new(),
        };
        setup.lds = u64::from(setup.field(Field::LdsSize)) + setup.dynamic_lds;
        let stack = if Launch::has_stack_for(kernel) { launch.stack } else { 0 };
        setup.scratch = (u64::from(setup.field(Field::ScratchSize)) + u64::from(stack)).next_multiple_of(16);
        limits::SCRATCH_BYTES.check(setup.scratch)?;
        if kernel.preloads() {
            setup.entry += PRELOAD_ENTRY;
        }
        Ok(setup)
    }

    /// A field of the kernel's descriptor.
    pub(super) fn field(&self, field: Field) -> u32 {
        match (self.descriptor, field) {
            (Some(descriptor), _) => descriptor.get(field),
            (_, Field::Dx10Clamp | Field::IeeeMode) => self.target.processor.has_ieee_mode().into(),
            (_, Field::WorkitemId) => 2,
            (_, Field::Denorm32 | Field::Denorm16And64) => 3,
            _ => 0,
        }
    }

    /// Works out the SGPRs that waves start with.
    pub(super) fn point_at(&mut self, packet: &Packet) {
        let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
        let (words, _) = packet.pages.bytes().as_chunks();
        let preloaded =
            words.iter().map(|&word| u32::from_le_bytes(word)).skip(self.field(Field::PreloadOffset) as usize);
        for (codes, field) in self.initial_sgprs() {
            let values = match field {
                Field::PrivateSegmentBuffer => {
                    memory::Descriptor::for_scratch(self.target.processor, self.target.wave.lanes()).into()
                }
                Field::DispatchPtr => pair(packet.packet),
                Field::QueuePtr => pair(packet.queue),
                Field::KernargSegmentPtr => pair(ARGUMENTS),
                Field::FlatScratchInit => pair(Owner::ScratchBacking.start()),
                Field::PrivateSegmentSize => vec![self.scratch as u32],
                Field::PreloadLength => preloaded.clone().take(codes.len()).collect(),
                _ => {
                    self.own_sgprs.push((codes.start, field));
                    continue;
                }
            };
            let count = self.descriptor.map_or(codes.end, |it| it.get(Field::UserSgprCount) as u16);
            self.common_sgprs.extend(codes.zip(values).filter(|&(code, _)| code < count));
        }
    }

    /// The numbered SGPRs that have a value, each with the field that asks for it.
    fn initial_sgprs(&self) -> Vec<(Range<u16>, Field)> {
        let Some(descriptor) = self.descriptor else { return WITHOUT_DESCRIPTOR.into() };
        let is_numbered = |it: &InitialValue| it.registers.file == File::Scalar && it.registers.first < TTMP0;
        let placed = |InitialValue { registers: it, field, .. }| (it.first..it.first + it.count, field);
        descriptor.initial_values().into_iter().filter(is_numbered).map(placed).collect()
    }

    /// How many waves a workgroup has.
    pub fn waves(&self) -> usize {
        self.block.iter().product::<u32>().div_ceil(self.target.wave.lanes()) as usize
    }

    /// How many workgroups run.
    pub fn workgroups(&self) -> u64 {
        self.chosen.iter().map(|axis| axis.len() as u64).product()
    }

    /// The place of the n-th of them. x changes fastest.
    pub fn workgroup(&self, mut number: u64) -> [u32; 3] {
        self.chosen.clone().map(|axis| {
            let place = axis.start + (number % axis.len() as u64) as u32;
            number /= axis.len() as u64;
            place
        })
    }

    pub fn allocated_lds(&self) -> u64 {
        self.lds.next_multiple_of(LDS_BLOCK)
    }

    pub fn named_barriers(&self) -> usize {
        if self.descriptor.is_some() { 4 * self.field(Field::NamedBarriers) as usize } else { 16 }
    }

    /// How many workgroups may have begun and not ended, on all threads together.
    pub fn most_resident(&self) -> usize {
        let registers = (self.waves() * self.vectors() * size_of::<crate::wave::Lanes>()) as u64;
        (limits::RESIDENT_BYTES.most / (registers + self.allocated_lds())).clamp(1, limits::RESIDENT_WORKGROUPS.most)
            as usize
    }

    /// How many SGPRs and VGPRs a wave starts with a value in.
    pub fn initial_registers(&self) -> (u16, u16) {
        let without_descriptor = (5, if self.target.processor.has_packed_workitem_ids() { 1 } else { 3 });
        self.descriptor.map_or(without_descriptor, |it| (it.initial_sgprs() as u16, it.initial_vgprs() as u16))
    }

    /// One more than the highest number that [`Wave::vector`] takes.
    pub fn vectors(&self) -> usize {
        let (vgprs, agprs) = self.registers;
        if agprs > 0 { usize::from(FIRST_AGPR) + agprs as usize } else { vgprs as usize }
    }

    pub fn empty_wave(&self) -> Wave {
        Wave::new(self.target, self.vectors())
    }

    /// Gives a wave the registers that it starts with.
    pub fn start(&self, id: WaveId, wave: &mut Wave) {
        wave.clear();
        wave.mode = [
            (Field::Round32, 0),
            (Field::Round16And64, 2),
            (Field::Denorm32, 4),
            (Field::Denorm16And64, 6),
            (Field::Dx10Clamp, 8),
            (Field::IeeeMode, 9),
            (Field::Fp16Overflow, 23),
        ]
        .into_iter()
        .fold(0, |mode, (field, shift)| mode | self.field(field) << shift);

        let ([x, y, z], processor) = (id.workgroup, self.target.processor);
        let info = u32::from(id.wave == 0) << 31
            | id.wave << if processor.has_wave32() { 20 } else { 6 }
            | self.waves() as u32;
        self.common_sgprs.iter().for_each(|&(code, value)| wave.set_scalar(code, value));
        for &(code, field) in &self.own_sgprs {
            let value = match field {
                Field::WorkgroupIdX => x,
                Field::WorkgroupIdY => y,
                Field::WorkgroupIdZ => z,
                Field::WorkgroupInfo => info,
                // The number of the dispatch, and the offset in scratch: each wave sees only its own.
                _ => 0,
            };
            wave.set_scalar(code, value);
        }
        if processor.has_workgroup_ids_in_ttmps() {
            (TTMP0 + 7..).zip([z << 16 | y, id.wave << 25, x]).for_each(|(code, value)| wave.set_scalar(code, value));
        }
        wave.set_scalar(Registers::FLAT_SCRATCH_BASE_LO + 1, PRIVATE_APERTURE);

        let ([width, height, depth], first) = (self.block, id.wave * wave.lanes() as u32);
        let lanes = (width * height * depth - first).min(wave.lanes() as u32);
        wave.set_mask(Registers::EXEC_LO, u64::MAX >> (64 - lanes));
        let axes = self.field(Field::WorkitemId) as usize + 1;
        let mut place = [first % width, first / width % height, first / width / height];
        for lane in 0..lanes as usize {
            match processor.has_packed_workitem_ids() {
                true => wave.vector_mut(0)[lane] = place.iter().take(axes).rev().fold(0, |all, id| all << 10 | id),
                false => (0..).zip(place).take(axes).for_each(|(register, id)| wave.vector_mut(register)[lane] = id),
            }
            place = match place {
                [x, y, z] if x + 1 < width => [x + 1, y, z],
                [_, y, z] if y + 1 < height => [0, y + 1, z],
                [.., z] => [0, 0, z + 1],
            };
        }
    }
}
