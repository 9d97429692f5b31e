//! Remembers the code of recent statements by their text. Most lines of compiled or unrolled source repeat an earlier one.
//!
//! A statement is remembered if it is an instruction or a call of a macro, appends code and does nothing else, and reads
//! only symbols that have never changed their value, as the names of registers mostly have not.

use hashbrown::HashTable;
use wavelens_isa::Target;

use super::hash::{hash, widened};
use super::macros::Work;

/// Past this many bytes of text and code, more is lost to the processor's cache than is gained, and all is forgotten.
const MOST_BYTES: usize = 3 << 20;

#[derive(Default)]
pub struct RecentStatements {
    context: Context,
    entries: HashTable<Entry>,
    /// The text of each entry, and then its code.
    bytes: Vec<u8>,
}

/// All that the meaning of such a statement depends on, beside its text.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Context {
    pub target: Option<Target>,
    pub fills_sources: bool,
    /// It rises whenever a variable changes for the first time, or the macros change.
    pub revision: usize,
}

/// The text of a statement.
pub struct Key<'t> {
    text: &'t [u8],
    hash: u32,
}

impl Key<'_> {
    #[inline(always)]
    pub fn new(text: &[u8]) -> Key<'_> {
        Key { text, hash: hash(text) }
    }
}

/// What does not fit these fields is too long to be worth remembering.
struct Entry {
    hash: u32,
    start: u32,
    text_length: u16,
    code_length: u16,
    calls: u16,
    expanded_bytes: u16,
}

impl RecentStatements {
    /// The code of a statement, and the work that its macros took.
    #[inline(always)]
    pub fn get(&mut self, key: &Key, context: Context) -> Option<(&[u8], Work)> {
        if context != self.context {
            self.context = context;
            self.clear();
        }
        let parts = |entry: &Entry| self.bytes[entry.start as usize..].split_at(entry.text_length.into());
        let entry =
            self.entries.find(widened(key.hash), |entry| entry.hash == key.hash && parts(entry).0 == key.text)?;
        let work = Work { calls: entry.calls.into(), expanded_bytes: entry.expanded_bytes.into() };
        Some((&parts(entry).1[..entry.code_length.into()], work))
    }

    /// Remembers a statement that was just looked for in vain.
    #[inline]
    pub fn keep(&mut self, key: &Key, code: &[u8], work: Work) -> Option<()> {
        if self.bytes.len() > MOST_BYTES {
            self.clear();
        }
        let entry = Entry {
            hash: key.hash,
            start: self.bytes.len() as u32,
            text_length: key.text.len().try_into().ok()?,
            code_length: code.len().try_into().ok()?,
            calls: work.calls.try_into().ok()?,
            expanded_bytes: work.expanded_bytes.try_into().ok()?,
        };
        self.entries.insert_unique(widened(key.hash), entry, |entry| widened(entry.hash));
        self.bytes.extend_from_slice(key.text);
        self.bytes.extend_from_slice(code);
        Some(())
    }

    #[cold]
    fn clear(&mut self) {
        // A table keeps its size only while it fills it, so that emptying it costs no more than filling it did.
        if self.entries.len() < self.entries.capacity() / 8 {
            self.entries = HashTable::new();
        }
        self.entries.clear();
        self.bytes.clear();
    }
}
