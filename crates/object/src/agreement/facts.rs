//! The facts that are stated twice, and which statement counts.

use wavelens_isa::Processor;

use crate::descriptor::{Descriptor, Field};
use crate::metadata::{Kind, Value};

/// Something that both a kernel's descriptor and its metadata state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    /// Bytes of LDS for a work-group.
    Lds,
    /// Bytes of scratch for a lane.
    Scratch,
    /// Bytes of arguments.
    Arguments,
    /// Lanes in a wave.
    Wave,
    /// Whether the stack may outgrow the scratch that is stated.
    DynamicStack,
    /// Whether a work-group may spread over both compute units of a work-group processor.
    WgpMode,
}

impl Fact {
    /// Every one.
    pub const ALL: [Fact; 6] =
        [Fact::Lds, Fact::Scratch, Fact::Arguments, Fact::Wave, Fact::DynamicStack, Fact::WgpMode];

    /// The descriptor's field, the metadata's key, that key in code object version 2, and a name for messages.
    #[rustfmt::skip]
    fn row(self) -> (Field, &'static str, &'static str, &'static str) {
        match self {
            Fact::Lds          => (Field::LdsSize,      ".group_segment_fixed_size",   "GroupSegmentFixedSize",   "LDS size"),
            Fact::Scratch      => (Field::ScratchSize,  ".private_segment_fixed_size", "PrivateSegmentFixedSize", "scratch size"),
            Fact::Arguments    => (Field::KernargSize,  ".kernarg_segment_size",       "KernargSegmentSize",      "argument size"),
            Fact::Wave         => (Field::Wave32,       ".wavefront_size",             "WavefrontSize",           "wave size"),
            Fact::DynamicStack => (Field::DynamicStack, ".uses_dynamic_stack",         "IsDynamicCallStack",      "dynamic stack"),
            Fact::WgpMode      => (Field::WgpMode,      ".workgroup_processor_mode",   "",                        "WGP mode"),
        }
    }

    /// Its field in the descriptor.
    pub fn field(self) -> Field {
        self.row().0
    }

    /// Its key in the metadata.
    pub fn key(self) -> &'static str {
        self.row().1
    }

    pub(super) fn old_key(self) -> &'static str {
        self.row().2
    }

    pub(super) fn what(self) -> &'static str {
        self.row().3
    }

    /// What to do about two values.
    pub fn advice(self, processor: Processor) -> String {
        match self.field().directive(processor) {
            Some(directive) => format!("make `{directive}` and `{}` agree", self.key()),
            None => format!("change `{}`, since {processor} has no choice", self.key()),
        }
    }

    pub(super) fn show(self, value: u64) -> String {
        match self {
            Fact::DynamicStack | Fact::WgpMode => if value == 0 { "off" } else { "on" }.into(),
            _ => value.to_string(),
        }
    }

    /// As ROCm's runtimes, CLR and ROCr, read them.
    pub(super) fn is_harmful(self, descriptor: u64, metadata: u64) -> bool {
        match self {
            // Whichever is smaller, one of them launches the kernel with it.
            Fact::Lds | Fact::Scratch | Fact::Arguments => true,
            // Both ask the descriptor whether to add room for a stack.
            Fact::DynamicStack => descriptor < metadata,
            // The hardware follows the descriptor, and no launch depends on these keys.
            Fact::Wave | Fact::WgpMode => false,
        }
    }

    /// `None` if the descriptor does not say.
    pub(super) fn in_descriptor(self, descriptor: &Descriptor) -> Option<u64> {
        let bits = descriptor.get(self.field()).into();
        match self {
            // Older compilers and most hand-written kernels leave it out.
            Fact::Arguments if bits == 0 => None,
            Fact::Wave => Some(descriptor.wave().lanes().into()),
            _ => self.field().directive(descriptor.processor()).map(|_| bits),
        }
    }

    /// What the value of its key says, if the key is there.
    pub(super) fn in_metadata(self, value: Option<&Value>) -> Option<u64> {
        match (self, value.map(|value| &value.kind)) {
            (_, Some(&Kind::Unsigned(number))) => Some(number),
            (_, Some(&Kind::Bool(truth))) => Some(truth.into()),
            // HIP then launches with none.
            (Fact::Lds | Fact::Scratch | Fact::Arguments, None) => Some(0),
            _ => None,
        }
    }
}
