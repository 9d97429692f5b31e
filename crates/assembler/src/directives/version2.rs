//! The directives of code object version 2, which LLVM 18 dropped. Each makes a note.

use wavelens_isa::{Setting, Severity, Target};
use wavelens_object::agreement::Entry;
use wavelens_object::code_object::{Abi, NT_AMD_HSA_CODE_OBJECT_VERSION, NT_AMD_HSA_ISA_VERSION, NT_AMD_HSA_METADATA};
use wavelens_object::descriptor::{processor_of_version, version};
use wavelens_object::metadata::Value;

use super::Statement;
use super::agreement::Yaml;
use crate::pass::Pass;
use crate::{Outcome, Span, error};

impl Pass<'_> {
    /// `.hsa_code_object_version MAJOR, MINOR`
    pub(super) fn hsa_version(&mut self, s: Statement) -> Outcome {
        let major: u32 = self.constant(s.cursor)?;
        s.cursor.expect(",")?;
        let numbers = [major, self.constant(s.cursor)?].map(u32::to_le_bytes);
        self.version_2_note(NT_AMD_HSA_CODE_OBJECT_VERSION, numbers.as_flattened(), s.span)
    }

    /// `.hsa_code_object_isa [MAJOR, MINOR, STEPPING, "VENDOR", "ARCHITECTURE"]`
    pub(super) fn hsa_isa(&mut self, s: Statement) -> Outcome {
        if s.cursor.is_done() {
            let numbers = noted_version(self.target(s.span)?);
            return self.isa_note(numbers, [b"AMD", b"AMDGPU"], s.span);
        }
        let mut numbers = [0; 3];
        for number in &mut numbers {
            *number = self.constant(s.cursor)?;
            s.cursor.expect(",")?;
        }
        let vendor = s.cursor.string()?;
        s.cursor.expect(",")?;
        self.isa_note(numbers, [&vendor, &s.cursor.string()?], s.span)?;
        match (self.target, processor_of_version(numbers)) {
            (None, Some(processor)) => {
                let has_xnack = processor.has_xnack() && numbers[2] > version(processor)[2];
                let xnack = if has_xnack { Setting::On } else { Setting::Any };
                self.set_target(Target { xnack, ..Target::new(processor) }, s.span)
            }
            (Some(target), named) if named != Some(target.processor) => {
                let message = format!("the runtime goes by these numbers, which are not those of {}", target.processor);
                let mut warning = error("target", s.span, message);
                warning.severity = Severity::Warning;
                Err(warning)
            }
            _ => Ok(()),
        }
    }

    /// `.amd_amdgpu_hsa_metadata`, whose YAML is stored as text.
    pub(super) fn hsa_metadata(&mut self, mut s: Statement) -> Outcome {
        let (start, text) = (s.lines.next_start(), self.yaml(&mut s)?);
        let yaml = Yaml::new(start, &text);
        let entries = Value::from_yaml(&yaml.text).map_or(Vec::new(), |metadata| Entry::all_in(&metadata));
        self.agreement.add(yaml, entries);
        self.version_2_note(NT_AMD_HSA_METADATA, &text, s.span)
    }

    fn isa_note(&mut self, numbers: [u32; 3], names: [&[u8]; 2], span: &Span) -> Outcome {
        let mut data = Vec::new();
        for name in names {
            let size = u16::try_from(name.len() + 1).map_err(|_| error("out-of-range", span, "a name is too long"))?;
            data.extend(size.to_le_bytes());
        }
        data.extend(numbers.into_iter().flat_map(u32::to_le_bytes));
        data.extend(names.into_iter().flat_map(|name| name.iter().chain(&[0])));
        self.version_2_note(NT_AMD_HSA_ISA_VERSION, &data, span)
    }

    fn version_2_note(&mut self, kind: u32, data: &[u8], span: &Span) -> Outcome {
        if let Abi::Hsa(version) = &mut self.abi {
            *version = 2;
        }
        self.note("AMD", kind, data, span)
    }
}

/// The first gfx9 processors have an odd stepping if they use xnack.
fn noted_version(target: Target) -> [u32; 3] {
    match version(target.processor) {
        [9, 0, stepping @ ..8] if target.xnack == Setting::On => [9, 0, stepping + 1],
        numbers => numbers,
    }
}
