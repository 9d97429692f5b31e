//! A change as a line of JSON.

use serde_json::{Map, Value, json};
use wavelens_base::names::Demangler;
use wavelens_isa::Text;

use super::{Change, Data, DataChange, DiffStyle, LineKind, Version};
use crate::inventory::COLUMNS;

pub(super) fn write(change: &Change, style: DiffStyle, demangler: &mut Demangler, out: &mut Text) {
    let (latest, function) = (change.latest(), change.latest().function());
    let settings =
        change.settings().into_iter().map(|it| json!({"directive": it.directive, "old": it.old, "new": it.new}));
    let metadata = change.metadata().into_iter().map(|it| json!({"key": it.key, "old": it.old, "new": it.new}));
    let mut record = json!({
        "change": change.kind(),
        "name": String::from_utf8_lossy(&function.name),
        "demangled": demangler.show(&function.name),
        "target": latest.object().target().to_string(),
        "is_kernel": function.is_entry(),
        "old": change.old.as_ref().map(figures),
        "new": change.new.as_ref().map(figures),
        "descriptor": Vec::from_iter(settings),
        "metadata": Vec::from_iter(metadata),
    });
    if style.instructions && change.versions().is_some() {
        let edits = change.lines().into_iter().filter(|line| line.edit() != LineKind::Same).filter_map(|line| {
            let words: Vec<_> = line.instruction?.words().iter().map(|word| format!("{word:08x}")).collect();
            let edit = if line.edit() == LineKind::Added { "added" } else { "removed" };
            Some(json!({"change": edit, "address": line.new.or(line.old), "text": line.text, "words": words}))
        });
        record["instructions"] = edits.collect();
    }
    out.push(wavelens_base::json::line(&record));
    out.byte(b'\n');
}

pub(super) fn write_data(change: &DataChange, demangler: &mut Demangler, out: &mut Text) {
    let figures = |data: &Data| json!({"size": data.size(), "object": data.object.origin().to_string()});
    let latest = change.latest();
    out.push(wavelens_base::json::line(&json!({
        "change": change.kind(),
        "name": String::from_utf8_lossy(&latest.name),
        "demangled": demangler.show(&latest.name),
        "target": latest.object.target().to_string(),
        "is_kernel": false,
        "is_data": true,
        "old": change.old.as_ref().map(figures),
        "new": change.new.as_ref().map(figures),
        "first_difference": change.first_difference(),
    })));
    out.byte(b'\n');
}

fn figures(version: &Version) -> Value {
    let (function, resources) = (version.function(), version.resources());
    let mut figures: Map<_, _> =
        COLUMNS.iter().map(|column| (column.key.into(), (column.value)(function, &resources).into())).collect();
    figures.insert("target".into(), version.object().target().to_string().into());
    figures.insert("address".into(), function.address.into());
    figures.insert("object".into(), version.object().origin().to_string().into());
    figures.insert("mix".into(), version.mix().to_json());
    figures.into()
}
