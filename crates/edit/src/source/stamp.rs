//! How source says which code object it came from, and which parts of it.

use std::fmt;
use std::ops::Range;

use bytes::Bytes;
use memchr::memmem;
use wavelens_assembler::Cursor;
use wavelens_object::container::{Origin, Part};

use super::Spot;

/// Tells one code object's bytes from another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    pub size: usize,
    hash: u64,
}

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Fingerprint {
        Fingerprint { size: bytes.len(), hash: xxhash_rust::xxh3::xxh3_64(bytes) }
    }

    fn parse(text: &[u8]) -> Option<Fingerprint> {
        let (size, hash) = str::from_utf8(text).ok()?.split_once('-')?;
        Some(Fingerprint { size: size.parse().ok()?, hash: u64::from_str_radix(hash, 16).ok()? })
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:016x}", self.size, self.hash)
    }
}

/// Tells apart equal code objects in one file.
pub fn place_in_file(origin: &Origin) -> String {
    // A zip file is not patched, but the file that is unpacked from it is.
    let steps = origin.steps.iter().filter(|step| !matches!(step.part, Part::Zipped(_)));
    steps.map(|step| step.part.to_string()).collect::<Vec<_>>().join(", ")
}

/// The source of one code object.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// Its bytes in the text.
    pub range: Range<usize>,
    /// The line of `.wavelens_source`.
    pub version: Range<usize>,
    /// The version of the format that this line names.
    pub format: u32,
    /// The object, and its [`place_in_file`].
    pub origin: Option<(Fingerprint, String)>,
    /// In partial source: where each part starts in the text, and the start and end of what it replaces.
    pub parts: Vec<(usize, Option<(Spot, u64)>)>,
}

/// Cuts a text into units; at least one.
pub fn units(text: &Bytes) -> Vec<Unit> {
    let (mut units, mut unit) = (Vec::new(), Unit::default());
    for at in memmem::find_iter(text, b".wavelens_") {
        let start = text[..at].iter().rposition(|byte| !b" \t".contains(byte)).map_or(0, |last| last + 1);
        if !matches!(text[..start], [] | [.., b'\n'] | [0xef, 0xbb, 0xbf]) {
            continue;
        }
        let line = text[at..].split(|&byte| byte == b'\n').next().unwrap_or_default();
        let cursor = &mut Cursor::new(line, 0);
        match cursor.word() {
            b".wavelens_source" => {
                if !unit.version.is_empty() {
                    unit.range.end = start;
                    units.push(std::mem::replace(&mut unit, Unit { range: start..start, ..Unit::default() }));
                }
                unit.version = start..at + line.len();
                unit.format = str::from_utf8(cursor.word()).ok().and_then(|word| word.parse().ok()).unwrap_or(0);
            }
            b".wavelens_origin" => unit.origin = origin(cursor),
            b".wavelens_replace" => unit.parts.push((start, replaced(cursor))),
            _ => {}
        }
    }
    unit.range.end = text.len();
    units.push(unit);
    units
}

fn origin(cursor: &mut Cursor) -> Option<(Fingerprint, String)> {
    let fingerprint = Fingerprint::parse(&cursor.string().ok()?)?;
    let place = if cursor.eat(",") { cursor.string().ok()? } else { Default::default() };
    Some((fingerprint, String::from_utf8_lossy(&place).into()))
}

fn replaced(cursor: &mut Cursor) -> Option<(Spot, u64)> {
    let mut number = || {
        let word = str::from_utf8(cursor.word()).ok()?.to_ascii_lowercase();
        cursor.eat(",");
        word.strip_prefix("0x").map_or(word.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
    };
    Some(((number()? as usize, number()?), number()?))
}
