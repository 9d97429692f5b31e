//! A kernel's parameters, and the bytes that a launch's arguments become.

use std::fmt::Write;
use std::ops::{Deref, Range};

use wavelens_base::wording::counted;
use wavelens_base::{Error, Result, limits};
use wavelens_object::code_object::KernelArgument;
use wavelens_object::metadata::Value;
use wavelens_object::{CodeObject, Function};

use super::{Argument, Element, Launch, Number, types};
use crate::memory::Owner;

/// What metadata says of a kernel.
#[derive(Default)]
pub(super) struct Signature {
    /// Those that the caller gives; `None` without metadata.
    pub parameters: Option<Vec<Parameter>>,
    /// Those that the runtime fills in.
    pub hidden: Vec<Parameter>,
    pub largest_block: Option<u64>,
    pub required_block: Option<[u64; 3]>,
}

/// An entry of `.args`, whose size is within the limit.
pub(super) struct Parameter(KernelArgument);

impl Deref for Parameter {
    type Target = KernelArgument;

    fn deref(&self) -> &KernelArgument {
        &self.0
    }
}

/// Where the hidden arguments lie after the others, in a kernel without metadata.
const USUAL_HIDDEN: [(&str, u32, u32); 10] = [
    ("hidden_block_count_x", 0, 4),
    ("hidden_block_count_y", 4, 4),
    ("hidden_block_count_z", 8, 4),
    ("hidden_group_size_x", 12, 2),
    ("hidden_group_size_y", 14, 2),
    ("hidden_group_size_z", 16, 2),
    ("hidden_grid_dims", 64, 2),
    ("hidden_dynamic_lds_size", 120, 4),
    ("hidden_private_base", 192, 4),
    ("hidden_shared_base", 196, 4),
];

impl Signature {
    pub fn of(object: &CodeObject, kernel: &Function) -> Result<Signature> {
        object.check_metadata()?;
        let Some(entry) = object.metadata_of(kernel) else { return Ok(Signature::default()) };
        let resources = object.resources(kernel);
        let items = |key| entry.get(key).map_or(&[][..], Value::items);
        if items(".cluster_dims").iter().any(|size| size.as_u64() > Some(1)) {
            return Err(Error::unsupported("the kernel runs in clusters of workgroups, which cannot be run"));
        }
        let all = object.arguments(kernel).into_iter().map(Parameter::of).collect::<Result<Vec<_>>>()?;
        let (hidden, mut parameters): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.position.is_none());
        let types = types::of_parameters(&kernel.name);
        if types.len() == parameters.len() {
            parameters
                .iter_mut()
                .zip(types)
                .for_each(|(parameter, name)| _ = parameter.0.type_name.get_or_insert(name));
        }
        // Handwritten metadata often leaves out a list that the code does use.
        let is_listed = entry.get(".args").is_some()
            || entry.get(".kernarg_segment_size").and_then(Value::as_u64).unwrap_or(0) == 0;
        let required: Vec<_> = items(".reqd_workgroup_size").iter().filter_map(Value::as_u64).collect();
        Ok(Signature {
            parameters: is_listed.then_some(parameters),
            hidden,
            largest_block: resources.workgroup_size.map(u64::from),
            required_block: required.try_into().ok(),
        })
    }

    /// An error whose message ends with the kernel's parameters.
    pub fn refusal(&self, cause: impl std::fmt::Display) -> Error {
        let mut message = cause.to_string();
        for (position, parameter) in self.parameters.iter().flatten().enumerate() {
            message += if position == 0 { "; its arguments are " } else { ", " };
            write!(message, "{position}: {}", parameter.describe()).ok();
        }
        Error::usage(message)
    }

    /// The explicit arguments' bytes. Each `local` pointer adds its room to `lds`.
    ///
    /// `has_block_counts` says that hidden arguments are those of code object version 5, should no metadata list them.
    pub fn pack(&mut self, launch: &Launch, has_block_counts: bool, lds: &mut u64) -> Result<Vec<u8>> {
        let Some(parameters) = &self.parameters else {
            let bytes = bytes_of(&Argument::Struct(launch.arguments.clone()), None, launch, lds)?;
            let start = bytes.len().next_multiple_of(8);
            limits::ARGUMENT_BYTES.check(start as u64)?;
            let usual = |(kind, offset, size)| Parameter::new(kind, start as u32 + offset, size);
            self.hidden = if has_block_counts { USUAL_HIDDEN.map(usual).into() } else { Vec::new() };
            return Ok(bytes);
        };
        if parameters.len() != launch.arguments.len() {
            let (wanted, given) = (counted(parameters.len(), "argument"), launch.arguments.len());
            return Err(self.refusal(format_args!("the kernel takes {wanted}, not {given}")));
        }
        let mut all = vec![0; parameters.iter().map(|it| it.bytes().end).max().unwrap_or(0)];
        for (position, (parameter, argument)) in parameters.iter().zip(&launch.arguments).enumerate() {
            let blame = |cause: &str| self.refusal(format_args!("argument {position}: {cause}"));
            let bytes = bytes_of(argument, Some(parameter), launch, lds).map_err(|error| blame(error.message()))?;
            if bytes.len() != parameter.bytes().len() {
                return Err(blame(&format!(
                    "it has {}, but must have {}",
                    counted(bytes.len(), "byte"),
                    parameter.size
                )));
            }
            all[parameter.bytes()].copy_from_slice(&bytes);
        }
        Ok(all)
    }
}

impl Parameter {
    fn of(argument: KernelArgument) -> Result<Parameter> {
        limits::ARGUMENT_BYTES.check(u64::from(argument.offset) + u64::from(argument.size))?;
        Ok(Parameter(argument))
    }

    fn new(kind: &str, offset: u32, size: u32) -> Parameter {
        let mut argument = KernelArgument::default();
        (argument.kind, argument.offset, argument.size) = (kind.into(), offset, size);
        Parameter(argument)
    }

    /// Where it lies among the arguments.
    pub fn bytes(&self) -> Range<usize> {
        self.offset as usize..(self.offset + self.size) as usize
    }

    fn is_pointer(&self) -> bool {
        self.kind == "global_buffer"
    }

    /// The float that it points to, if its type says so.
    fn pointee(&self) -> Option<Element> {
        types::float(self.type_name.as_ref()?.strip_suffix('*')?.trim_end_matches(" const"))
    }

    fn is_local(&self) -> bool {
        self.kind == "dynamic_shared_pointer"
    }

    fn describe(&self) -> String {
        let kind = match self.kind.as_str() {
            _ if self.is_pointer() => "a buffer".into(),
            _ if self.is_local() => "local:BYTES".into(),
            "by_value" => counted(self.size, "byte"),
            other => other.into(),
        };
        let named: Vec<_> = self.type_name.iter().chain(&self.name).map(String::as_str).collect();
        if named.is_empty() { kind } else { format!("{kind} ({})", named.join(" ")) }
    }

    /// The type that a bare number gets.
    fn element_for(&self, number: Number) -> Result<Element> {
        let (is_float, name) = (matches!(number, Number::Float(_)), self.type_name.as_deref().unwrap_or_default());
        Ok(match (is_float, self.size) {
            _ if self.is_pointer() && number != Number::Integer(0) => {
                return Err(Error::usage("it must be a buffer or `null`"));
            }
            _ if let Some(float) = types::float(name) => float,
            (true, _) if types::is_integer(name) => return Err(Error::usage("it must be a whole number")),
            _ if types::is_vector(name) => return Err(Error::usage("give each element, as in struct(1.0,2.0)")),
            (false, 1) => Element::U8,
            (false, 2) => Element::U16,
            (false, 4) => Element::U32,
            (false, 8) => Element::U64,
            (true, 2) => {
                return Err(Error::usage("it may be either 16-bit float; give its type, as in f16:0.5 or bf16:0.5"));
            }
            (true, 4) => Element::F32,
            (true, 8) => Element::F64,
            (_, size) => {
                return Err(Error::usage(format_args!(
                    "no such number has {}; use hex: or struct(…)",
                    counted(size, "byte")
                )));
            }
        })
    }
}

fn bytes_of(argument: &Argument, parameter: Option<&Parameter>, launch: &Launch, lds: &mut u64) -> Result<Vec<u8>> {
    let is_local = matches!(argument, Argument::Local(_));
    if parameter.is_some_and(|parameter| parameter.is_local() != is_local && *argument != Argument::Null) {
        return Err(Error::usage(if is_local { "it is no `local` pointer" } else { "it must be local:BYTES" }));
    }
    Ok(match *argument {
        Argument::Bytes(ref bytes) => bytes.clone(),
        Argument::Null => vec![0; parameter.filter(|it| it.is_local()).map_or(8, |it| it.bytes().len())],
        Argument::Pointer { buffer, .. } if buffer >= launch.buffers.len() => {
            return Err(Error::usage(format_args!("the launch has no buffer {buffer}")));
        }
        Argument::Pointer { buffer, .. }
            if let (Some(wanted), given) =
                (parameter.and_then(Parameter::pointee), launch.buffers[buffer].1.element())
                && wanted != given
                && [wanted, given].contains(&Element::F64)
                && [Element::F32, Element::F64].contains(&given) =>
        {
            return Err(Error::usage(format_args!(
                "it must be an array of {}, not of {}",
                wanted.name(),
                given.name()
            )));
        }
        Argument::Pointer { buffer, offset } => Owner::Buffer(buffer).start().wrapping_add(offset).to_le_bytes().into(),
        Argument::Local(size) => {
            let start = lds.next_multiple_of(parameter.map_or(16, |it| it.pointee_alignment.clamp(1, 1 << 16).into()));
            *lds = start + u64::from(size);
            (start as u32).to_le_bytes().into()
        }
        Argument::Number(number) => {
            let word = Parameter::new("by_value", 0, 4);
            let element = parameter.unwrap_or(&word).element_for(number)?;
            element.bits_of(number)?.to_le_bytes()[..element.bits() as usize / 8].into()
        }
        Argument::Struct(ref members) => {
            let (mut all, mut widest) = (Vec::new(), 1);
            for member in members {
                let bytes = bytes_of(member, None, launch, lds)?;
                let alignment = 1 << bytes.len().trailing_zeros().min(3);
                all.resize(all.len().next_multiple_of(alignment), 0);
                all.extend(bytes);
                widest = widest.max(alignment);
            }
            if parameter.is_some_and(|parameter| parameter.bytes().len() > all.len()) {
                all.resize(all.len().next_multiple_of(widest), 0);
            }
            all
        }
    })
}
