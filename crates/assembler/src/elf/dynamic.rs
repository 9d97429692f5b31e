//! The tables through which a loader finds symbols: `.hash`, `.gnu.hash` and `.dynamic`.

use object::elf;

use super::file::{Part, RELOCATION_SIZE, SYMBOL_SIZE};

/// The bit of a hash that picks a name's second bit in the Bloom filter.
const BLOOM_SHIFT: u32 = 26;

fn bytes(words: impl IntoIterator<Item = u32>) -> impl Iterator<Item = u8> {
    words.into_iter().flat_map(u32::to_le_bytes)
}

/// Which bucket of `.gnu.hash` a name is in, among `count` defined names. `.dynsym` is sorted by this.
pub fn gnu_bucket(name: &[u8], count: usize) -> usize {
    elf::gnu_hash(name) as usize % (count / 4).max(1)
}

/// For the defined `names`, which start at index `first` of `.dynsym`.
pub fn gnu_hash(names: &[&[u8]], first: usize) -> Vec<u8> {
    let mut filter = vec![0u64; (names.len() * 12 / 64 + 1).next_power_of_two()];
    let (mut buckets, mut chains) = (vec![0; (names.len() / 4).max(1)], Vec::<u32>::new());
    for (index, name) in names.iter().enumerate() {
        let hash = elf::gnu_hash(name);
        let (word, bucket) = (hash as usize / 64 % filter.len(), hash as usize % buckets.len());
        filter[word] |= 1 << (hash % 64) | 1 << ((hash >> BLOOM_SHIFT) % 64);
        // The low bit marks the last name of a bucket.
        match chains.last_mut() {
            Some(previous) if buckets[bucket] != 0 => *previous &= !1,
            _ => buckets[bucket] = (first + index) as u32,
        }
        chains.push(hash | 1);
    }
    let head = [buckets.len() as u32, first as u32, filter.len() as u32, BLOOM_SHIFT];
    bytes(head)
        .chain(filter.into_iter().flat_map(u64::to_le_bytes))
        .chain(bytes(buckets))
        .chain(bytes(chains))
        .collect()
}

/// For all `names` of `.dynsym`, which start at its index 1.
pub fn hash(names: &[&[u8]]) -> Vec<u8> {
    let count = names.len() + 1;
    let (mut buckets, mut chains) = (vec![0; count], vec![0]);
    for (index, name) in (1..).zip(names) {
        chains.push(std::mem::replace(&mut buckets[elf::hash(name) as usize % count], index));
    }
    bytes([count as u32; 2]).chain(bytes(buckets)).chain(bytes(chains)).collect()
}

/// The dynamic table, for a file with these parts and this many relocations that need no symbol.
pub fn table(parts: &[Part], relative_count: usize, changes_read_only: bool) -> Vec<u8> {
    let find = |kind| parts.iter().find(|part| part.kind == kind && part.flags & elf::SHF_ALLOC != 0);
    let mut entries = Vec::new();
    for (kind, address_tag, size_tag, entry) in [
        (elf::SHT_RELA, elf::DT_RELA, Some(elf::DT_RELASZ), Some((elf::DT_RELAENT, RELOCATION_SIZE))),
        (elf::SHT_DYNSYM, elf::DT_SYMTAB, None, Some((elf::DT_SYMENT, SYMBOL_SIZE))),
        (elf::SHT_STRTAB, elf::DT_STRTAB, Some(elf::DT_STRSZ), None),
        (elf::SHT_GNU_HASH, elf::DT_GNU_HASH, None, None),
        (elf::SHT_HASH, elf::DT_HASH, None, None),
        (elf::SHT_INIT_ARRAY, elf::DT_INIT_ARRAY, Some(elf::DT_INIT_ARRAYSZ), None),
        (elf::SHT_FINI_ARRAY, elf::DT_FINI_ARRAY, Some(elf::DT_FINI_ARRAYSZ), None),
    ] {
        let Some(part) = find(kind) else { continue };
        entries.push((address_tag, part.address));
        entries.extend(size_tag.map(|tag| (tag, part.size())).into_iter().chain(entry));
        if kind == elf::SHT_RELA && relative_count != 0 {
            entries.push((elf::DT_RELACOUNT, relative_count as u64));
        }
    }
    entries.extend(changes_read_only.then_some((elf::DT_TEXTREL, 0)));
    entries.push((elf::DT_NULL, 0));
    entries.into_iter().flat_map(|(tag, value)| [tag.into(), value]).flat_map(u64::to_le_bytes).collect()
}
