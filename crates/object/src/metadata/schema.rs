//! What the runtime expects of HSA metadata, and the register names of PAL's.

use super::{Error, Kind, Value, yaml};

enum Shape {
    Integer,
    Bool,
    Text,
    OneOf(&'static [&'static str]),
    /// A list, perhaps of a fixed length.
    List(&'static Shape, Option<usize>),
    /// Keys with a shape, and whether each must be there. Other keys are free.
    Map(&'static [(&'static str, bool, Shape)]),
}

use Shape::*;
use wavelens_isa::nearest;

const ACCESS: Shape = OneOf(&["read_only", "write_only", "read_write"]);
#[rustfmt::skip]
const VALUE_KIND: Shape = OneOf(&[
    "by_value", "global_buffer", "dynamic_shared_pointer", "sampler", "image", "pipe", "queue", "hidden_none",
    "hidden_grid_dims", "hidden_block_count_x", "hidden_block_count_y", "hidden_block_count_z", "hidden_group_size_x",
    "hidden_group_size_y", "hidden_group_size_z", "hidden_remainder_x", "hidden_remainder_y", "hidden_remainder_z",
    "hidden_global_offset_x", "hidden_global_offset_y", "hidden_global_offset_z", "hidden_printf_buffer",
    "hidden_hostcall_buffer", "hidden_heap_v1", "hidden_default_queue", "hidden_completion_action",
    "hidden_multigrid_sync_arg", "hidden_dynamic_lds_size", "hidden_private_base", "hidden_shared_base",
    "hidden_queue_ptr",
]);

const ARGUMENT: Shape = Map(&[
    (".size", true, Integer),
    (".offset", true, Integer),
    (".value_kind", true, VALUE_KIND),
    (".name", false, Text),
    (".type_name", false, Text),
    (".pointee_align", false, Integer),
    (".address_space", false, OneOf(&["private", "global", "constant", "local", "generic", "region"])),
    (".access", false, ACCESS),
    (".actual_access", false, ACCESS),
    (".is_const", false, Bool),
    (".is_restrict", false, Bool),
    (".is_volatile", false, Bool),
    (".is_pipe", false, Bool),
]);

const KERNEL: Shape = Map(&[
    (".name", true, Text),
    (".symbol", true, Text),
    (".kernarg_segment_size", true, Integer),
    (".kernarg_segment_align", true, Integer),
    (".group_segment_fixed_size", true, Integer),
    (".private_segment_fixed_size", true, Integer),
    (".wavefront_size", true, Integer),
    (".sgpr_count", true, Integer),
    (".vgpr_count", true, Integer),
    (".max_flat_workgroup_size", true, Integer),
    (".args", false, List(&ARGUMENT, None)),
    (".language", false, OneOf(&["OpenCL C", "OpenCL C++", "HCC", "HIP", "OpenMP", "Assembler"])),
    (".language_version", false, List(&Integer, Some(2))),
    (".reqd_workgroup_size", false, List(&Integer, Some(3))),
    (".workgroup_size_hint", false, List(&Integer, Some(3))),
    (".vec_type_hint", false, Text),
    (".device_enqueue_symbol", false, Text),
    (".uses_dynamic_stack", false, Bool),
    (".workgroup_processor_mode", false, Integer),
    (".sgpr_spill_count", false, Integer),
    (".vgpr_spill_count", false, Integer),
    (".uniform_work_group_size", false, Integer),
]);

const ROOT: Shape = Map(&[
    ("amdhsa.version", true, List(&Integer, Some(2))),
    ("amdhsa.kernels", true, List(&KERNEL, None)),
    ("amdhsa.printf", false, List(&Text, None)),
]);

impl Value<'_> {
    /// What keeps this from being HSA metadata that LLVM takes. The assembler takes it all the same after
    /// `.amdgpu_metadata unchecked`.
    pub fn hsa_faults(&self) -> Vec<Error> {
        let mut faults = Vec::new();
        check(self, "the metadata", &ROOT, &mut faults);
        faults
    }

    /// Turns the keys of PAL's `.registers` maps from LLVM's `0x2c0a (NAME)` into numbers.
    pub fn number_pal_registers(&mut self) {
        if let Some(Value { kind: Kind::Array(pipelines), .. }) = self.get_mut("amdpal.pipelines") {
            for registers in pipelines.iter_mut().flat_map(|pipeline| pipeline.get_mut(".registers")) {
                let Kind::Map(entries) = &mut registers.kind else { continue };
                let mut renamed = false;
                for (key, _) in entries.iter_mut() {
                    if let Some(number) = key.as_str().and_then(|name| yaml::integer(name.split_once(" (")?.0)) {
                        (key.kind, renamed) = (number, true);
                    }
                }
                if renamed {
                    entries.sort_by(|a, b| a.0.key_order(&b.0));
                }
            }
        }
    }
}

fn check(value: &Value, name: &str, shape: &Shape, faults: &mut Vec<Error>) {
    let wanted = match (shape, &value.kind) {
        (Integer, Kind::Unsigned(_) | Kind::Negative(_)) | (Bool, Kind::Bool(_)) => return,
        (Text, Kind::String(_) | Kind::Encoded(_)) => return,
        (OneOf(names), Kind::String(text)) if names.contains(&&**text) => return,
        (List(shape, length), Kind::Array(items)) if length.is_none_or(|length| length == items.len()) => {
            return items.iter().for_each(|item| check(item, name, shape, faults));
        }
        (Map(keys), Kind::Map(_)) => {
            for (key, is_needed, shape) in *keys {
                match value.get(key) {
                    Some(child) => check(child, key, shape, faults),
                    None if *is_needed => faults.push(Error::new(value.offset, format!("this map lacks `{key}`"))),
                    None => {}
                }
            }
            return;
        }
        (Integer, _) => "an integer".into(),
        (Bool, _) => "true or false".into(),
        (Text, _) => "a string; write `!str` before one that looks like a number or a truth value".into(),
        (OneOf(names), _) => match nearest(value.as_str().unwrap_or_default(), names.iter().copied(), 1)[..] {
            [near] => format!("a known name, such as `{near}`"),
            _ => format!("one of {}", names.join(", ")),
        },
        (List(_, Some(length)), _) => format!("a list of {length}"),
        (List(_, None), _) => "a list".into(),
        (Map(_), _) => "a map".into(),
    };
    faults.push(Error::new(value.offset, format!("{name} needs {wanted}")));
}
