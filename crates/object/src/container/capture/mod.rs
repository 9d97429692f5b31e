//! Radeon GPU Profiler captures (`.rgp`): code objects, the addresses that they were loaded at, and traces.

mod chunks;
mod rdf;

use std::io::Read;
use std::ops::Range;

use bytes::Bytes;
use md5::{Digest, Md5};
use rustc_hash::FxHashMap;
use wavelens_base::{Error, Result, limits};
use wavelens_isa::{Processor, Target};

use super::{Contents, Part, Piece, number};
use crate::code_object::Abi;
use crate::metadata::Value;
use crate::{CodeObject, Options};

/// What a capture says of one of its code objects.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pipeline {
    /// Its place among the capture's code objects, from 0.
    pub index: usize,
    /// The name that the application gave it; often empty.
    pub name: String,
    /// The hashes by which the application knows the pipelines that hold it.
    pub api_hashes: Vec<u64>,
    /// What was added to its addresses on the GPU, for each time that it was loaded.
    pub load_addresses: Vec<u64>,
    /// Whether the file holds it compressed.
    pub is_compressed: bool,
}

/// Where some bytes lie in a capture.
#[derive(Clone, Debug)]
pub struct Stored {
    pub range: Range<u64>,
    pub is_compressed: bool,
}

#[derive(Clone, Debug)]
pub struct StoredTrace {
    pub bytes: Stored,
    pub engine: u32,
    /// The CU or WGP whose instructions were traced.
    pub unit: u32,
}

/// A capture's table of contents, whichever container it came from.
#[derive(Debug, Default)]
pub struct Capture {
    /// Its instruction traces, still packed.
    pub traces: Vec<StoredTrace>,
    /// Each code object, with its hash if the container gives that.
    objects: Vec<(Stored, Option<u128>)>,
    /// Load addresses by a code object's hash.
    loads: FxHashMap<u128, Vec<u64>>,
    /// API hashes and names by a pipeline's hash.
    pipelines: FxHashMap<u128, Vec<(u64, String)>>,
    /// Pipelines' hashes by a code object's, where a pipeline has several objects.
    owners: FxHashMap<u128, Vec<u128>>,
    chip: Option<Processor>,
    /// What was damaged. The rest is still good.
    faults: Vec<Error>,
}

/// Whether `bytes` start like a capture.
pub fn is_capture(bytes: &[u8]) -> bool {
    bytes.starts_with(chunks::MAGIC) || rdf::MAGICS.iter().any(|magic| bytes.starts_with(magic))
}

impl Capture {
    /// Reads as much of the table as is sound.
    pub fn read(bytes: &Bytes) -> Capture {
        let mut capture = Capture::default();
        let read = if bytes.starts_with(chunks::MAGIC) { chunks::read } else { rdf::read };
        let outcome = read(bytes, &mut capture);
        capture.faults.extend(outcome.err());
        for addresses in capture.loads.values_mut() {
            addresses.sort_unstable();
            addresses.dedup();
        }
        capture
    }

    /// Takes in a loader event. An unload is of no use, since its time cannot be found in a trace.
    fn add_event(&mut self, kind: u64, address: u64, hash: u128) {
        if kind == 0 {
            self.loads.entry(hash).or_default().push(address << 16 >> 16);
        }
    }

    /// Takes in a pipeline's record: its API hash, its own hash, and its name.
    fn add_pipeline(&mut self, record: Record) -> Option<()> {
        self.pipelines.entry(record.hash(8)?).or_default().push((record.u64(0)?, record.text(24, 64)?));
        Some(())
    }

    fn piece(&self, file: &Piece, index: usize) -> Result<Piece> {
        let (stored, hash) = &self.objects[index];
        let mut pipeline = Pipeline { index, is_compressed: stored.is_compressed, ..Pipeline::default() };
        let mut piece = file.part(Part::Pipeline(Box::new(pipeline.clone())), stored.range.clone());
        if stored.is_compressed {
            let limit = limits::UNPACKED_OBJECT_BYTES;
            piece.bytes = unpack(&piece.bytes, limit.most + 1).map_err(|error| piece.origin.blame(error))?;
            limit.check(piece.bytes.len() as u64).map_err(|error| piece.origin.blame(error))?;
        }
        let object =
            CodeObject::parse(piece.origin.clone(), piece.bytes.clone(), Options::default(), &mut Vec::new()).ok();
        let hash = (hash.or_else(|| pipeline_hash(object.as_ref()?)))
            .or_else(|| tinygrad_hashes(&piece.bytes).find(|hash| self.loads.contains_key(hash)));
        if let Some(hash) = hash {
            pipeline.load_addresses = self.loads.get(&hash).cloned().unwrap_or_default();
            let owners = self.owners.get(&hash).into_iter().flatten().chain([&hash]);
            for (api_hash, name) in owners.filter_map(|owner| self.pipelines.get(owner)).flatten() {
                limits::PIPELINE_RECORDS.check(pipeline.api_hashes.len() as u64 + 1)?;
                pipeline.api_hashes.push(*api_hash);
                if pipeline.name.is_empty() {
                    pipeline.name.clone_from(name);
                }
            }
            limits::PIPELINE_RECORDS.check(pipeline.load_addresses.len() as u64)?;
        }
        // Mesa's ELF header names only a generation. Other writers' headers are exact, and their chip's name may be false.
        let exact_target = self.chip.filter(|_| object.is_some_and(|object| object.abi() == Abi::Pal)).map(Target::new);
        Ok(Piece {
            origin: file.origin.then(Part::Pipeline(Box::new(pipeline)), stored.range.clone()),
            exact_target,
            ..piece
        })
    }
}

/// The code objects of a capture.
pub(super) fn code_objects(file: &Piece) -> Contents {
    let (file, mut capture) = (file.clone(), Capture::read(&file.bytes));
    let faults: Vec<_> = capture.faults.drain(..).map(|fault| Err(file.origin.blame(fault))).collect();
    let pieces = (0..capture.objects.len())
        .map(move |index| capture.piece(&file, index).map_err(|error| file.origin.blame(error)));
    Box::new(faults.into_iter().chain(pieces))
}

/// The first `most` bytes of a compressed chunk.
fn unpack(packed: &[u8], most: u64) -> Result<Bytes> {
    let mut bytes = Vec::new();
    let read = zstd::Decoder::with_buffer(packed)?.take(most).read_to_end(&mut bytes);
    read.map_err(|cause| Error::damaged(format_args!("a compressed chunk is damaged: {cause}")))?;
    Ok(bytes.into())
}

/// The hash that a driver's code object gives itself.
fn pipeline_hash(object: &CodeObject) -> Option<u128> {
    let note = object.notes().find(|note| note.is_metadata())?;
    let root = Value::read(note.data).ok()?;
    let [low, high] = root.get("amdpal.pipelines")?.items().first()?.get(".internal_pipeline_hash")?.items() else {
        return None;
    };
    Some(u128::from(high.as_u64()?) << 64 | u128::from(low.as_u64()?))
}

/// tinygrad's hash is the first half of the ELF file's MD5, twice. The file may since have been padded to whole words.
fn tinygrad_hashes(padded: &[u8]) -> impl Iterator<Item = u128> {
    (0..4.min(padded.len())).map(|padding| {
        let half = u128::from_le_bytes(Md5::digest(&padded[..padded.len() - padding]).into()) & u128::from(u64::MAX);
        half << 64 | half
    })
}

/// Bytes with little-endian fields, none of which need be aligned.
#[derive(Clone, Copy)]
struct Record<'a>(&'a [u8]);

impl<'a> Record<'a> {
    fn u32(self, at: u64) -> Option<u64> {
        number(self.0, at, 4)
    }

    fn u64(self, at: u64) -> Option<u64> {
        number(self.0, at, 8)
    }

    fn hash(self, at: u64) -> Option<u128> {
        Some(u128::from(self.u64(at + 8)?) << 64 | u128::from(self.u64(at)?))
    }

    fn text(self, at: u64, size: u64) -> Option<String> {
        let text = self.part(at, size)?.0.split(|&byte| byte == 0).next()?;
        Some(String::from_utf8_lossy(text).into_owned())
    }

    fn part(self, at: u64, size: u64) -> Option<Record<'a>> {
        self.0.get(usize::try_from(at).ok()?..)?.get(..usize::try_from(size).ok()?).map(Record)
    }

    /// What there is of the bytes from `at`.
    fn rest(self, at: u64) -> Record<'a> {
        Record(self.0.get(usize::try_from(at).unwrap_or(usize::MAX)..).unwrap_or_default())
    }

    /// Reads `count` records of `size` bytes; `None` if they are not all there.
    fn each(self, count: u64, size: u64, mut read: impl FnMut(Record) -> Option<()>) -> Option<()> {
        (0..count).try_for_each(|index| read(self.part(index * size, size)?))
    }
}
