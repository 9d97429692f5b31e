//! The order, the addresses and the segments of a loadable file, as `ld.lld -shared` chooses them.

use object::elf::*;

use super::file::{HEADER_SIZE, Part, SEGMENT_SIZE, Segment};

const PAGE: u64 = 0x1000;
/// A pinned section further than this from the last starts a segment, so that the gap is not in the file.
const LARGEST_GAP: u64 = 1 << 20;

pub const RELRO_PADDING: &str = ".relro_padding";

/// The kinds of part, in the order of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Note,
    /// The linker's read-only tables.
    Table,
    ReadOnly,
    Code,
    /// Written only by the loader.
    Relro,
    Data,
    Zeroed,
    Unloaded,
}

impl Rank {
    pub fn of(part: &Part) -> Rank {
        let is_relro = matches!(&*part.name, b".got" | b".data.rel.ro") || *part.name == *RELRO_PADDING.as_bytes();
        match part.kind {
            _ if part.flags & SHF_ALLOC == 0 => Rank::Unloaded,
            _ if part.flags & SHF_EXECINSTR != 0 => Rank::Code,
            SHT_NOTE => Rank::Note,
            SHT_DYNSYM | SHT_GNU_HASH | SHT_HASH | SHT_STRTAB | SHT_RELA => Rank::Table,
            _ if part.flags & SHF_WRITE == 0 => Rank::ReadOnly,
            SHT_DYNAMIC | SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY => Rank::Relro,
            _ if is_relro => Rank::Relro,
            SHT_NOBITS => Rank::Zeroed,
            _ => Rank::Data,
        }
    }
}

/// Places the parts, of which some may be pinned to an address. Gives their indices in the order of the file.
pub fn lay_out(parts: &mut [Part], pins: &[Option<u64>]) -> (Vec<usize>, Vec<Segment>) {
    let mut order: Vec<usize> = (0..parts.len()).collect();
    order.sort_by_key(|&index| Rank::of(&parts[index]));
    // Pinned parts go by address, and take along those that follow them.
    let (mut keys, mut last) = (vec![0; parts.len()], 0);
    for &index in &order {
        last = if Rank::of(&parts[index]) == Rank::Unloaded { u64::MAX } else { pins[index].unwrap_or(last) };
        keys[index] = last;
    }
    order.sort_by_key(|&index| keys[index]);

    let displaced = |parts: &[Part]| {
        parts.iter().zip(pins).filter(|(part, pin)| pin.is_some_and(|pin| pin != part.address)).count()
    };
    let mut segments = place(parts, pins, &order);
    let usual = displaced(parts);
    if usual != 0 {
        // What the linker made has no address to keep, so it can make way.
        let mut aside = order.clone();
        aside.sort_by_key(|&index| match Rank::of(&parts[index]) {
            Rank::Unloaded => 2,
            _ => u8::from(pins[index].is_none()),
        });
        segments = place(parts, pins, &aside);
        if displaced(parts) == 0 {
            return (aside, segments);
        }
        segments = place(parts, pins, &order);
    }
    (order, segments)
}

fn place(parts: &mut [Part], pins: &[Option<u64>], order: &[usize]) -> Vec<Segment> {
    // The headers take room before the first part, and how many there are is known after placing.
    let mut count = 0;
    loop {
        let segments = place_after(count, parts, pins, order);
        if segments.len() <= count {
            return segments;
        }
        count = segments.len();
    }
}

fn place_after(segment_count: usize, parts: &mut [Part], pins: &[Option<u64>], order: &[usize]) -> Vec<Segment> {
    let table = SEGMENT_SIZE * segment_count as u64;
    let (mut address, mut offset) = (HEADER_SIZE + table, HEADER_SIZE + table);
    let mut load =
        Segment { kind: PT_LOAD, rights: PF_R, stored: offset, size: offset, alignment: PAGE, ..Segment::default() };
    let headers = Segment {
        kind: PT_PHDR,
        offset: HEADER_SIZE,
        address: HEADER_SIZE,
        stored: table,
        size: table,
        alignment: 8,
        ..load
    };
    let (mut segments, mut marks, mut was_relro) = (vec![headers], Vec::new(), false);
    let mut relro: Option<Segment> = None;
    for (position, &index) in order.iter().enumerate() {
        let next_pin = || order[position + 1..].iter().find_map(|&later| pins[later]);
        let (part, pin) = (&mut parts[index], pins[index]);
        let rank = Rank::of(part);
        if rank == Rank::Unloaded {
            continue;
        }
        let rights =
            PF_R | if part.flags & SHF_WRITE != 0 { PF_W } else { 0 } | if rank == Rank::Code { PF_X } else { 0 };
        let is_apart = pin.is_some_and(|pin| pin > address + LARGEST_GAP);
        let follows_zeros = load.stored < load.size && part.kind != SHT_NOBITS;
        let starts_segment = rights != load.rights || was_relro != (rank == Rank::Relro) || is_apart || follows_zeros;
        // A segment starts on a new page, at the same place in it as in the file.
        let usual = if starts_segment { address.next_multiple_of(PAGE) + address % PAGE } else { address };
        part.address = pin.filter(|&pin| pin >= address).unwrap_or(usual.next_multiple_of(part.alignment));
        if starts_segment {
            segments.push(load);
            let alignment = part.alignment.max(PAGE);
            let offset = offset + part.address.wrapping_sub(offset) % alignment;
            load = Segment { kind: PT_LOAD, rights, offset, address: part.address, alignment, ..Segment::default() };
        }
        part.offset =
            if part.kind == SHT_NOBITS && !starts_segment { offset } else { load.offset + part.address - load.address };
        if *part.name == *RELRO_PADDING.as_bytes() {
            let end = part.address.next_multiple_of(PAGE).min(next_pin().unwrap_or(u64::MAX));
            (part.unstored, address) = (end.saturating_sub(part.address), part.address);
        } else {
            address = part.address + part.size();
        }
        offset = part.offset + part.data.len() as u64;
        (load.stored, load.size) = (offset - load.offset, part.address + part.size() - load.address);
        was_relro = rank == Rank::Relro;
        if was_relro && relro.is_none_or(|relro| relro.address == load.address) {
            relro = Some(Segment { kind: PT_GNU_RELRO, rights: PF_R, alignment: 1, ..load });
        }
        if let Some(kind) = [(SHT_DYNAMIC, PT_DYNAMIC), (SHT_NOTE, PT_NOTE)].iter().find(|kind| kind.0 == part.kind) {
            let Part { offset, address, alignment, .. } = *part;
            marks.push(Segment {
                kind: kind.1,
                rights,
                offset,
                address,
                stored: part.size(),
                size: part.size(),
                alignment,
            });
        }
    }
    let (dynamic, notes): (Vec<_>, Vec<_>) = marks.into_iter().partition(|mark| mark.kind == PT_DYNAMIC);
    let stack = Segment { kind: PT_GNU_STACK, rights: PF_R | PF_W, ..Segment::default() };
    segments.extend([load].into_iter().chain(dynamic).chain(relro).chain([stack]).chain(notes));
    segments
}
