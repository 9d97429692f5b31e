//! The records that every ELF file is made of.

use std::borrow::Cow;

use object::elf::{self, FileHeader64, ProgramHeader64, Rela64, SectionHeader64, Sym64};
use object::pod::bytes_of;
use object::{I64, LittleEndian as Le, U16, U32, U64};
use wavelens_base::limits;
use wavelens_isa::{Diagnostic, Setting};
use wavelens_object::code_object::Abi;

use super::Written;
use crate::object::{Home, RelocationKind, SHN_AMDGPU_LDS, Section, Symbol};
use crate::{Object, Outcome, affordable, within};

pub const HEADER_SIZE: u64 = size_of::<FileHeader64<Le>>() as u64;
pub const SEGMENT_SIZE: u64 = size_of::<ProgramHeader64<Le>>() as u64;
pub const SYMBOL_SIZE: u64 = size_of::<Sym64<Le>>() as u64;
pub const RELOCATION_SIZE: u64 = size_of::<Rela64<Le>>() as u64;

/// A section as it is written.
#[derive(Clone, Default)]
pub struct Part<'a> {
    pub name: Cow<'a, [u8]>,
    pub kind: u32,
    pub flags: u32,
    pub address: u64,
    /// Its place in the file; 0 for the next free one.
    pub offset: u64,
    pub alignment: u64,
    pub entry_size: u64,
    pub link: u32,
    pub info: u32,
    pub data: Cow<'a, [u8]>,
    pub unstored: u64,
}

impl<'a> Part<'a> {
    pub fn of(section: &'a Section) -> Part<'a> {
        let Section { kind, flags, alignment, entry_size, unstored, .. } = *section;
        let (name, data) = (section.name[..].into(), section.data[..].into());
        Part { name, kind, flags, alignment, entry_size, data, unstored, ..Part::default() }
    }

    /// A table that the writer makes, with the alignment and the size of entry that its kind has.
    pub fn table(name: impl Into<Vec<u8>>, kind: u32, flags: u32, data: Vec<u8>) -> Part<'a> {
        let (alignment, entry_size) = match kind {
            elf::SHT_SYMTAB | elf::SHT_DYNSYM => (8, SYMBOL_SIZE),
            elf::SHT_RELA => (8, RELOCATION_SIZE),
            elf::SHT_REL | elf::SHT_DYNAMIC => (8, 16),
            elf::SHT_HASH | elf::SHT_GROUP => (4, 4),
            elf::SHT_GNU_HASH | elf::SHT_PROGBITS => (8, 0),
            _ => (1, 0),
        };
        Part { name: name.into().into(), kind, flags, alignment, entry_size, data: data.into(), ..Part::default() }
    }

    /// Fills the place of a relocation.
    pub fn store(&mut self, offset: u64, kind: RelocationKind, value: i64) {
        self.data.to_mut()[offset as usize..][..kind.size()].copy_from_slice(&value.to_le_bytes()[..kind.size()]);
    }

    pub fn size(&self) -> u64 {
        self.data.len() as u64 + self.unstored
    }
}

#[derive(Clone, Copy, Default)]
pub struct Segment {
    pub kind: u32,
    pub rights: u32,
    pub offset: u64,
    pub address: u64,
    pub stored: u64,
    pub size: u64,
    pub alignment: u64,
}

/// A string table.
pub struct Strings(pub Vec<u8>);

impl Strings {
    pub fn new() -> Strings {
        Strings(vec![0])
    }

    pub fn add(&mut self, name: &[u8]) -> U32<Le> {
        let at = if name.is_empty() { 0 } else { self.0.len() };
        if at != 0 {
            self.0.extend(name);
            self.0.push(0);
        }
        U32::new(Le, at as u32)
    }
}

/// A symbol table with its strings.
pub struct SymbolTable {
    pub records: Vec<u8>,
    pub names: Strings,
    /// How many symbols are local. They must come first.
    pub locals: u32,
}

impl SymbolTable {
    pub fn new() -> SymbolTable {
        SymbolTable { records: vec![0; SYMBOL_SIZE as usize], names: Strings::new(), locals: 1 }
    }

    /// Adds a symbol whose section is counted as the file counts them, and gives its index.
    pub fn add(&mut self, symbol: &Symbol) -> u32 {
        let section = match symbol.home {
            Home::Undefined => elf::SHN_UNDEF,
            Home::Absolute => elf::SHN_ABS,
            Home::Section(index) => index as u16,
            Home::Common => elf::SHN_COMMON,
            Home::Lds => SHN_AMDGPU_LDS,
        };
        self.locals += u32::from(symbol.binding == elf::STB_LOCAL);
        self.records.extend(bytes_of(&Sym64 {
            st_name: self.names.add(&symbol.name),
            st_info: symbol.binding << 4 | symbol.kind,
            st_other: symbol.visibility,
            st_shndx: U16::new(Le, section),
            st_value: U64::new(Le, symbol.value),
            st_size: U64::new(Le, symbol.size),
        }));
        (self.records.len() as u64 / SYMBOL_SIZE) as u32 - 1
    }

    /// Appends `.symtab` and `.strtab` to the parts of a file.
    pub fn append_to(self, parts: &mut Vec<Part>) {
        let link = parts.len() as u32 + 2;
        parts.push(Part { link, info: self.locals, ..Part::table(".symtab", elf::SHT_SYMTAB, 0, self.records) });
        parts.push(Part::table(".strtab", elf::SHT_STRTAB, 0, self.names.0));
    }
}

pub fn add_relocation(table: &mut Vec<u8>, place: u64, kind: RelocationKind, symbol: u32, addend: i64) {
    let r_info = U64::new(Le, u64::from(symbol) << 32 | kind as u64);
    table.extend(bytes_of(&Rela64 { r_offset: U64::new(Le, place), r_info, r_addend: I64::new(Le, addend) }));
}

impl Object {
    /// The ELF header's flags: the processor and its settings.
    pub fn elf_flags(&self) -> u32 {
        let processor = self.target.processor;
        let settings = [(processor.has_xnack(), self.target.xnack), (processor.has_sramecc(), self.target.sramecc)];
        let [xnack, sramecc] = settings.map(|(exists, setting)| exists.then_some(setting));
        let two_bits = |setting: Option<Setting>| setting.map_or(0, |setting| setting as u32 + 1);
        let one_bit = |setting: Option<Setting>| u32::from(setting.is_some_and(|setting| setting != Setting::Off));
        let generic_version = u32::from(self.abi >= Abi::Hsa(6) && processor.is_generic());
        let settings = match self.abi >= Abi::Hsa(4) {
            true => two_bits(xnack) | two_bits(sramecc) << 2,
            false => one_bit(xnack) | one_bit(sramecc) << 1,
        };
        self.flags.unwrap_or(u32::from(processor.elf_machine()) | settings << 8 | generic_version << 24)
    }
}

/// Refuses a file of this size, unless it is within the limit and there is memory for so many copies.
pub fn has_room(size: u64, copies: u64) -> Result<(), Vec<Diagnostic>> {
    of_the_file(within(limits::ASSEMBLED_BYTES, size, &(0..0)).and_then(|()| affordable(size * copies, &(0..0))))
}

fn of_the_file(step: Outcome) -> Result<(), Vec<Diagnostic>> {
    step.map_err(|refusal| vec![Diagnostic { place: None, ..*refusal }])
}

/// The whole file. The part at index 0 of `parts` is section 1.
pub fn write(object: &Object, kind: u16, mut parts: Vec<Part>, segments: &[Segment]) -> Written {
    parts.push(Part::table(".shstrtab", elf::SHT_STRTAB, 0, Vec::new()));
    let mut names = Strings::new();
    let name_offsets: Vec<_> = parts.iter().map(|part| names.add(&part.name)).collect();
    let count = parts.len();
    parts[count - 1].data = names.0.into();

    let placed = parts.iter().map(|part| if part.offset == 0 { 0 } else { part.offset + part.data.len() as u64 });
    let mut end = placed.fold(HEADER_SIZE + SEGMENT_SIZE * segments.len() as u64, u64::max);
    for part in parts.iter_mut().filter(|part| part.offset == 0) {
        part.offset = end.next_multiple_of(part.alignment.clamp(1, 4096));
        end = part.offset + part.data.len() as u64;
    }
    let table = end.next_multiple_of(8);
    of_the_file(within(limits::SECTIONS, count as u64, &(0..0)))?;
    has_room(table, 1)?;

    let header_size = size_of::<SectionHeader64<Le>>();
    let mut file = Vec::with_capacity(table as usize + (count + 1) * header_size);
    file.extend(bytes_of(&header(object, kind, segments.len(), table, count + 1)));
    segments.iter().for_each(|segment| file.extend(bytes_of(&segment.header())));
    let mut in_order: Vec<_> = parts.iter().filter(|part| !part.data.is_empty()).collect();
    in_order.sort_by_key(|part| part.offset);
    for part in in_order {
        file.resize(part.offset as usize, 0);
        file.extend_from_slice(&part.data);
    }
    file.resize(table as usize + header_size, 0);
    for (part, sh_name) in parts.iter().zip(name_offsets) {
        file.extend(bytes_of(&SectionHeader64 {
            sh_name,
            sh_type: U32::new(Le, part.kind),
            sh_flags: U64::new(Le, part.flags.into()),
            sh_addr: U64::new(Le, part.address),
            sh_offset: U64::new(Le, part.offset),
            sh_size: U64::new(Le, part.size()),
            sh_link: U32::new(Le, part.link),
            sh_info: U32::new(Le, part.info),
            sh_addralign: U64::new(Le, part.alignment),
            sh_entsize: U64::new(Le, part.entry_size),
        }));
    }
    Ok(file)
}

fn header(object: &Object, kind: u16, segments: usize, section_table: u64, sections: usize) -> FileHeader64<Le> {
    let (os_abi, abi_version) = match object.abi {
        Abi::Hsa(version) => (64, version.saturating_sub(2)),
        Abi::Pal => (65, 0),
        Abi::Mesa => (66, 0),
        Abi::None | Abi::Raw => (0, 0),
    };
    let has_segments = u64::from(segments != 0);
    FileHeader64 {
        e_ident: elf::Ident {
            magic: elf::ELFMAG,
            class: elf::ELFCLASS64,
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            os_abi,
            abi_version,
            padding: [0; 7],
        },
        e_type: U16::new(Le, kind),
        e_machine: U16::new(Le, elf::EM_AMDGPU),
        e_version: U32::new(Le, elf::EV_CURRENT.into()),
        e_entry: U64::new(Le, 0),
        e_phoff: U64::new(Le, HEADER_SIZE * has_segments),
        e_shoff: U64::new(Le, section_table),
        e_flags: U32::new(Le, object.elf_flags()),
        e_ehsize: U16::new(Le, HEADER_SIZE as u16),
        e_phentsize: U16::new(Le, (SEGMENT_SIZE * has_segments) as u16),
        e_phnum: U16::new(Le, segments as u16),
        e_shentsize: U16::new(Le, size_of::<SectionHeader64<Le>>() as u16),
        e_shnum: U16::new(Le, sections as u16),
        e_shstrndx: U16::new(Le, sections as u16 - 1),
    }
}

impl Segment {
    fn header(&self) -> ProgramHeader64<Le> {
        ProgramHeader64 {
            p_type: U32::new(Le, self.kind),
            p_flags: U32::new(Le, self.rights),
            p_offset: U64::new(Le, self.offset),
            p_vaddr: U64::new(Le, self.address),
            p_paddr: U64::new(Le, self.address),
            p_filesz: U64::new(Le, self.stored),
            p_memsz: U64::new(Le, self.size),
            p_align: U64::new(Le, self.alignment),
        }
    }
}
