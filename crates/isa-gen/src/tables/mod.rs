//! Writes the tables.

mod decoding;
mod meanings;
mod mnemonics;
mod shapes;

use std::fmt::{Debug, Write};
use std::hash::Hash;

use crate::decoder::Decoder;
use crate::description::Description;
use crate::dialects::Dialects;
use crate::interner::{Interner, RustCode, named_enum};
use crate::kinds::CLASSES;
use crate::rows::Error;
use crate::{names, registers};

/// Stands in a table for the mnemonic or the opcode of what has none.
const UNKNOWN: u16 = u16::MAX;

/// The name and the contents of each generated file.
pub fn build(description: &Description) -> Result<Vec<(&'static str, Vec<u8>)>, Error> {
    let (mut pool, mut spellings, mut decoder) = (Interner::default(), Interner::default(), Decoder::default());
    let dialects = Dialects::derive(description, &mut pool)?;

    let mut source = String::new();
    decoding::write(&mut source, description, &dialects, &mut decoder, &mut pool, &mut spellings)?;
    let candidates = mnemonics::write(&mut source, description, &dialects, &mut pool);
    shapes::write(&mut source, &dialects.shapes.items);
    write_vocabulary(&mut source, description);
    source += &registers::names_to_rust(description, &mut pool);
    source += &names::to_rust(description, &mut pool)?;
    let (opcodes, meanings) = meanings::build(description, &dialects)?;

    let most_records = decoder.forms.items.len().max(dialects.shapes.items.len());
    if most_records > usize::from(UNKNOWN) || dialects.all.len() > 32 || pool.items.len() >= 1 << 20 {
        return Err(Error("the tables hold up to 65,535 forms and shapes, 32 dialects and 1 MiB of text".into()));
    }
    // The runtime copies each text with up to 64 bytes that follow it.
    pool.items.extend([b' '; 64]);
    let bytes = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
    Ok(vec![
        ("processors.rs", (description.tree.to_rust() + &description.features.to_rust()).into()),
        ("tables.rs", source.into()),
        ("opcodes.rs", opcodes.into()),
        ("meanings.bin", bytes(&meanings)),
        ("text.txt", pool.items),
        ("spellings.bin", bytes(&spellings.items)),
        ("groups.bin", bytes(decoder.groups.items.as_flattened())),
        ("leaves.bin", bytes(&decoder.leaves.items)),
        ("forms.bin", decoder.forms.items.as_flattened().iter().flat_map(|half| half.to_le_bytes()).collect()),
        ("candidates.bin", bytes(&candidates)),
    ])
}

fn write_vocabulary(source: &mut String, description: &Description) {
    *source += &named_enum(
        "/// A field of an encoding, named as in the manuals.\npub",
        "Field",
        description.layouts.field_names(),
    );
    *source += &named_enum("pub(crate)", "Class", CLASSES);
    *source += "#[allow(dead_code)]\nimpl Properties {\n";
    for (index, row) in description.properties.iter().enumerate() {
        writeln!(
            source,
            "/// {}\npub const {}: Properties = Properties(1 << {index});",
            row.comment,
            row.words[0].to_uppercase()
        )
        .ok();
    }
    *source += "}\n";
}

fn write_static(source: &mut String, name: &str, ty: &str, items: &[impl Debug]) {
    writeln!(source, "static {name}: [{ty}; {}] = {items:?};", items.len()).ok();
}

/// Spells each distinct item once, as a constant, which spares the compiler most of its work.
fn write_repetitive<T: Clone + Debug + Eq + Hash>(source: &mut String, name: &str, ty: &str, items: &[T]) {
    let mut distinct = Interner::default();
    let uses: Vec<_> = items.iter().map(|item| RustCode(format!("{name}_{}", distinct.one(item.clone())))).collect();
    for (index, item) in distinct.items.iter().enumerate() {
        writeln!(source, "const {name}_{index}: {ty} = {item:?};").ok();
    }
    write_static(source, name, ty, &uses);
}
