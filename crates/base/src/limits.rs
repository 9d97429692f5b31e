//! The limits of size and nesting. Each lies above anything real, and input past one is refused at once.

use crate::{Error, ErrorKind, Result};

/// The most that wavelens takes of one thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    /// What is counted, in the plural.
    pub what: &'static str,
    /// The largest count that is taken.
    pub most: u64,
}

impl Limit {
    /// Refuses a count past the limit.
    pub fn check(self, count: u64) -> Result<()> {
        if count <= self.most { Ok(()) } else { Err(self.refusal()) }
    }

    /// The error that names this limit.
    pub fn refusal(self) -> Error {
        Error::new(ErrorKind::Limit, format_args!("over the limit of {} {}", self.most, self.what))
    }
}

/// Refuses a job if the system would not give it this much more memory, as under `ulimit -v`. An allocation that
/// fails later could only end the program. The memory is not touched, and is given back.
#[doc(hidden)]
pub fn afford(bytes: u64) -> Result<()> {
    const SMALL: u64 = 16 << 20;
    let mut room = Vec::<u8>::new();
    if bytes > SMALL && room.try_reserve_exact(bytes.try_into().unwrap_or(usize::MAX)).is_err() {
        let cause = format_args!("over the limit of the system's memory: this may need {} MiB more", bytes >> 20);
        return Err(Error::new(ErrorKind::Limit, cause));
    }
    std::hint::black_box(room);
    Ok(())
}

/// Refuses code that is too long to be analysed as one function.
#[doc(hidden)]
pub fn analysable(bytes: u64) -> Result<()> {
    /// As when every word has a finding. Real code takes far less.
    const MEMORY_PER_BYTE: u64 = 200;
    ANALYSED_BYTES.check(bytes)?;
    if bytes > 1 << 20 { afford(bytes * MEMORY_PER_BYTE) } else { Ok(()) }
}

/// A size that a few bytes can ask for. Fuzzers get less of it, so that only a fault makes one of their runs slow.
const fn cheaply_asked(bytes: u64) -> u64 {
    if cfg!(fuzzing) { bytes >> 10 } else { bytes }
}

/// Input that cannot be mapped is held in memory.
pub const PIPED_BYTES: Limit = Limit { what: "bytes read from a pipe or device", most: 4 << 30 };

/// What one compressed stream may unpack to.
pub const UNPACKED_BYTES: Limit =
    Limit { what: "bytes unpacked from one compressed stream", most: cheaply_asked(16 << 30) };

/// What one code object or section of a compressed stream may take, since it is held in memory.
pub const UNPACKED_OBJECT_BYTES: Limit =
    Limit { what: "bytes in one compressed code object or section of DWARF", most: cheaply_asked(1 << 30) };

/// Its entries may share their packed bytes.
pub const PACKAGE_BYTES: Limit =
    Limit { what: "bytes unpacked from one .kpack or .kdb file", most: cheaply_asked(64 << 30) };

/// An entry takes about a hundred bytes.
pub const KPACK_TABLE_BYTES: Limit = Limit { what: "bytes in the table of a .kpack file", most: 16 << 20 };

/// What one member of a zip file may take, since it is held in memory.
pub const ZIPPED_BYTES: Limit = Limit { what: "bytes in one member of a zip or tar file", most: 8 << 30 };

/// The best that deflate can do. Only members that overlap, or a zip file that is packed again, can unpack to more.
pub const ZIP_RATIO: Limit = Limit { what: "bytes unpacked for each byte of a zip file", most: 1032 };

/// A build's artefact holds wheels.
pub const ZIP_DEPTH: Limit = Limit { what: "zip and tar files inside each other", most: 2 };

/// An archive of objects with sections of bundles is three deep.
pub const CONTAINER_DEPTH: Limit = Limit { what: "containers inside each other", most: 16 };

/// A bundle has one entry for each target.
pub const BUNDLE_ENTRIES: Limit = Limit { what: "entries in one offload bundle", most: 4096 };

/// Such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`.
pub const ENTRY_NAME_BYTES: Limit = Limit { what: "bytes in the name of a bundle's entry", most: 4096 };

/// A short mangled name can stand for a huge one. Past this, it stays mangled.
pub const DEMANGLED_BYTES: Limit = Limit { what: "bytes in a demangled name", most: 1 << 16 };

/// A browser scrolls through about a million rows. A larger function is in a page's table, but has no listing.
pub const PAGE_FUNCTION_BYTES: Limit = Limit { what: "bytes of one function on a page", most: 4 << 20 };

/// A function's graph and findings are held in memory.
pub const ANALYSED_BYTES: Limit =
    Limit { what: "bytes of one function that is checked, annotated, compared or drawn", most: 32 << 20 };

/// Each takes kilobytes, to follow the lanes that it turns on and off.
pub const LANE_CHANGES: Limit = Limit { what: "blocks and writes to exec in one function", most: 1 << 17 };

/// A pipeline is loaded once or a few times, under one name or a few.
pub const PIPELINE_RECORDS: Limit = Limit { what: "load addresses or names of one pipeline", most: 1024 };

/// A game has some tens of thousands of pipelines.
pub const CAPTURE_RECORDS: Limit = Limit { what: "records of pipelines and their loads in one capture", most: 1 << 21 };

/// What `(then repeated N times)` may add to the listings of one file.
pub const REPEATED_BYTES: Limit =
    Limit { what: "bytes of repeated instructions in pasted listings", most: cheaply_asked(16 << 20) };

/// Parentheses and operators in source, and symbols that are defined by other symbols.
pub const EXPRESSION_DEPTH: Limit = Limit { what: "levels in one expression", most: 400 };

/// Macros, repetitions and included files that are open at once.
pub const EXPANSION_DEPTH: Limit = Limit { what: "macros, repetitions and includes inside each other", most: 128 };

/// The text that macros, repetitions and includes add to one source.
pub const EXPANDED_BYTES: Limit =
    Limit { what: "bytes of text from macros, repetitions and includes", most: cheaply_asked(1 << 29) };

/// Arrays and maps inside each other. A compiler's metadata has five levels.
pub const METADATA_DEPTH: Limit = Limit { what: "levels in metadata", most: 64 };

/// What one source may assemble to.
pub const ASSEMBLED_BYTES: Limit = Limit { what: "bytes of assembled code and data", most: cheaply_asked(1 << 30) };

/// With their relocations, they need more than the 16 bits that ELF has for a section's number.
pub const SECTIONS: Limit = Limit { what: "sections in one object", most: 65000 };

/// A source is read again while a size depends on a label further on.
pub const ASSEMBLER_PASSES: Limit = Limit { what: "passes to settle sizes that depend on later labels", most: 16 };

/// The assembler stops at this many messages.
pub const DIAGNOSTICS: Limit = Limit { what: "errors and warnings", most: 1 << 20 };

/// Repairs take a few rounds, and one more for each different wait that the calls of one macro ask for.
pub const REPAIR_ROUNDS: Limit = Limit { what: "rounds of repairs", most: 256 };

/// A compressed bundle is patched in memory.
pub const PATCHED_BUNDLE_BYTES: Limit = Limit { what: "bytes in a compressed bundle that is patched", most: 4 << 30 };

/// The words that one question to `explain` may hold.
pub const EXPLAINED_WORDS: Limit = Limit { what: "words to explain at once", most: 64 };

/// A kernel's buffers lie far enough apart for a stray address to tell which one it came from.
pub const BUFFER_BYTES: Limit = Limit { what: "bytes in one buffer of a launch", most: cheaply_asked(64 << 30) };

/// Twice as many as a runtime's 4 KiB of arguments can point at.
pub const BUFFERS: Limit = Limit { what: "buffers in one launch", most: 1000 };

/// Runtimes take 4 KiB.
pub const ARGUMENT_BYTES: Limit = Limit { what: "bytes of a kernel's arguments", most: 1 << 20 };

/// With its variables.
pub const LOADED_BYTES: Limit = Limit { what: "bytes of a code object that is run", most: cheaply_asked(16 << 30) };

/// With the stack. The hardware has up to 2 MiB.
pub const SCRATCH_BYTES: Limit = Limit { what: "bytes of scratch for one lane", most: 4 << 20 };

/// At a million a second, they would take days.
pub const WORKGROUPS: Limit = Limit { what: "workgroups in one run", most: 1 << 40 };

/// A GPU would take seconds. A launch may allow more, or fewer.
pub const WAVE_STEPS: Limit = Limit { what: "instructions that one wave runs", most: 1 << 32 };

/// More than any GPU holds. Only workgroups that wait for others are kept.
pub const RESIDENT_WORKGROUPS: Limit = Limit { what: "workgroups that have begun and not ended", most: 16384 };

/// No more of them begin past this.
pub const RESIDENT_BYTES: Limit =
    Limit { what: "bytes of registers and LDS in workgroups that have begun", most: cheaply_asked(1 << 30) };
