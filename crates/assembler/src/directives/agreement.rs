//! Holds the metadata against the kernel descriptors.

use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_isa::Severity;
use wavelens_object::agreement::{Disagreement, Entry, Fact, Values};
use wavelens_object::code_object::STT_AMDGPU_HSA_KERNEL;
use wavelens_object::descriptor::Descriptor;

use super::Statement;
use crate::cursor::shown;
use crate::object::{Home, Object, Symbol};
use crate::pass::Pass;
use crate::{Explain, Outcome, Span, error};

/// Only this many are reported, since each takes a search through its YAML.
const REPORTED: usize = 100;

#[derive(Default)]
pub struct Agreement {
    blocks: Vec<(Yaml, Vec<Entry>)>,
    /// Those that `.wavelens_disagreement` states.
    known: FxHashSet<Disagreement>,
}

/// The text of a block of metadata.
pub struct Yaml {
    pub text: String,
    /// Its position in the source.
    start: usize,
}

impl Yaml {
    pub fn new(start: usize, text: &[u8]) -> Yaml {
        Yaml { text: String::from_utf8_lossy(text).into(), start }
    }

    /// The place of the character with this number.
    pub fn span(&self, offset: usize) -> Span {
        let bytes =
            if self.text.is_ascii() { offset } else { self.text.chars().take(offset).map(char::len_utf8).sum() };
        self.start + bytes..self.start + bytes + 1
    }
}

impl Agreement {
    pub fn add(&mut self, yaml: Yaml, entries: Vec<Entry>) {
        self.blocks.push((yaml, entries));
    }
}

impl Pass<'_> {
    /// `.wavelens_disagreement "SYMBOL"[, "KEY", IN_DESCRIPTOR, IN_METADATA]`
    pub(super) fn known_disagreement(&mut self, s: Statement) -> Outcome {
        let symbol = String::from_utf8_lossy(&s.cursor.string()?).into();
        let mut values = None;
        if s.cursor.eat(",") {
            let key = s.cursor.string()?;
            let fact = Fact::ALL.into_iter().find(|fact| fact.key().as_bytes() == &*key).ok_or_else(|| {
                error("metadata", s.span, format!("no descriptor states `{}`", shown(&key)))
                    .suggest(&key, Fact::ALL.map(Fact::key))
            })?;
            let mut number =
                || s.cursor.expect(",").and_then(|()| self.constant::<i64>(s.cursor)).map(i64::cast_unsigned);
            values = Some(Values { fact, descriptor: number()?, metadata: number()? });
        }
        self.agreement.known.insert(Disagreement { symbol, values });
        Ok(())
    }

    pub fn check_agreement(&mut self, object: &Object) {
        let Agreement { blocks, known } = std::mem::take(&mut self.agreement);
        // After an error a descriptor may be blank. Metadata with no code is meant to be linked with some.
        let has_code = object.sections.iter().any(|section| section.is_code() && !section.data.is_empty());
        if self.options.allows_disagreements || blocks.is_empty() || self.has_errors() || !has_code {
            return;
        }
        let descriptors = descriptors(object);
        let found = blocks.iter().flat_map(|(yaml, entries)| {
            let each = |entry: &Entry| entry.disagreements(descriptors.get(entry.symbol.as_bytes()).map(|it| &it.0));
            entries.iter().flat_map(each).map(move |(found, offset)| (found, yaml, offset))
        });
        let mut found: Vec<_> = found.filter(|(found, ..)| !known.contains(found)).collect();
        found.sort_by_key(|(found, ..)| !found.is_harmful());
        for (found, yaml, offset) in found.into_iter().take(REPORTED) {
            let mut diagnostic = error("metadata-mismatch", &yaml.span(offset), found.to_string());
            diagnostic = match (found.values, descriptors.get(found.symbol.as_bytes())) {
                (Some(values), Some(&(_, symbol))) => diagnostic
                    .label(&self.symbols.entries[symbol].defined_at, "this is its descriptor")
                    .help(values.fact.advice(object.target.processor)),
                _ => diagnostic
                    .help("an entry must name the symbol of a descriptor; that of `.amdhsa_kernel k` is `k.kd`")
                    .suggest(found.symbol.as_bytes(), descriptors.keys().flat_map(|name| str::from_utf8(name))),
            };
            // Source of version 1 does not say which ones came with its code object, and must still assemble.
            if !found.is_harmful() || self.format_version == Some(1) {
                diagnostic.severity = Severity::Warning;
            }
            self.report(diagnostic);
        }
    }
}

/// Each descriptor and the index of its symbol, by the name of that.
pub(super) fn descriptors(object: &Object) -> FxHashMap<&[u8], (Descriptor, usize)> {
    let read = |symbol: &Symbol| {
        let Home::Section(section) = symbol.home else { return None };
        let bytes = object.sections[section].data.get(usize::try_from(symbol.value).ok()?..)?;
        Descriptor::of_symbol(&symbol.name, symbol.kind == STT_AMDGPU_HSA_KERNEL, bytes, object.target.processor)
    };
    object.symbols.iter().zip(0..).filter_map(|(symbol, index)| Some((&*symbol.name, (read(symbol)?, index)))).collect()
}
