//! `amd_kernel_code_t`, the header that stands before a kernel's code in version 2 code objects and Mesa's.

use wavelens_isa::{Processor, Target, Wave};

use super::{Descriptor, Field};

/// The 256-byte `amd_kernel_code_t`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelCode {
    bytes: [u8; KernelCode::SIZE],
    processor: Processor,
}

/// Name, other name, byte, first bit and width.
#[rustfmt::skip]
const FIELDS: &[(&str, &str, usize, usize, usize)] = &[
    ("amd_code_version_major", "kernel_code_version_major", 0, 0, 32),
    ("amd_code_version_minor", "kernel_code_version_minor", 4, 0, 32),
    ("amd_machine_kind", "machine_kind", 8, 0, 16),
    ("amd_machine_version_major", "machine_version_major", 10, 0, 16),
    ("amd_machine_version_minor", "machine_version_minor", 12, 0, 16),
    ("amd_machine_version_stepping", "machine_version_stepping", 14, 0, 16),
    ("kernel_code_entry_byte_offset", "", 16, 0, 64),
    ("kernel_code_prefetch_byte_size", "", 32, 0, 64),
    ("granulated_workitem_vgpr_count", "compute_pgm_rsrc1_vgprs", 48, 0, 6),
    ("granulated_wavefront_sgpr_count", "compute_pgm_rsrc1_sgprs", 48, 6, 4),
    ("priority", "compute_pgm_rsrc1_priority", 48, 10, 2),
    ("float_mode", "compute_pgm_rsrc1_float_mode", 48, 12, 8),
    ("priv", "compute_pgm_rsrc1_priv", 48, 20, 1),
    ("enable_dx10_clamp", "compute_pgm_rsrc1_dx10_clamp", 48, 21, 1),
    ("debug_mode", "compute_pgm_rsrc1_debug_mode", 48, 22, 1),
    ("enable_ieee_mode", "compute_pgm_rsrc1_ieee_mode", 48, 23, 1),
    ("enable_wgp_mode", "compute_pgm_rsrc1_wgp_mode", 48, 29, 1),
    ("enable_mem_ordered", "compute_pgm_rsrc1_mem_ordered", 48, 30, 1),
    ("enable_fwd_progress", "compute_pgm_rsrc1_fwd_progress", 48, 31, 1),
    ("enable_sgpr_private_segment_wave_byte_offset", "compute_pgm_rsrc2_scratch_en", 52, 0, 1),
    ("user_sgpr_count", "compute_pgm_rsrc2_user_sgpr", 52, 1, 5),
    ("enable_trap_handler", "compute_pgm_rsrc2_trap_handler", 52, 6, 1),
    ("enable_sgpr_workgroup_id_x", "compute_pgm_rsrc2_tgid_x_en", 52, 7, 1),
    ("enable_sgpr_workgroup_id_y", "compute_pgm_rsrc2_tgid_y_en", 52, 8, 1),
    ("enable_sgpr_workgroup_id_z", "compute_pgm_rsrc2_tgid_z_en", 52, 9, 1),
    ("enable_sgpr_workgroup_info", "compute_pgm_rsrc2_tg_size_en", 52, 10, 1),
    ("enable_vgpr_workitem_id", "compute_pgm_rsrc2_tidig_comp_cnt", 52, 11, 2),
    ("enable_exception_msb", "compute_pgm_rsrc2_excp_en_msb", 52, 13, 2),
    ("granulated_lds_size", "compute_pgm_rsrc2_lds_size", 52, 15, 9),
    ("enable_exception", "compute_pgm_rsrc2_excp_en", 52, 24, 7),
    ("enable_sgpr_private_segment_buffer", "", 56, 0, 1),
    ("enable_sgpr_dispatch_ptr", "", 56, 1, 1),
    ("enable_sgpr_queue_ptr", "", 56, 2, 1),
    ("enable_sgpr_kernarg_segment_ptr", "", 56, 3, 1),
    ("enable_sgpr_dispatch_id", "", 56, 4, 1),
    ("enable_sgpr_flat_scratch_init", "", 56, 5, 1),
    ("enable_sgpr_private_segment_size", "", 56, 6, 1),
    ("enable_sgpr_grid_workgroup_count_x", "", 56, 7, 1),
    ("enable_sgpr_grid_workgroup_count_y", "", 56, 8, 1),
    ("enable_sgpr_grid_workgroup_count_z", "", 56, 9, 1),
    ("enable_wavefront_size32", "", 56, 10, 1),
    ("enable_ordered_append_gds", "", 56, 16, 1),
    ("private_element_size", "", 56, 17, 2),
    ("is_ptr64", "", 56, 19, 1),
    ("is_dynamic_callstack", "", 56, 20, 1),
    ("is_debug_enabled", "", 56, 21, 1),
    ("is_xnack_enabled", "", 56, 22, 1),
    ("workitem_private_segment_byte_size", "", 60, 0, 32),
    ("workgroup_group_segment_byte_size", "", 64, 0, 32),
    ("gds_segment_byte_size", "", 68, 0, 32),
    ("kernarg_segment_byte_size", "", 72, 0, 64),
    ("workgroup_fbarrier_count", "", 80, 0, 32),
    ("wavefront_sgpr_count", "", 84, 0, 16),
    ("workitem_vgpr_count", "", 86, 0, 16),
    ("reserved_vgpr_first", "", 88, 0, 16),
    ("reserved_vgpr_count", "", 90, 0, 16),
    ("reserved_sgpr_first", "", 92, 0, 16),
    ("reserved_sgpr_count", "", 94, 0, 16),
    ("debug_wavefront_private_segment_offset_sgpr", "", 96, 0, 16),
    ("debug_private_segment_buffer_sgpr", "", 98, 0, 16),
    ("kernarg_segment_alignment", "", 100, 0, 8),
    ("group_segment_alignment", "", 101, 0, 8),
    ("private_segment_alignment", "", 102, 0, 8),
    ("wavefront_size", "", 103, 0, 8),
    ("call_convention", "", 104, 0, 32),
    ("runtime_loader_kernel_symbol", "", 120, 0, 64),
];

/// `wavelens_word_N` names the whole word at byte N, for the bits that no field has.
const WORD_PREFIX: &str = "wavelens_word_";

impl KernelCode {
    /// In bytes.
    pub const SIZE: usize = 256;

    /// The header at the start of `bytes`; `None` if they are too few.
    pub fn read(bytes: &[u8], processor: Processor) -> Option<KernelCode> {
        Some(KernelCode { bytes: *bytes.first_chunk()?, processor })
    }

    /// What an empty `.amd_kernel_code_t` block gives.
    pub fn new(target: Target) -> KernelCode {
        let processor = target.processor;
        let mut header = KernelCode { bytes: [0; Self::SIZE], processor };
        let [major, minor, stepping] = super::version(processor);
        for (name, value) in [
            ("amd_code_version_major", 1),
            ("amd_code_version_minor", 2),
            ("amd_machine_kind", 1),
            ("amd_machine_version_major", major),
            ("amd_machine_version_minor", minor),
            ("amd_machine_version_stepping", stepping),
            ("kernel_code_entry_byte_offset", Self::SIZE as u32),
            ("enable_wgp_mode", processor.has_wgp_mode().into()),
            ("enable_mem_ordered", processor.has_memory_order_mode().into()),
            ("enable_fwd_progress", processor.has_memory_order_mode().into()),
            ("enable_wavefront_size32", (target.wave == Wave::W32).into()),
            ("kernarg_segment_alignment", 4),
            ("group_segment_alignment", 4),
            ("private_segment_alignment", 4),
            ("wavefront_size", target.wave.lanes().ilog2()),
            ("call_convention", u32::MAX),
        ] {
            header.set(name, value.into());
        }
        header
    }

    /// As it is stored.
    pub fn bytes(&self) -> &[u8; Self::SIZE] {
        &self.bytes
    }

    /// The field that an `.amd_kernel_code_t` block calls `name`, such as `wavefront_sgpr_count`.
    pub fn get(&self, name: &str) -> Option<u64> {
        Some(bits(name)?.rev().fold(0, |value, bit| value << 1 | u64::from(self.bytes[bit / 8] >> (bit % 8) & 1)))
    }

    /// Sets a field to the low bits of `value`; `None` if there is no such field.
    pub fn set(&mut self, name: &str, value: u64) -> Option<()> {
        for (from, bit) in bits(name)?.enumerate() {
            let byte = &mut self.bytes[bit / 8];
            *byte = *byte & !(1 << (bit % 8)) | ((value >> from & 1) as u8) << (bit % 8);
        }
        Some(())
    }

    /// The names that [`KernelCode::get`] knows.
    pub fn names() -> impl Iterator<Item = &'static str> {
        FIELDS.iter().map(|field| field.0)
    }

    /// The lines of an `.amd_kernel_code_t` block that gives this very header, as names and values in order.
    pub fn assignments(&self) -> Vec<(String, u64)> {
        let mut unnamed = self.clone();
        Self::names().for_each(|name| _ = unnamed.set(name, 0));
        let words = (0..Self::SIZE).step_by(4).map(|at| format!("{WORD_PREFIX}{at}"));
        (words.filter_map(|name| Some(unnamed.get(&name)?).filter(|&bits| bits != 0).map(|bits| (name, bits))))
            .chain(Self::names().filter_map(|name| Some((name.to_owned(), self.get(name)?))))
            .collect()
    }

    /// The same facts as a descriptor of later versions, whose entry offset counts from this header.
    pub fn descriptor(&self) -> Descriptor {
        let word = |at: usize| u32::from_le_bytes(self.bytes.as_chunks().0[at]);
        // The entry offset, the two resource registers and the low properties kept their places.
        let words = std::array::from_fn(|at| match at {
            4 | 5 | 12 | 13 => word(at),
            14 => word(at) & 0x47f,
            _ => 0,
        });
        let mut descriptor = Descriptor { words, processor: self.processor };
        for (field, name) in [
            (Field::LdsSize, "workgroup_group_segment_byte_size"),
            (Field::ScratchSize, "workitem_private_segment_byte_size"),
            (Field::KernargSize, "kernarg_segment_byte_size"),
            (Field::DynamicStack, "is_dynamic_callstack"),
        ] {
            descriptor.set(field, self.get(name).unwrap_or(0) as u32);
        }
        descriptor
    }
}

fn bits(name: &str) -> Option<std::ops::Range<usize>> {
    let (byte, first, width) = match name.strip_prefix(WORD_PREFIX) {
        Some(at) => (at.parse().ok().filter(|&at| at <= KernelCode::SIZE - 4)?, 0, 32),
        None => (FIELDS.iter().find(|field| field.0 == name || (field.1 == name && !name.is_empty())))
            .map(|&(.., byte, first, width)| (byte, first, width))?,
    };
    Some(8 * byte + first..8 * byte + first + width)
}
