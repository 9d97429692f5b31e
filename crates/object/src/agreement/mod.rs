//! What a kernel's descriptor and its entry in the metadata both state: where they disagree, and how one follows an edit
//! to the other.
//!
//! It matters because runtimes differ in which they read. HIP and OpenCL launch a kernel with the sizes in its metadata,
//! and the HSA runtime tells its other users those in the descriptor.

mod edits;
mod facts;
#[cfg(test)]
mod tests;

use std::fmt;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use wavelens_base::names::printable;

pub use self::edits::{follow_registers, follow_registers_in_header, reconcile};
pub use self::facts::Fact;
use crate::CodeObject;
use crate::code_object::{Abi, Note, Symbol, SymbolKind};
use crate::descriptor::Descriptor;
use crate::metadata::Value;

/// Something that an entry of the metadata says and the code object does not bear out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Disagreement {
    /// The symbol that the entry names, such as `k.kd`.
    pub symbol: String,
    /// `None` if no kernel has that symbol.
    pub values: Option<Values>,
}

/// Two values for one fact. A truth value is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Values {
    /// What they are values of.
    pub fact: Fact,
    /// The descriptor's.
    pub descriptor: u64,
    /// The metadata's.
    pub metadata: u64,
}

impl Disagreement {
    /// The name of the kernel that the entry is about.
    pub fn kernel(&self) -> &str {
        self.symbol.strip_suffix(".kd").unwrap_or(&self.symbol)
    }

    /// Whether it can corrupt a result, or keep the code object from loading.
    pub fn is_harmful(&self) -> bool {
        self.values.is_none_or(|values| values.fact.is_harmful(values.descriptor, values.metadata))
    }
}

/// A sentence that stands alone.
impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Values { fact, descriptor, metadata }) = self.values else {
            let symbol = printable(self.symbol.as_bytes());
            return write!(f, "the metadata has an entry for `{symbol}`, which is no kernel; HIP refuses to load that");
        };
        let (kernel, what) = (printable(self.kernel().as_bytes()), fact.what());
        let (descriptor, metadata) = (fact.show(descriptor), fact.show(metadata));
        write!(f, "the {what} of `{kernel}` is {descriptor} in its descriptor, but {metadata} in its metadata")
    }
}

/// What one entry of the metadata states that a descriptor does too.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The symbol that it names.
    pub symbol: String,
    /// The [`Value::offset`] of that name.
    offset: usize,
    /// For each of [`Fact::ALL`], the value and its offset.
    stated: [Option<(u64, usize)>; Fact::ALL.len()],
}

impl Entry {
    /// The entries of HSA metadata, of any code object version.
    pub fn all_in(metadata: &Value) -> Vec<Entry> {
        let list = |key| metadata.get(key).map_or(&[][..], Value::items).iter();
        let current = list("amdhsa.kernels").map(|entry| Entry::new(entry.get(".symbol")?, entry, Fact::key));
        let old = list("Kernels").map(|entry| Entry::new(entry.get("Name")?, entry.get("CodeProps")?, Fact::old_key));
        current.chain(old).flatten().collect()
    }

    fn new(symbol: &Value, map: &Value, key: fn(Fact) -> &'static str) -> Option<Entry> {
        let stated = Fact::ALL.map(|fact| {
            let value = map.get(key(fact));
            Some((fact.in_metadata(value)?, value.unwrap_or(map).offset))
        });
        Some(Entry { symbol: symbol.as_str()?.into(), offset: symbol.offset, stated })
    }

    /// Where it disagrees with the descriptor of its symbol, each with the [`Value::offset`] of what it says.
    pub fn disagreements(&self, descriptor: Option<&Descriptor>) -> Vec<(Disagreement, usize)> {
        let found = |values, offset| (Disagreement { symbol: self.symbol.clone(), values }, offset);
        let Some(descriptor) = descriptor else { return vec![found(None, self.offset)] };
        let compare = |(fact, stated): (Fact, Option<(u64, usize)>)| {
            let (descriptor, (metadata, offset)) = (fact.in_descriptor(descriptor)?, stated?);
            (descriptor != metadata).then(|| found(Some(Values { fact, descriptor, metadata }), offset))
        };
        Fact::ALL.into_iter().zip(self.stated).filter_map(compare).collect()
    }
}

/// All the disagreements of a code object, in the order of its metadata. Metadata that cannot be read has none.
pub fn disagreements(object: &CodeObject) -> Vec<Disagreement> {
    let entries_in = |note: Note| {
        let yaml = || Value::from_yaml(str::from_utf8(note.data).ok()?.trim_end_matches('\0')).ok();
        let tree = if note.is_metadata() {
            Value::read_without(note.data, ".args").ok()
        } else {
            note.is_yaml_metadata().then(yaml)?
        };
        Some(Entry::all_in(&tree?))
    };
    if !matches!(object.abi(), Abi::Hsa(_)) {
        return Vec::new();
    }
    disagreements_of(object, &Vec::from_iter(object.notes().filter_map(entries_in).flatten()))
}

/// Those of some of its entries.
pub fn disagreements_of(object: &CodeObject, entries: &[Entry]) -> Vec<Disagreement> {
    struct Descriptors(FxHashMap<Bytes, Descriptor>);
    let named = |symbol: &Symbol| descriptor_at(object, symbol).map(|descriptor| (symbol.name.clone(), descriptor));
    // An object that was linked from many has as many notes.
    let descriptors = &object.remembered(|_| Descriptors(object.symbols().iter().filter_map(named).collect())).0;
    let found = entries.iter().flat_map(|entry| entry.disagreements(descriptors.get(entry.symbol.as_bytes())));
    found.map(|(disagreement, _)| disagreement).collect()
}

fn descriptor_at(object: &CodeObject, symbol: &Symbol) -> Option<Descriptor> {
    let section = &object.sections()[symbol.section?];
    let bytes = section.data.get(usize::try_from(symbol.address.checked_sub(section.address)?).ok()?..)?;
    Descriptor::of_symbol(&symbol.name, symbol.kind == SymbolKind::KernelWithHeader, bytes, object.target().processor)
}
