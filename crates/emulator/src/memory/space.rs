//! The address space of a launch: what lies where.
//!
//! Each thing has a wide slot of its own and starts well inside it, so an address says which thing it has strayed from.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crossbeam_utils::sync::ShardedLock;
use wavelens_base::wording::counted;
use wavelens_isa::{Instruction, Target};

use crate::wave::{PRIVATE_APERTURE, SHARED_APERTURE};

const SLOT_BITS: u32 = 37;
const START_IN_SLOT: u64 = 1 << 35;
const FIRST_BUFFER: usize = 5;

/// How far past the end of a buffer an access may reach without ending the run.
pub(crate) const SPARE_BYTES: u64 = 4096;

/// Each missing thing has so many bits of addresses, and lies in their middle.
const MISSING_BITS: u32 = 24;

/// What an address belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    /// Nothing: it is null, or wild.
    Nothing,
    /// The code object's code and variables.
    Image,
    /// The kernel's arguments, the dispatch packet and the queue.
    Arguments,
    /// The symbols that the code object does not define, and the services of a host that are not there.
    Missing,
    /// What the descriptor for scratch points at. Accesses through it are turned into [`Owner::Scratch`].
    ScratchBacking,
    /// The launch's buffer with this index.
    Buffer(usize),
    /// The workgroup's LDS.
    Lds,
    /// The lane's own scratch.
    Scratch,
}

impl Owner {
    /// The owner of a flat address, also of one that lies before or past it.
    #[inline]
    pub fn of(address: u64) -> Owner {
        match ((address >> 32) as u32, (address >> SLOT_BITS) as usize) {
            (SHARED_APERTURE, _) => Owner::Lds,
            (PRIVATE_APERTURE, _) => Owner::Scratch,
            (_, 1) => Owner::Image,
            (_, 2) => Owner::Arguments,
            (_, 3) => Owner::Missing,
            (_, 4) => Owner::ScratchBacking,
            (_, slot @ FIRST_BUFFER..1024) => Owner::Buffer(slot - FIRST_BUFFER),
            _ => Owner::Nothing,
        }
    }

    /// The address of its first byte.
    #[inline]
    pub const fn start(self) -> u64 {
        let slot = match self {
            Owner::Nothing => return 0,
            Owner::Lds => return (SHARED_APERTURE as u64) << 32,
            Owner::Scratch => return (PRIVATE_APERTURE as u64) << 32,
            Owner::Image => 1,
            Owner::Arguments => 2,
            Owner::Missing => 3,
            Owner::ScratchBacking => 4,
            Owner::Buffer(index) => FIRST_BUFFER + index,
        };
        (slot as u64) << SLOT_BITS | START_IN_SLOT
    }
}

/// The names of things that have an address, but no memory.
#[derive(Debug, Default)]
pub(crate) struct Missing(Vec<String>);

impl Missing {
    /// How many have room in their slot. The last stands for all further ones.
    const MOST: usize = (((1 << SLOT_BITS) - START_IN_SLOT) >> MISSING_BITS) as usize;

    pub fn add(&mut self, name: String) -> u64 {
        let index = self.0.iter().position(|known| *known == name).unwrap_or(self.0.len()).min(Missing::MOST - 1);
        if index == self.0.len() {
            let is_last = index == Missing::MOST - 1;
            self.0.push(if is_last {
                "one of the many symbols that the code object does not define".into()
            } else {
                name
            });
        }
        Owner::Missing.start() + ((2 * index as u64 + 1) << (MISSING_BITS - 1))
    }

    pub fn name_at(&self, address: u64) -> Option<&str> {
        let index = usize::try_from(address.checked_sub(Owner::Missing.start())? >> MISSING_BITS).ok()?;
        self.0.get(index).map(String::as_str)
    }
}

/// Memory that all waves share.
pub(crate) struct Region<'a> {
    /// As a message calls it.
    pub name: &'a str,
    /// Its bytes, the spare ones, and a word more.
    pub cells: &'a [AtomicU32],
    pub size: u64,
    /// How many of its first bytes may only be read.
    pub constant: u64,
    pub is_written: AtomicBool,
}

impl Region<'_> {
    #[inline(always)]
    pub fn note_write(&self) {
        // Every thread would fight for this line of the cache, if each always wrote.
        if !self.is_written.load(Relaxed) {
            self.is_written.store(true, Relaxed);
        }
    }
}

pub(crate) struct Space<'a> {
    pub image: Region<'a>,
    pub arguments: Region<'a>,
    pub buffers: Vec<Region<'a>>,
    pub missing: &'a Missing,
    /// The addresses that hold instructions.
    pub code: &'a [Range<u64>],
    /// Memory is words, but an aligned 64-bit access must be seen whole. Wide stores share this lock, and the rare
    /// accesses that may race with them take it alone.
    pub wide_accesses: ShardedLock<()>,
}

impl<'a> Space<'a> {
    pub fn region(&self, owner: Owner) -> Option<&Region<'a>> {
        match owner {
            Owner::Image => Some(&self.image),
            Owner::Arguments => Some(&self.arguments),
            Owner::Buffer(index) => self.buffers.get(index),
            _ => None,
        }
    }

    /// `None` if there is no code at the address.
    pub fn instruction_at(&self, target: Target, address: u64) -> Option<Instruction> {
        let code = self.code.iter().find(|code| code.contains(&address) && address.is_multiple_of(4))?;
        let [first, end] = [address, code.end.min(address + Instruction::MOST_BYTES as u64)]
            .map(|at| (at - Owner::Image.start()) as usize / 4);
        let bytes: Vec<u8> =
            self.image.cells[first..end].iter().flat_map(|it| it.load(Relaxed).to_le_bytes()).collect();
        target.decode(&bytes)
    }

    /// An address outside LDS and scratch, in words.
    pub fn describe(&self, address: u64) -> String {
        let owner = Owner::of(address);
        match (self.region(owner), self.missing.name_at(address)) {
            (Some(region), _) => offset_in(address.wrapping_sub(owner.start()) as i64, region.name, region.size),
            (None, Some(name)) => name.to_owned(),
            _ if address < 1 << 32 => format!("offset {address} from a null pointer"),
            _ => format!("the address {address:#x}, which is near no buffer"),
        }
    }
}

pub(crate) fn offset_in(offset: i64, name: &str, size: u64) -> String {
    format!("offset {offset} of {name}, which has {}", counted(size, "byte"))
}
