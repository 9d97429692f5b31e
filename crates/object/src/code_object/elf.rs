//! Reads the tables of an AMDGPU ELF file.

use bytes::Bytes;
use object::LittleEndian as Le;
use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, Rel, Rela, SectionHeader, Sym};
use wavelens_base::{Error, Result};
use wavelens_isa::{Processor, Setting, Target, TargetError};

use super::{Abi, Note, Relocation, Section, Symbol, SymbolKind, salvage};
use crate::input;

type Header = FileHeader64<Le>;

/// The type of a kernel's symbol in code object version 2.
pub const STT_AMDGPU_HSA_KERNEL: u8 = 10;

/// The note in which code object versions 1 and 2 state their version.
pub const NT_AMD_HSA_CODE_OBJECT_VERSION: u32 = 1;
/// The note in which they name their processor.
pub const NT_AMD_HSA_ISA_VERSION: u32 = 3;
/// The note with the metadata of version 2, as YAML.
pub const NT_AMD_HSA_METADATA: u32 = 10;
/// The note that holds MessagePack metadata.
pub const NT_AMDGPU_METADATA: u32 = 32;

/// Whether `bytes` start like an ELF file for an AMD GPU.
pub fn is_code_object(bytes: &[u8]) -> bool {
    bytes.starts_with(&elf::ELFMAG) && bytes.get(18..20) == Some(&elf::EM_AMDGPU.to_le_bytes())
}

/// Whether it is a code object of version 1, which a loader takes although it is marked as relocatable.
pub(crate) fn is_version_1(bytes: &Bytes) -> bool {
    is_code_object(bytes) && Elf::new(bytes).is_ok_and(|elf| elf.abi() == Abi::Hsa(1))
}

/// An ELF file whose header is sound.
pub(super) struct Elf<'a> {
    bytes: &'a Bytes,
    header: &'a Header,
}

impl<'a> Elf<'a> {
    pub fn new(bytes: &'a Bytes) -> Result<Elf<'a>> {
        if bytes.get(4) == Some(&elf::ELFCLASS32) {
            return Err(Error::unsupported("a 32-bit ELF file holds R600 code, which is older than gfx6"));
        }
        let header =
            Header::parse(&bytes[..]).map_err(|_| Error::damaged("the ELF header is cut short or damaged").at(0))?;
        Ok(Elf { bytes, header })
    }

    pub fn is_linked(&self) -> bool {
        self.header.e_type(Le) != elf::ET_REL
    }

    pub fn flags(&self) -> u32 {
        self.header.e_flags(Le)
    }

    pub fn abi(&self) -> Abi {
        match self.header.e_ident.os_abi {
            64 if self.header.e_ident.abi_version == 0 && self.noted_version() == Some(1) => Abi::Hsa(1),
            64 => Abi::Hsa(self.header.e_ident.abi_version.saturating_add(2)),
            65 => Abi::Pal,
            66 => Abi::Mesa,
            _ => Abi::None,
        }
    }

    /// The target that the file names, if it is a known one.
    pub fn target(&self) -> Option<Target> {
        let flags = self.flags();
        let processor = Processor::from_elf_machine(flags as u8).filter(|_| flags >> 4 != 0);
        let mut target = Target::new(processor.or_else(|| self.noted_processor())?);
        let two_bits =
            |shift: u32| [Setting::Any, Setting::Any, Setting::Off, Setting::On][(flags >> shift & 3) as usize];
        let one_bit = |shift: u32| if flags >> shift & 1 == 1 { Setting::On } else { Setting::Any };
        let (xnack, sramecc) = match self.abi() {
            _ if processor.is_none() => (one_bit(0), Setting::Any),
            Abi::Hsa(4..) => (two_bits(8), two_bits(10)),
            _ => (one_bit(8), one_bit(9)),
        };
        if target.processor.has_xnack() {
            target.xnack = xnack;
        }
        if target.processor.has_sramecc() {
            target.sramecc = sramecc;
        }
        Some(target)
    }

    /// The content of one of the notes of code object versions 1 and 2.
    fn old_note(&self, kind: u32) -> Option<Vec<u8>> {
        let sections = self.sections(&mut drop);
        Some(sections.iter().flat_map(notes).find(|note| note.owner == b"AMD" && note.kind == kind)?.data.to_vec())
    }

    /// Versions 1 and 2 have the same header. LLVM's assembler writes this note as it is told, whatever the layout.
    fn noted_version(&self) -> Option<u32> {
        let has_old_sections = self.sections(&mut drop).iter().any(|section| section.name.starts_with(b".hsa"));
        let note = self.old_note(NT_AMD_HSA_CODE_OBJECT_VERSION).filter(|_| has_old_sections)?;
        Some(u32::from_le_bytes(*note.first_chunk()?))
    }

    /// The oldest code objects name their processor only in a note, as three numbers.
    fn noted_processor(&self) -> Option<Processor> {
        let note = self.old_note(NT_AMD_HSA_ISA_VERSION)?;
        let numbers: Vec<u32> = note.get(4..16)?.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        crate::descriptor::processor_of_version(numbers.try_into().ok()?)
    }

    /// Says what there is to know of a processor that is not known.
    pub fn unknown_processor(&self) -> Error {
        if let Some(name) = Processor::unsupported(self.flags() as u8) {
            return Error::unsupported(TargetError::Processor(name.into())).at(48);
        }
        let sections = self.sections(&mut drop);
        let metadata = sections.iter().flat_map(notes).filter(Note::is_metadata);
        let id = metadata.filter_map(|note| crate::metadata::kernels(note.data).ok()?.target).next();
        let id = id.map(String::from_utf8_lossy).unwrap_or_default();
        let cause = match (id.find("gfx").map(|start| id[start..].parse::<Target>()), self.flags() as u8) {
            (Some(Err(unknown)), _) => unknown.to_string(),
            (_, 0) => "the code object names no processor".into(),
            (_, number) => format!("unknown processor number {number:#x}"),
        };
        Error::unsupported(format_args!("{cause}; give `-t` to say which processor to read it for")).at(48)
    }

    /// Every section, at its ELF index. One that the file cuts short keeps what there is of it.
    pub fn sections(&self, report: &mut dyn FnMut(Error)) -> Vec<Section> {
        let table = match self.header.sections(Le, &self.bytes[..]) {
            Ok(table) if !table.is_empty() => table,
            lost => {
                if lost.is_err() {
                    let cause = format!(
                        "the section table is damaged, or reaches past the object's {} bytes",
                        self.bytes.len()
                    );
                    report(Error::damaged(cause).at(self.header.e_shoff(Le)));
                }
                let segments = self.header.program_headers(Le, &self.bytes[..]).unwrap_or_default();
                return salvage::sections(segments, |offset, size| self.clipped(offset, size));
            }
        };
        let section = |header: &SectionHeader64<Le>| {
            let name = self.bytes.slice_ref(table.section_name(Le, header).unwrap_or_default());
            let (offset, size) = header.file_range(Le).unwrap_or((header.sh_offset(Le), 0));
            let data = self.clipped(offset, size);
            if (data.len() as u64) < size {
                let name = String::from_utf8_lossy(&name);
                report(
                    Error::damaged(format_args!("section {name} has only {} of its {size} bytes", data.len()))
                        .at(offset),
                );
            }
            Section {
                name,
                kind: header.sh_type(Le),
                flags: header.sh_flags(Le),
                // Version 1 gives its sections addresses, but symbols and relocations count from their starts all the same.
                address: if self.is_linked() { header.sh_addr(Le) } else { 0 },
                size: header.sh_size(Le),
                alignment: header.sh_addralign(Le),
                entry_size: header.sh_entsize(Le),
                link: header.sh_link(Le),
                info: header.sh_info(Le),
                offset,
                data,
            }
        };
        table.iter().map(section).collect()
    }

    fn clipped(&self, offset: u64, size: u64) -> Bytes {
        input::clipped(self.bytes, offset..offset.saturating_add(size))
    }
}

pub(super) fn records<T: object::Pod>(data: &[u8]) -> &[T] {
    object::pod::slice_from_bytes(data, data.len() / size_of::<T>()).map_or(&[], |(records, _)| records)
}

fn symbol(sections: &[Section], table: &Section, entry: &elf::Sym64<Le>) -> Symbol {
    let name = sections.get(table.link as usize).and_then(|strings| {
        let rest = strings.data.get(entry.st_name(Le) as usize..)?;
        Some(strings.data.slice_ref(&rest[..memchr::memchr(0, rest)?]))
    });
    let index = entry.st_shndx(Le);
    Symbol {
        name: name.unwrap_or_default(),
        address: entry.st_value(Le),
        size: entry.st_size(Le),
        section: ((1..elf::SHN_LORESERVE).contains(&index) && usize::from(index) < sections.len())
            .then_some(index.into()),
        kind: match entry.st_type() {
            elf::STT_NOTYPE => SymbolKind::Label,
            elf::STT_OBJECT => SymbolKind::Object,
            elf::STT_FUNC => SymbolKind::Function,
            elf::STT_SECTION => SymbolKind::Section,
            STT_AMDGPU_HSA_KERNEL => SymbolKind::KernelWithHeader,
            _ => SymbolKind::Other,
        },
        is_local: entry.st_bind() == elf::STB_LOCAL,
        info: entry.st_info(),
        visibility: entry.st_visibility(),
        home: index,
    }
}

/// The symbols of the full table, or of the dynamic one in a stripped file.
pub(super) fn symbols(sections: &[Section]) -> Vec<Symbol> {
    let of_kind =
        |kind| sections.iter().find(|table| table.kind == kind && table.data.len() > size_of::<elf::Sym64<Le>>());
    let Some(table) = of_kind(elf::SHT_SYMTAB).or_else(|| of_kind(elf::SHT_DYNSYM)) else { return Vec::new() };
    let all = records(&table.data);
    all[first_symbol(all)..].iter().map(|entry| symbol(sections, table, entry)).collect()
}

/// ELF keeps the first entry empty, but AMD's OpenCL driver put a kernel there.
fn first_symbol(table: &[elf::Sym64<Le>]) -> usize {
    table.first().map_or(0, |first| usize::from(first.st_shndx(Le) == elf::SHN_UNDEF))
}

/// The relocations in the section `table`; none if it is another kind of section.
pub(super) fn relocations<'a>(sections: &'a [Section], table: &'a Section) -> impl Iterator<Item = Relocation> + 'a {
    let of_kind = |kind| if table.kind == kind { &table.data[..] } else { &[] };
    let explicit = records::<elf::Rela64<Le>>(of_kind(elf::SHT_RELA)).iter();
    let implicit = records::<elf::Rel64<Le>>(of_kind(elf::SHT_REL)).iter();
    (explicit.map(|row| (row.r_offset(Le), row.r_info(Le, false), Some(row.r_addend(Le)))))
        .chain(implicit.map(|row| (row.r_offset(Le), row.r_info(Le), None)))
        .map(|(address, info, addend)| {
            let symbol = sections.get(table.link as usize).and_then(|symbols| {
                let (all, index) = (records(&symbols.data), (info >> 32) as usize);
                Some(symbol(sections, symbols, all.get(index).filter(|_| index >= first_symbol(all))?))
            });
            Relocation { address, kind: info as u32, symbol, addend }
        })
}

/// The notes of a note section, up to the first damaged one.
pub(super) fn notes(section: &Section) -> impl Iterator<Item = Note<'_>> {
    let data = if section.kind == elf::SHT_NOTE { &section.data[..] } else { &[] };
    let notes = object::read::elf::NoteIterator::<Header>::new(Le, 4, data).into_iter().flatten();
    notes.map_while(|note| note.ok()).map(|note| Note { owner: note.name(), kind: note.n_type(Le), data: note.desc() })
}
