//! The registers that a dispatch fills before a wave starts.

use super::{Descriptor, Field};

impl Descriptor {
    /// How many SGPRs, from s0 on, have a value.
    pub fn initial_sgprs(&self) -> u32 {
        let mut system = vec![Field::WorkgroupInfo];
        if !self.processor().has_workgroup_ids_in_ttmps() {
            system.extend([Field::WorkgroupIdX, Field::WorkgroupIdY, Field::WorkgroupIdZ]);
        }
        if !self.processor().has_hardware_scratch_setup() {
            system.push(Field::PrivateSegment);
        }
        self.get(Field::UserSgprCount) + system.into_iter().map(|field| self.get(field)).sum::<u32>()
    }

    /// How many VGPRs, from v0 on, have a value.
    pub fn initial_vgprs(&self) -> u32 {
        if self.processor().has_packed_workitem_ids() { 1 } else { 1 + self.get(Field::WorkitemId) }
    }

    /// The first of the two SGPRs with the address of the arguments, if the kernel asks for it.
    pub fn argument_pointer(&self) -> Option<u32> {
        let before = [(Field::PrivateSegmentBuffer, 4), (Field::DispatchPtr, 2), (Field::QueuePtr, 2)];
        let first = before.into_iter().map(|(field, count)| count * self.get(field)).sum();
        (self.get(Field::KernargSegmentPtr) != 0).then_some(first)
    }
}
