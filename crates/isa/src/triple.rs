//! LLVM's target triples, old and new: `amdgcn-amd-amdhsa--gfx942` and `amdgpu9.42-amd-amdhsa-unknown-gfx942`.

use alloc::format;
use alloc::string::String;

use crate::{Processor, Target, TargetError};

/// A triple for these GPUs, perhaps followed by a target ID.
///
/// ```
/// use wavelens_isa::Triple;
///
/// let triple = Triple::parse("amdgpu9.42-amd-amdhsa").unwrap();
/// assert!(triple.has("amdhsa"));
/// assert_eq!(triple.target()?.to_string(), "gfx942");
/// # Ok::<(), wavelens_isa::TargetError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triple<'a> {
    is_new: bool,
    /// The `9.42` of `amdgpu9.42`, which LLVM writes from release 23 on.
    version: &'a str,
    /// The vendor, the runtime and the environment.
    system: &'a str,
    /// Such as `gfx90a:xnack+`.
    id: &'a str,
}

impl<'a> Triple<'a> {
    /// `None` if the text names another architecture.
    pub fn parse(text: &'a str) -> Option<Triple<'a>> {
        let (architecture, rest) = text.split_once('-').unwrap_or((text, ""));
        let (name, version) = architecture.split_at_checked("amdgpu".len())?;
        let is_new = name.eq_ignore_ascii_case("amdgpu") && version.bytes().next().is_none_or(|it| it.is_ascii_digit());
        if !is_new && !architecture.eq_ignore_ascii_case("amdgcn") {
            return None;
        }
        // Early bundles have no field for the environment.
        let end = rest.find("-gfx").or_else(|| Some(rest.match_indices('-').nth(2)?.0));
        let (system, id) = end.map_or((rest, ""), |end| (&rest[..end], &rest[end + 1..]));
        Some(Triple { is_new, version, system, id })
    }

    /// Whether it has this vendor or runtime, such as `amdhsa`.
    pub fn has(self, part: &str) -> bool {
        self.system.split('-').any(|own| own.eq_ignore_ascii_case(part))
    }

    /// Whether it starts with `amdgpu`, which only an LLVM after release 22 writes.
    pub fn is_new(self) -> bool {
        self.is_new
    }

    /// Whether it says what processor it is for.
    pub fn names_processor(self) -> bool {
        !(self.version.is_empty() && self.id.is_empty())
    }

    /// The target that it names. If it names none, that is the one which LLVM's tools assume.
    pub fn target(self) -> Result<Target, TargetError> {
        // Code object version 3 spells its settings in another way.
        let id = self.id.replace("+sram-ecc", ":sramecc+").replace("+xnack", ":xnack+");
        if !id.is_empty() && !id.starts_with(':') {
            return self.with(Target::from_id(&id)?);
        }
        let name = match self.version {
            "" => String::from(if self.has("amdhsa") { "gfx700" } else { "gfx600" }),
            _ => self.processor_name(),
        };
        Target::from_id(&(name + &id))
    }

    /// The target, unless the triple is for another.
    pub fn with(self, target: Target) -> Result<Target, TargetError> {
        let agrees = match Processor::find(&self.processor_name()) {
            _ if self.version.is_empty() => true,
            Some(own) if self.is_exact() => own == target.processor,
            _ => {
                self.version.split('.').next().and_then(|major| major.parse().ok())
                    == Some(target.processor.version_major())
            }
        };
        if agrees { Ok(target) } else { Err(TargetError::Triple(self.version.into(), target.processor)) }
    }

    /// `10.30` is one processor, where `10.3` and `10` are families.
    fn is_exact(self) -> bool {
        self.version.split_once('.').is_some_and(|(_, minor)| minor.len() > 1)
    }

    fn processor_name(self) -> String {
        let digits = self.version.replace('.', "");
        match self.version {
            _ if self.is_exact() => match digits.strip_suffix('s') {
                Some(digits) => format!("gfx{digits}-strict"),
                None => format!("gfx{digits}"),
            },
            "6" | "7" => format!("gfx{digits}00"),
            "8" => "gfx801".into(),
            "9.5" => "gfx9-4-generic".into(),
            "10" => "gfx10-1-generic".into(),
            family => format!("gfx{}-generic", family.replace('.', "-")),
        }
    }
}
