//! What each mnemonic means in each dialect: an opcode, with its traits, and the types of its operands.

use super::{UNKNOWN, write_repetitive, write_static};
use crate::description::Description;
use crate::dialects::{Dialect, Dialects};
use crate::interner::Interner;
use crate::opcodes::Opcodes;
use crate::rows::Error;
use crate::words::ScopedWord;
use crate::{traits, types};

/// The source of the opcodes, their traits and the signatures; and a signature and an opcode for each mnemonic of each dialect.
pub fn build(description: &Description, dialects: &Dialects) -> Result<(String, Vec<u32>), Error> {
    let Description { tree, opcodes: rows, .. } = description;
    let opcodes = Opcodes::of(rows, dialects)?;
    let (mut types, mut signatures, mut meanings) = (Interner::default(), Interner::default(), Vec::new());
    for dialect in &dialects.all {
        for row in row_of_each_mnemonic(description, dialects, dialect)? {
            let Some(row) = row else {
                meanings.push(u32::from(UNKNOWN));
                continue;
            };
            let signature = types::signature(ScopedWord::holding(&rows[row].words, tree, dialect.node));
            let signature = types.run(&signature.map_err(|cause| rows[row].row.error(cause))?);
            meanings.push((signatures.one(signature) << 16 | opcodes.of_row[row]) as u32);
        }
    }
    let mut source = opcodes.to_rust(dialects) + &traits::to_rust(description, &opcodes.all)?;
    write_static(&mut source, "SIGNATURES", "Span", &signatures.items);
    write_repetitive(&mut source, "TYPES", "(Field, Type)", &types.items);
    Ok((source, meanings))
}

fn row_of_each_mnemonic(
    description: &Description,
    dialects: &Dialects,
    dialect: &Dialect,
) -> Result<Vec<Option<usize>>, Error> {
    let mut rows = vec![None; dialects.mnemonics.len()];
    for (row, form) in dialect.known_forms() {
        if let Some(mnemonic) = dialects.mnemonic_index(form.names[0])
            && *rows[mnemonic].get_or_insert(row) != row
        {
            let processor = &description.tree.nodes[dialect.node].name;
            return Err(description.opcodes[row].row.error(format!("another row has this name on {processor}")));
        }
    }
    Ok(rows)
}
