//! Prints what is not instructions: kernel descriptors, data among code, and relocations.

use std::fmt::Write;
use std::ops::Range;

use wavelens_base::Result;
use wavelens_base::names::printable;
use wavelens_base::parallel::Page;
use wavelens_isa::Text;
use wavelens_object::CodeObject;
use wavelens_object::code_object::{Relocation, Section, SymbolKind};
use wavelens_object::descriptor::{Descriptor, KernelCode, Settings};

use super::flags::Objdump;
use super::layout::{Label, Layout};
use crate::listing::Caches;

/// Prints the descriptor or the version 2 header that `label` names, if it does, and gives its size.
pub(super) fn kernel_header(
    layout: &Layout,
    label: &Label,
    section: &Section,
    end: u64,
    out: &mut Text,
) -> Option<u64> {
    let target = layout.object.target();
    let bytes = || section.data_at(label.address, end.saturating_sub(label.address));
    match layout.kind(label) {
        SymbolKind::Object => {
            let name = layout.name(label).strip_suffix(b".kd")?;
            let settings = Settings::of(&Descriptor::read(&bytes(), target.processor)?, target);
            let lines: String =
                settings.directives().map(|(directive, value)| format!("\t{directive} {value}\n")).collect();
            out.push(format!(".amdhsa_kernel {}\n{lines}.end_amdhsa_kernel\n", printable(name)));
            Some(Descriptor::SIZE as u64)
        }
        SymbolKind::KernelWithHeader => {
            let header = KernelCode::read(&bytes(), target.processor)?;
            let lines: String =
                header.assignments().iter().map(|(name, value)| format!("\t{name} = {value}\n")).collect();
            out.push(format!(".amd_kernel_code_t\n{lines}.end_amd_kernel_code_t\n"));
            Some(KernelCode::SIZE as u64)
        }
        _ => None,
    }
}

/// Prints bytes in hex and as characters, eight to a line.
pub(super) fn bytes(section: &Section, range: Range<u64>, page: &mut Page) -> Result<()> {
    for (bytes, address) in section.data_at(range.start, range.end - range.start).chunks(8).zip(range.step_by(8)) {
        let hex: String = bytes.iter().map(|byte| format!(" {byte:02x}")).collect();
        let characters: String =
            bytes.iter().map(|&byte| if matches!(byte, b' '..=b'~') { byte.into() } else { '.' }).collect();
        let _ = writeln!(page.text, "{address:8x}:{hex:33}{characters}");
        page.release()?;
    }
    Ok(())
}

pub(super) fn inline_relocation(
    flags: &Objdump,
    object: &CodeObject,
    relocation: &Relocation,
    caches: &mut Caches,
    out: &mut Text,
) {
    let address = if flags.no_leading_address { String::new() } else { format!("{:016x}:  ", relocation.address) };
    let _ = write!(out, "\t\t{address}{}\t", relocation.kind_name());
    relocation_value(flags, object, relocation, caches, out);
}

pub(super) fn relocation_tables(flags: &Objdump, object: &CodeObject, caches: &mut Caches, out: &mut Text) {
    let tables =
        object.sections().iter().filter(|table| matches!(table.kind, object::elf::SHT_RELA | object::elf::SHT_REL));
    for table in tables.filter(|table| table.info != 0) {
        let Some(section) =
            object.sections().get(table.info as usize).filter(|section| flags.has_section(&section.name))
        else {
            continue;
        };
        let _ = writeln!(
            out,
            "\nRELOCATION RECORDS FOR [{}]:\n{:17}{:25}VALUE",
            printable(&section.name),
            "OFFSET",
            "TYPE"
        );
        for relocation in object.relocations_of(table) {
            let _ = write!(out, "{:016x} {:24} ", relocation.address, relocation.kind_name());
            relocation_value(flags, object, &relocation, caches, out);
        }
    }
}

fn relocation_value(
    flags: &Objdump,
    object: &CodeObject,
    relocation: &Relocation,
    caches: &mut Caches,
    out: &mut Text,
) {
    flags.append_name(object.name_of(relocation), &mut caches.demangler, out);
    if let Some(addend) = relocation.addend.filter(|&addend| addend != 0) {
        out.byte(if addend < 0 { b'-' } else { b'+' });
        out.hex(addend.unsigned_abs());
    }
    out.byte(b'\n');
}
