//! The directives that start a source and its sections.

use std::fmt::Write;

use object::elf::*;
use wavelens_assembler::{Object, SOURCE_VERSION};
use wavelens_base::names::{append_quoted, append_symbol, printable};
use wavelens_isa::{Setting, Target, Text, Wave};
use wavelens_object::code_object::{Abi, Section};

use super::stamp::{Fingerprint, place_in_file};
use super::writer::Writer;

/// The oldest code object version that LLVM still writes.
const OLDEST_FOR_LLVM: u8 = 4;

impl Writer<'_> {
    pub(super) fn heading(&self, out: &mut Text) {
        let object = &self.outline.object;
        let (abi, target) = (object.abi(), object.target());
        let triple = match abi {
            Abi::Hsa(_) | Abi::Raw => "amdgcn-amd-amdhsa",
            Abi::Pal => "amdgcn-amd-amdpal",
            Abi::Mesa => "amdgcn-mesa-mesa3d",
            Abi::None => "amdgcn-unknown-unknown",
        };
        if !self.is_exact() {
            let features = llvm_features(self.llvm_target());
            _ = writeln!(out, "; llvm-mc -triple={triple} -mcpu={}{features} -filetype=obj", target.processor);
        } else if abi == Abi::Raw {
            _ = writeln!(out, ".wavelens_source {SOURCE_VERSION}");
        } else {
            _ = write!(
                out,
                ".wavelens_source {SOURCE_VERSION}\n.wavelens_origin \"{}\", ",
                Fingerprint::of(object.bytes())
            );
            append_quoted(place_in_file(object.origin()).as_bytes(), out);
            _ = writeln!(out, " ; {}", printable(object.origin().file.as_bytes()));
        }
        if let Abi::Hsa(version) = abi {
            let oldest = if self.is_exact() { 2 } else { OLDEST_FOR_LLVM };
            _ = writeln!(out, ".amdhsa_code_object_version {}", version.clamp(oldest, 6));
        }
        _ = writeln!(out, ".amdgcn_target \"{triple}--{target}\"");
        let implied = Object { target, abi, flags: None, sections: Vec::new(), symbols: Vec::new() }.elf_flags();
        let header = object::pod::from_bytes::<FileHeader64<object::LittleEndian>>(object.bytes()).ok();
        let flags = header.filter(|_| abi != Abi::Raw).map(|(header, _)| header.e_flags.get(object::LittleEndian));
        if let Some(flags) = flags.filter(|&flags| flags != implied && self.is_exact()) {
            _ = writeln!(out, ".wavelens_elf_flags {flags:#x}");
        }
        self.outline.wave.into_iter().for_each(|wave| self.wave(wave, out));
        if self.outline.chosen.is_none() {
            self.filling(out);
        }
        self.source_files(out);
    }

    /// `llvm-mc` has one wave size for a whole file.
    pub(super) fn llvm_target(&self) -> Target {
        let target = self.outline.object.target();
        Target { wave: self.outline.wave.unwrap_or(target.wave), ..target }
    }

    /// Sets the wave size, where the processor has a choice.
    pub fn wave(&self, wave: Wave, out: &mut Text) {
        let processor = self.outline.object.target().processor;
        if self.is_exact() && processor.has_wave32() && processor.has_wave64() {
            _ = writeln!(out, ".wavelens_wave {}", wave.lanes());
        }
    }

    pub(super) fn section_start(&self, index: usize, out: &mut Text) {
        let (object, section) = (&self.outline.object, self.section(index));
        if object.abi() == Abi::Raw {
            return;
        }
        out.byte(b'\n');
        self.enter_section(index, out);
        if section.alignment > 1 {
            _ = writeln!(out, ".p2align {}", section.alignment.ilog2());
        }
        // Nothing refers to a note by its address.
        if self.is_exact() && object.is_linked() && section.is_loaded() && section.kind != SHT_NOTE {
            _ = writeln!(out, ".wavelens_address {:#x}", section.address);
        }
    }

    /// Stored source of one kernel enters the same sections as the rest of its object, so the flags never change.
    pub fn enter_section(&self, index: usize, out: &mut Text) {
        let section = self.section(index);
        let (flags, group) = (section.flags as u32, self.group(index));
        // `.amdgpu_metadata` writes to the one `.note`.
        let is_repeat =
            section.kind != SHT_NOTE && group.is_none() && self.outline.object.sections_named(&section.name)[0] < index;
        if section.name == ".text" && flags == SHF_ALLOC | SHF_EXECINSTR && !is_repeat {
            return out.push(".text\n");
        }
        out.push(".section ");
        append_symbol(&section.name, out);
        out.push(", \"");
        // A linker leaves these flags on `.rodata` if some of it was strings, and LLVM refuses them there.
        let is_mixed = section.entry_size == 0 || section.name == ".rodata";
        let (merged, strings) = if is_mixed { (0, 0) } else { (SHF_MERGE, SHF_STRINGS) };
        let letters = [(SHF_ALLOC, b'a'), (SHF_WRITE, b'w'), (SHF_EXECINSTR, b'x'), (merged, b'M'), (strings, b'S')];
        for (flag, letter) in letters.into_iter().chain([(SHF_TLS, b'T'), (SHF_EXCLUDE, b'e'), (SHF_GNU_RETAIN, b'R')])
        {
            if flags & flag != 0 {
                out.byte(letter);
            }
        }
        out.push(if group.is_some() { "G\", @" } else { "\", @" });
        out.push(match section.kind {
            SHT_NOBITS => "nobits",
            SHT_NOTE => "note",
            SHT_INIT_ARRAY => "init_array",
            SHT_FINI_ARRAY => "fini_array",
            SHT_PREINIT_ARRAY => "preinit_array",
            _ => "progbits",
        });
        if flags & merged != 0 {
            _ = write!(out, ", {}", section.entry_size);
        }
        if let Some((signature, is_comdat)) = group {
            out.push(", ");
            append_symbol(signature, out);
            out.push(if is_comdat { ", comdat" } else { "" });
        }
        if is_repeat {
            _ = write!(out, ", unique, {index}");
        }
        out.byte(b'\n');
    }

    /// The name of the group that a section is in, and whether a linker keeps only one group of that name.
    fn group(&self, index: usize) -> Option<(&[u8], bool)> {
        let object = &self.outline.object;
        let words = |table: &'_ Section| -> Vec<u32> {
            table.data.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
        };
        let holds_it = |table: &&Section| {
            table.kind == SHT_GROUP && words(table).iter().skip(1).any(|&member| member as usize == index)
        };
        // A group's table comes before its members, and most often just before.
        let earlier = (self.section(index).flags & u64::from(SHF_GROUP) != 0).then(|| &object.sections()[..index])?;
        let table = earlier.iter().rfind(holds_it)?;
        let signature = object.symbols().get((table.info as usize).checked_sub(1)?)?;
        Some((&signature.name, words(table)[0] & GRP_COMDAT != 0))
    }
}

/// The `-mattr` under which `llvm-mc` reads the source as it is meant.
fn llvm_features(target: Target) -> String {
    let processor = target.processor;
    let setting = |name, setting| match setting {
        Setting::Any => None,
        Setting::On => Some(format!("+{name}")),
        Setting::Off => Some(format!("-{name}")),
    };
    let wave = (processor.has_wave32() && target.wave == Wave::W64).then(|| "+wavefrontsize64".to_owned());
    let halves = processor.has_register_halves().then(|| "+real-true16".to_owned());
    let features: Vec<_> = [setting("sramecc", target.sramecc), setting("xnack", target.xnack), wave, halves]
        .into_iter()
        .flatten()
        .collect();
    if features.is_empty() { String::new() } else { format!(" -mattr={}", features.join(",")) }
}
