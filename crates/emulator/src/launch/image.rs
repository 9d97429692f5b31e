//! Loads a code object: its sections, its variables and its relocations.

use std::ops::Range;

use rustc_hash::FxHashSet;
use wavelens_base::names::printable;
use wavelens_base::{Error, Result, limits};
use wavelens_object::CodeObject;
use wavelens_object::code_object::{Relocation, RelocationKind, Symbol};

use super::Pages;
use crate::memory::{Missing, Owner};

const SHF_WRITE: u64 = 1;
const SHN_ABS: u16 = 0xfff1;
const STB_WEAK: u8 = 2;

/// A code object in memory.
pub(crate) struct Image {
    pub pages: Pages,
    pub layout: Layout,
}

/// Where the sections of a code object lie.
#[derive(Clone)]
pub(crate) struct Layout {
    /// By the index of the section.
    sections: Vec<Placed>,
    /// How many bytes come before the first that may be written.
    pub constant: u64,
    /// The addresses that hold instructions.
    pub code: Vec<Range<u64>>,
}

#[derive(Clone, Default)]
struct Placed {
    /// In the image; empty unless it is loaded.
    offsets: Range<u64>,
    /// What turns an address in the file into one in memory.
    bias: u64,
}

const START: u64 = Owner::Image.start();

impl Layout {
    /// A linked object keeps its own layout. In a relocatable one, what may be written comes last.
    fn of(object: &CodeObject) -> Result<(Layout, u64)> {
        let all = object.sections();
        let mut loaded: Vec<_> =
            (0..all.len()).filter(|&index| all[index].is_loaded() || all[index].is_code()).collect();
        loaded.sort_by_key(|&index| all[index].flags & SHF_WRITE);
        let (mut sections, mut end, mut constant, mut code) =
            (vec![Placed::default(); all.len()], 0u64, u64::MAX, Vec::new());
        // Some loaders are given code at an address of their choice.
        let lowest = loaded.iter().map(|&index| all[index].address).min().unwrap_or(0) & !0xffff;
        for index in loaded {
            let section = &all[index];
            let start = match object.is_linked() {
                true => section.address - lowest,
                false => end.next_multiple_of(section.alignment.clamp(256, 1 << 16)),
            };
            let offsets = start..start.saturating_add(section.size.max(section.data.len() as u64));
            limits::LOADED_BYTES.check(offsets.end)?;
            end = end.max(offsets.end);
            if section.flags & SHF_WRITE != 0 {
                constant = constant.min(start);
            }
            if section.is_code() {
                code.push(START + start..START + start + section.data.len() as u64);
            }
            sections[index] = Placed { offsets, bias: (START + start).wrapping_sub(section.address) };
        }
        Ok((Layout { sections, constant, code }, end))
    }

    /// Where an address of a section is in memory.
    pub fn address_of(&self, section: usize, address: u64) -> u64 {
        address.wrapping_add(self.sections.get(section).map_or(0, |placed| placed.bias))
    }

    /// The section of an address in memory, and the address that the file has for it.
    pub fn place_of(&self, address: u64) -> Option<(usize, u64)> {
        let section = self.sections.iter().position(|placed| placed.offsets.contains(&address.wrapping_sub(START)))?;
        Some((section, address.wrapping_sub(self.sections[section].bias)))
    }
}

impl Image {
    /// A symbol that the object does not define gets an address among `missing`, so that only its use fails.
    pub fn load(object: &CodeObject, missing: &mut Missing) -> Result<Image> {
        let (layout, end) = Layout::of(object)?;
        let loaded = || (0..layout.sections.len()).filter(|&index| !layout.sections[index].offsets.is_empty());
        // The loader's relocations are those of section 0, and count from where the file's address 0 lies.
        let bias = loaded().next().map_or(0, |first| layout.sections[first].bias);
        let tables = match object.is_linked() {
            true => vec![(0, bias)],
            false => loaded().map(|index| (index, layout.sections[index].bias)).collect(),
        };
        let relocations: Vec<_> = (tables.into_iter())
            .flat_map(|(section, bias)| object.relocations(section).map(move |it| (it.address.wrapping_add(bias), it)))
            .collect();
        let uses_table =
            |(_, relocation): &&(u64, Relocation)| relocation.known_kind().is_some_and(RelocationKind::uses_got);
        let mut slot = end.next_multiple_of(8);
        let mut pages = Pages::new(slot + 8 * relocations.iter().filter(uses_table).count() as u64)?;
        let bytes = pages.bytes_mut();
        for (section, placed) in object.sections().iter().zip(&layout.sections).filter(|(_, it)| !it.offsets.is_empty())
        {
            bytes[placed.offsets.start as usize..][..section.data.len()].copy_from_slice(&section.data);
        }
        let with_high_half = relocations.iter().filter(|(_, it)| it.known_kind() == Some(RelocationKind::Abs32Hi));
        let with_high_half = FxHashSet::from_iter(with_high_half.filter_map(|(_, it)| Some(&it.symbol.as_ref()?.name)));
        for (place, relocation) in &relocations {
            let refusal =
                |cause: &str| Error::damaged(format_args!("the relocation at {:#x} {cause}", relocation.address));
            let kind = relocation.known_kind().ok_or_else(|| refusal("is of an unknown kind"))?;
            let mut target = match &relocation.symbol {
                _ if kind == RelocationKind::Relative64 => bias,
                Some(symbol) => address_of(symbol, &layout, missing),
                None => 0,
            };
            let undefined = missing.name_at(target).filter(|_| !kind.uses_got());
            let unmade = |name| Error::usage(format_args!("the relocation at {:#x} needs {name}", relocation.address));
            // With no high half it is a number and no address, so no access would show that it is wrong.
            let is_number = kind == RelocationKind::Abs32Lo
                && relocation.symbol.as_ref().is_some_and(|symbol| !with_high_half.contains(&symbol.name));
            if let Some(name) = undefined.filter(|_| is_number) {
                return Err(unmade(name));
            }
            if kind.uses_got() {
                bytes[slot as usize..][..8].copy_from_slice(&target.to_le_bytes());
                (target, slot) = (START + slot, slot + 8);
            }
            let field = usize::try_from(place.wrapping_sub(START))
                .ok()
                .and_then(|at| bytes.get_mut(at..)?.get_mut(..kind.size()));
            let field = field.ok_or_else(|| refusal("lies outside what is loaded"))?;
            let addend = relocation.addend.unwrap_or_else(|| stored_addend(field, kind));
            let value = target.wrapping_add_signed(addend).wrapping_sub(if kind.is_relative() { *place } else { 0 });
            let value = kind.field(value as i64);
            let value = value
                .map_err(|cause| undefined.map_or_else(|| refusal(&format!("cannot be made: {cause}")), unmade))?;
            field.copy_from_slice(&value.to_le_bytes()[..kind.size()]);
        }
        Ok(Image { pages, layout })
    }
}

fn address_of(symbol: &Symbol, layout: &Layout, missing: &mut Missing) -> u64 {
    match symbol.section {
        Some(section) => layout.address_of(section, symbol.address),
        None if symbol.home == SHN_ABS => symbol.address,
        None if symbol.info >> 4 == STB_WEAK => 0,
        None => missing.add(format!("`{}`, which the code object does not define", printable(&symbol.name))),
    }
}

fn stored_addend(field: &[u8], kind: RelocationKind) -> i64 {
    match (field.try_into(), field.try_into()) {
        _ if kind == RelocationKind::Rel16 => 0,
        (Ok(long), _) => i64::from_le_bytes(long),
        (_, Ok(short)) => i32::from_le_bytes(short).into(),
        _ => 0,
    }
}
