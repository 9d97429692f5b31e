//! The registers that a dispatch fills before a wave starts.

use wavelens_isa::{File, Part, Registers};

use super::{Descriptor, Field};

/// The operand code of `ttmp0`, where work-groups have their IDs in such registers.
const TTMP0: u32 = 108;

/// Registers that a dispatch fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InitialValue {
    /// Which.
    pub registers: Registers,
    /// The field of the descriptor that asks for it.
    pub field: Field,
    /// What it is, such as `the address of the arguments`.
    pub meaning: &'static str,
}

/// The user SGPRs in their order, each with the registers for one unit of its field.
const USER: [(Field, u32, &str); 8] = [
    (Field::PrivateSegmentBuffer, 4, "the buffer descriptor of scratch"),
    (Field::DispatchPtr, 2, "the address of the dispatch packet"),
    (Field::QueuePtr, 2, "the address of the queue"),
    (Field::KernargSegmentPtr, 2, "the address of the arguments"),
    (Field::DispatchId, 2, "the number of the dispatch"),
    (Field::FlatScratchInit, 2, "the base of flat scratch"),
    (Field::PrivateSegmentSize, 1, "the size of scratch"),
    (Field::PreloadLength, 1, "preloaded arguments"),
];

const SYSTEM: [(Field, &str); 5] = [
    (Field::WorkgroupIdX, "work-group x"),
    (Field::WorkgroupIdY, "work-group y"),
    (Field::WorkgroupIdZ, "work-group z"),
    (Field::WorkgroupInfo, "the wave's place in its work-group"),
    (Field::PrivateSegment, "the wave's offset in scratch"),
];

const WORKITEM_IDS: [&str; 3] = ["work-item x", "work-item y", "work-item z"];
const PACKED_IDS: [&str; 3] =
    ["work-item x", "work-item x and y, in ten bits each", "work-item x, y and z, in ten bits each"];

impl Descriptor {
    /// How many SGPRs, from s0 on, have a value.
    pub fn initial_sgprs(&self) -> u32 {
        self.initial_registers(File::Scalar).max(self.get(Field::UserSgprCount))
    }

    /// How many VGPRs, from v0 on, have a value.
    pub fn initial_vgprs(&self) -> u32 {
        self.initial_registers(File::Vector)
    }

    /// The first of the two SGPRs with the address of the arguments, if the kernel asks for it.
    pub fn argument_pointer(&self) -> Option<u32> {
        Some(self.initial_values().iter().find(|it| it.field == Field::KernargSegmentPtr)?.registers.first.into())
    }

    fn initial_registers(&self, file: File) -> u32 {
        let all = self.initial_values().into_iter().map(|it| it.registers).filter(|it| it.file == file);
        all.map(|it| u32::from(it.first + it.count)).filter(|&end| end <= TTMP0).max().unwrap_or(0)
    }

    /// What a wave of its kernel finds in its registers when it starts.
    pub fn initial_values(&self) -> Vec<InitialValue> {
        let (processor, mut all) = (self.processor, Vec::new());
        let mut add = |file, first: u32, count: u32, field, meaning| {
            let registers = Registers { file, first: first as u16, count: count as u16, part: Part::Whole };
            all.extend((count > 0).then_some(InitialValue { registers, field, meaning }));
            first + count
        };
        USER.into_iter()
            .fold(0, |next, (field, size, meaning)| add(File::Scalar, next, size * self.get(field), field, meaning));
        let mut next = self.get(Field::UserSgprCount);
        for (field, meaning) in SYSTEM {
            match field {
                Field::PrivateSegment if processor.has_hardware_scratch_setup() => {}
                Field::WorkgroupIdX | Field::WorkgroupIdY | Field::WorkgroupIdZ
                    if processor.has_workgroup_ids_in_ttmps() => {}
                _ => next = add(File::Scalar, next, self.get(field), field, meaning),
            }
        }
        if processor.has_workgroup_ids_in_ttmps() {
            let has_more = self.get(Field::WorkgroupIdY) | self.get(Field::WorkgroupIdZ);
            add(File::Scalar, TTMP0 + 7, has_more, Field::WorkgroupIdY, "work-group y and z, in 16 bits each");
            add(File::Scalar, TTMP0 + 9, 1, Field::WorkgroupIdX, "work-group x");
        }
        let last_axis = self.get(Field::WorkitemId).min(2);
        if processor.has_packed_workitem_ids() {
            add(File::Vector, 0, 1, Field::WorkitemId, PACKED_IDS[last_axis as usize]);
        } else {
            (0..=last_axis)
                .zip(WORKITEM_IDS)
                .for_each(|(axis, id)| _ = add(File::Vector, axis, 1, Field::WorkitemId, id));
        }
        all
    }
}
