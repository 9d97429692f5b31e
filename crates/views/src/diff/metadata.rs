//! The metadata of a code object, divided into what it says of each kernel and the rest.

use bytes::Bytes;
use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_object::code_object::{FunctionKind, Note};
use wavelens_object::descriptor::KernelCode;
use wavelens_object::metadata::{self, Kind, Reader, Value};
use wavelens_object::{CodeObject, Function};

const KERNELS: &str = "amdhsa.kernels";
/// It decides how a runtime reads each kernel's entry, and so counts as a part of each.
const VERSION: &str = "amdhsa.version";

/// A key of a kernel's metadata whose value changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetadataChange {
    /// Such as `.group_segment_fixed_size` or `.args[2].offset`.
    pub key: String,
    /// Its value in the old build; null if that lacks the key.
    pub old: serde_json::Value,
    /// Its value in the new build; null if that lacks the key.
    pub new: serde_json::Value,
}

/// What is said of one kernel, as it is stored.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct KernelMetadata {
    entry: Bytes,
    version: Bytes,
    /// In code object version 2, which states more there than a descriptor does.
    header: Option<KernelCode>,
}

/// By the kernel's name.
struct Entries(FxHashMap<Bytes, KernelMetadata>);

impl Entries {
    fn of(object: &CodeObject) -> Entries {
        let (mut entries, share) = (FxHashMap::default(), |part| object.bytes().slice_ref(part));
        for note in object.notes().filter(Note::is_metadata) {
            let version =
                parts(note).into_iter().find(|part| part.0 == VERSION.as_bytes()).map_or(&[][..], |part| part.1);
            for kernel in metadata::kernels(note.data).unwrap_or_default().kernels {
                let stored = KernelMetadata { entry: share(kernel.entry), version: share(version), header: None };
                entries.extend(kernel.symbol.strip_suffix(b".kd").map(|name| (share(name), stored)));
            }
        }
        Entries(entries)
    }
}

/// The keys of the outermost map, with their values as MessagePack.
fn parts(note: Note<'_>) -> Vec<(&[u8], &[u8])> {
    let mut parts = Vec::new();
    // Damaged metadata has been refused by now.
    _ = Reader::new(note.data).entries(|key, reader| {
        let start = reader.rest();
        reader.skip().map(|_| parts.push((key, &start[..start.len() - reader.rest().len()])))
    });
    parts
}

impl KernelMetadata {
    pub fn of(object: &CodeObject, function: &Function) -> KernelMetadata {
        let FunctionKind::Kernel { descriptor, .. } = &function.kind else { return KernelMetadata::default() };
        let stored = object.remembered(Entries::of).0.get(&function.name).cloned().unwrap_or_default();
        KernelMetadata { header: KernelCode::read(descriptor, function.target.processor), ..stored }
    }

    /// In the order of the new keys, and then of those that are gone.
    pub fn changes_to(&self, new: &KernelMetadata) -> Vec<MetadataChange> {
        if self == new {
            return Vec::new();
        }
        let (old, new) = (self.values(), new.values());
        let [before, after] = [&old, &new].map(|values| FxHashMap::from_iter(values.iter().map(|it| (&it.0, &it.1))));
        let keys = new.iter().chain(old.iter().filter(|(key, _)| !after.contains_key(key))).map(|(key, _)| key);
        let change = |key: &String| {
            let [old, new] = [&before, &after].map(|values| values.get(key).copied().cloned().unwrap_or_default());
            (old != new).then(|| MetadataChange { key: key.clone(), old, new })
        };
        keys.filter_map(change).collect()
    }

    fn values(&self) -> Vec<(String, serde_json::Value)> {
        let header = self.header.iter().flat_map(KernelCode::assignments);
        let mut values = Vec::from_iter(header.map(|(name, value)| (name, value.into())));
        for (path, bytes) in [("", &self.entry), (VERSION, &self.version)] {
            Value::read(bytes).iter().for_each(|value| flatten(path.into(), value, &mut values));
        }
        values
    }
}

fn flatten(path: String, value: &Value, out: &mut Vec<(String, serde_json::Value)>) {
    let scalar = match &value.kind {
        Kind::Array(items) => {
            return (0..).zip(items).for_each(|(at, item)| flatten(format!("{path}[{at}]"), item, out));
        }
        Kind::Map(entries) => {
            let name = |at, key: &Value| key.as_str().map_or(format!("{path}[{at}]"), |key| format!("{path}{key}"));
            return (0..).zip(entries).for_each(|(at, (key, value))| flatten(name(at, key), value, out));
        }
        Kind::Nil => serde_json::Value::Null,
        Kind::Bool(value) => (*value).into(),
        Kind::Unsigned(value) => (*value).into(),
        Kind::Negative(value) => (*value).into(),
        Kind::Float(value) => (*value).into(),
        Kind::String(text) => (&**text).into(),
        Kind::Encoded(bytes) => bytes.escape_ascii().to_string().into(),
    };
    out.push((path, scalar));
}

/// What the metadata says that is not about one of the kernels, as names and bytes.
pub(super) fn rest_of(object: &CodeObject) -> Vec<(Bytes, Bytes)> {
    let (mut rest, share) = (Vec::new(), |part| object.bytes().slice_ref(part));
    let kernels = FxHashSet::from_iter(object.kernels().map(|kernel| &kernel.name[..]));
    for note in object.notes().filter(Note::is_metadata) {
        // The target is compared with the code.
        let is_elsewhere = |key: &[u8]| [KERNELS, VERSION, "amdhsa.target"].iter().any(|known| known.as_bytes() == key);
        for (key, bytes) in parts(note).into_iter().filter(|(key, _)| !is_elsewhere(key)) {
            rest.push((share(key), without_hashes(bytes).unwrap_or_else(|| share(bytes))));
        }
        let entries = metadata::kernels(note.data).unwrap_or_default().kernels.into_iter();
        let strays = entries.filter(|it| it.symbol.strip_suffix(b".kd").is_none_or(|name| !kernels.contains(name)));
        rest.extend(strays.map(|stray| ([KERNELS.as_bytes(), b"/", stray.symbol].concat().into(), share(stray.entry))));
    }
    rest.extend(object.notes().filter(Note::is_yaml_metadata).map(|note| ("metadata".into(), share(note.data))));
    rest
}

/// PAL names a pipeline by hashes of its source, which differ where nothing else may.
fn without_hashes(bytes: &[u8]) -> Option<Bytes> {
    fn strip(value: &mut Value) {
        match &mut value.kind {
            Kind::Array(items) => items.iter_mut().for_each(strip),
            Kind::Map(entries) => entries.retain_mut(|(key, value)| {
                strip(value);
                !key.as_str().is_some_and(|key| key.contains("_hash"))
            }),
            _ => {}
        }
    }
    let (mut value, mut stripped) = (Value::read(bytes).ok()?, Vec::new());
    strip(&mut value);
    value.write(&mut stripped);
    Some(stripped.into())
}
