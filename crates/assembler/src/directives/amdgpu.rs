//! The directives for the target, the file's header and its notes.

use std::collections::BTreeMap;

use object::elf;
use wavelens_isa::{Setting, Target, Triple, Wave};
use wavelens_object::agreement::Entry;
use wavelens_object::code_object::{Abi, NT_AMDGPU_METADATA, Note};
use wavelens_object::metadata::{self, Value};

use super::Statement;
use super::agreement::Yaml;
use crate::cursor::Cursor;
use crate::lines::{Lines, quoted_length};
use crate::pass::{Halt, Pass};
use crate::{Explain, Outcome, Span, error};

const NT_VERSION: u32 = 1;
const NT_AMD_HSA_ISA_NAME: u32 = 11;
const NT_AMD_PAL_METADATA: u32 = 12;

/// The runtime and the target that a triple names, and whether an LLVM after release 22 wrote it.
fn target_id(text: &str) -> Result<(Abi, Target, bool), String> {
    let malformed = || "a target looks like \"amdgcn-amd-amdhsa--gfx90a:xnack+\"".to_owned();
    let triple = Triple::parse(text).filter(|triple| triple.names_processor());
    let (abi, triple) = Abi::from_triple(text).zip(triple).ok_or_else(malformed)?;
    Ok((abi, triple.target().map_err(|refusal| refusal.to_string())?, triple.is_new()))
}

impl Pass<'_> {
    /// `.amdgcn_target`, and `.amd_amdgpu_isa`, which also makes a note of it.
    pub(super) fn amdgcn_target(&mut self, s: Statement) -> Outcome {
        let text = s.cursor.string()?;
        let merged = target_id(&String::from_utf8_lossy(&text)).and_then(|(abi, named, is_new)| {
            self.fills_sources |= is_new;
            let known = self.target.unwrap_or(named);
            let either = |known, named| if known == Setting::Any { named } else { known };
            let merged = Target {
                xnack: either(known.xnack, named.xnack),
                sramecc: either(known.sramecc, named.sramecc),
                ..known
            };
            match (merged.processor, merged.xnack, merged.sramecc) == (named.processor, named.xnack, named.sramecc) {
                true => Ok((abi, merged)),
                false => Err(format!("the source is for {named}, but is assembled for {known}")),
            }
        });
        let (abi, target) = merged.map_err(|fault| {
            self.halt = self.target.is_none().then_some(Halt::Failure);
            error("target", s.span, fault)
        })?;
        if std::mem::discriminant(&abi) != std::mem::discriminant(&self.abi) {
            if self.options.abi.is_some() {
                return Err(error("target", s.span, "the source names another runtime than the triple that was given"));
            }
            self.abi = abi;
        }
        self.set_target(target, s.span)?;
        if s.name == ".amdgcn_target" { Ok(()) } else { self.note("AMD", NT_AMD_HSA_ISA_NAME, &text, s.span) }
    }

    pub(super) fn code_object_version(&mut self, s: Statement) -> Outcome {
        match (self.constant(s.cursor)?, self.abi) {
            (version @ 2..=6, Abi::Hsa(_)) => self.abi = Abi::Hsa(version),
            (2..=6, _) => {}
            _ => return Err(error("out-of-range", s.span, "code objects have versions 2 to 6")),
        }
        Ok(())
    }

    pub(super) fn wave(&mut self, s: Statement) -> Outcome {
        let wave = Wave::from_lanes(self.constant(s.cursor)?)
            .ok_or_else(|| error("target", s.span, "a wave has 32 or 64 lanes"))?;
        let target = self.target(s.span)?.with_wave(self.options.wave.unwrap_or(wave));
        self.target = Some(target.map_err(|refusal| error("target", s.span, refusal.to_string()))?);
        self.wave_is_chosen = true;
        Ok(())
    }

    pub(super) fn fill_sources(&mut self, s: Statement) -> Outcome {
        self.fills_sources = self.constant::<u8>(s.cursor)? != 0;
        Ok(())
    }

    pub(super) fn set_elf_flags(&mut self, s: Statement) -> Outcome {
        self.elf_flags = Some(self.constant(s.cursor)?);
        Ok(())
    }

    /// `.amdgpu_metadata [unchecked]` and `.amdgpu_pal_metadata`
    pub(super) fn metadata(&mut self, mut s: Statement) -> Outcome {
        let yaml = Yaml::new(s.lines.next_start(), &self.yaml(&mut s)?);
        let explain = |metadata::Error { offset, message }| error("metadata", &yaml.span(offset), message);
        let mut value = Value::from_yaml(&yaml.text).map_err(explain)?;
        if s.name == ".amdgpu_pal_metadata" {
            value.number_pal_registers();
        } else if !s.cursor.eat_word("unchecked") {
            for fault in value.hsa_faults().into_iter().take(100) {
                self.report(explain(fault).help("`.amdgpu_metadata unchecked` takes any YAML"));
            }
        }
        let mut bytes = Vec::new();
        value.write(&mut bytes);
        let entries = Entry::all_in(&value);
        self.agreement.add(yaml, entries);
        self.note("AMDGPU", NT_AMDGPU_METADATA, &bytes, s.span)
    }

    /// The text of the block that a statement opens.
    pub(super) fn yaml(&mut self, s: &mut Statement) -> Outcome<Vec<u8>> {
        let closer = format!(".end_{}", &s.name[1..]);
        let yaml = yaml_block(s.lines, &closer);
        let yaml = yaml.ok_or_else(|| error("unclosed-block", s.span, format!("no `{closer}` closes this")))?;
        self.transcribe(|out| {
            out.directive(s.name, s.cursor.peek());
            out.verbatim(&[&yaml[..], b"\t", closer.as_bytes()].concat());
        });
        Ok(yaml)
    }

    /// PAL's older metadata: registers and their values, in turn.
    pub(super) fn pal_registers(&mut self, s: Statement) -> Outcome {
        let mut registers = BTreeMap::<u32, u32>::new();
        s.cursor.list(|cursor| {
            let register = self.constant(cursor)?;
            cursor.expect(",")?;
            self.constant::<u32>(cursor).map(|value| *registers.entry(register).or_default() |= value)
        })?;
        let bytes: Vec<u8> = registers.into_iter().flat_map(<[u32; 2]>::from).flat_map(u32::to_le_bytes).collect();
        self.note("AMD", NT_AMD_PAL_METADATA, &bytes, s.span)
    }

    /// `.version "TEXT"`, which is the name of a note.
    pub(super) fn version_note(&mut self, s: Statement) -> Outcome {
        self.note(&String::from_utf8_lossy(&s.cursor.string()?), NT_VERSION, &[], s.span)
    }

    pub(super) fn note(&mut self, owner: &str, kind: u32, data: &[u8], span: &Span) -> Outcome {
        let flags = if matches!(self.abi, Abi::Hsa(_)) { elf::SHF_ALLOC } else { 0 };
        let note = Note { owner: owner.as_bytes(), kind, data }.to_bytes();
        self.in_section(".note", flags, span, |pass| {
            pass.sections.push(&note, span).and_then(|()| pass.sections.align(4, span))
        })
    }
}

/// The lines before `closer`, with assembly comments blanked so that positions hold.
fn yaml_block(lines: &mut Lines, closer: &str) -> Option<Vec<u8>> {
    let mut yaml = Vec::new();
    loop {
        let (line, _) = lines.next_raw()?;
        if line.trim_ascii_start().starts_with(b".") && Cursor::new(line, 0).eat_word(closer) {
            return Some(yaml);
        }
        let end = yaml.len() + line.len();
        yaml.extend(&line[..comment_start(line)]);
        yaml.resize(end, b' ');
        yaml.push(b'\n');
    }
}

fn comment_start(line: &[u8]) -> usize {
    let mut at = if memchr::memchr3(b';', b'/', b'#', line).is_some() { 0 } else { line.len() };
    loop {
        let starts_scalar = || line[..at].last().is_none_or(|byte| b" \t[{,".contains(byte));
        at += match line[at..] {
            [] | [b';', ..] | [b'/', b'/', ..] => return at,
            [b'#', ..] if starts_scalar() => return at,
            [b'"', ..] if starts_scalar() => quoted_length(&line[at..]),
            [b'\'', ..] if starts_scalar() || line[at - 1] == b'\'' => {
                memchr::memchr(b'\'', &line[at + 1..]).map_or(1, |end| end + 2)
            }
            _ => 1,
        };
    }
}
