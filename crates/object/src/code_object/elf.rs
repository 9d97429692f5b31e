//! Reads the tables of an AMDGPU ELF file.

use bytes::Bytes;
use object::LittleEndian as Le;
use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, Rel, Rela, SectionHeader, Sym};
use wavelens_base::{Error, Result};
use wavelens_isa::{Processor, Setting, Target};

use super::{Abi, Note, Relocation, Section, Symbol, SymbolKind, salvage};
use crate::input;

type Header = FileHeader64<Le>;

/// The type of a kernel's symbol in code object version 2.
pub const STT_AMDGPU_HSA_KERNEL: u8 = 10;

/// The note in which code object version 2 names its processor.
pub const NT_AMD_HSA_ISA_VERSION: u32 = 3;
pub const NT_AMDGPU_METADATA: u32 = 32;

/// Whether `bytes` start like an ELF file for an AMD GPU.
pub fn is_code_object(bytes: &[u8]) -> bool {
    bytes.starts_with(&elf::ELFMAG) && bytes.get(18..20) == Some(&elf::EM_AMDGPU.to_le_bytes())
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

    /// The oldest code objects name their processor only in a note, as three numbers.
    fn noted_processor(&self) -> Option<Processor> {
        let sections = self.sections(&mut drop);
        let note =
            sections.iter().flat_map(notes).find(|note| note.owner == b"AMD" && note.kind == NT_AMD_HSA_ISA_VERSION)?;
        let numbers: Vec<u32> =
            note.data.get(4..16)?.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        crate::descriptor::processor_of_version(numbers.try_into().ok()?)
    }

    /// Says what there is to know of a processor that is not known.
    pub fn unknown_processor(&self) -> Error {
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
                address: header.sh_addr(Le),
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
    records(&table.data).iter().skip(1).map(|entry| symbol(sections, table, entry)).collect()
}

/// The relocations in the section `table`; none if it is another kind of section.
pub(super) fn relocations<'a>(sections: &'a [Section], table: &'a Section) -> impl Iterator<Item = Relocation> + 'a {
    let of_kind = |kind| if table.kind == kind { &table.data[..] } else { &[] };
    let explicit = records::<elf::Rela64<Le>>(of_kind(elf::SHT_RELA)).iter();
    let implicit = records::<elf::Rel64<Le>>(of_kind(elf::SHT_REL)).iter();
    (explicit.map(|row| (row.r_offset(Le), row.r_info(Le, false), Some(row.r_addend(Le)))))
        .chain(implicit.map(|row| (row.r_offset(Le), row.r_info(Le), None)))
        .map(|(address, info, addend)| {
            let symbol = sections.get(table.link as usize).filter(|_| info >> 32 != 0).and_then(|symbols| {
                Some(symbol(sections, symbols, records(&symbols.data).get((info >> 32) as usize)?))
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
