//! The names and operands of each opcode, for the generator of `wavelens-meaning`.

use std::path::Path;

use crate::description::Description;
use crate::opcodes::Opcodes;
use crate::rows::Error;

/// One opcode, as its last row has it.
#[derive(Clone, Default)]
pub struct Signature {
    /// The names that mean no other opcode.
    pub names: Vec<String>,
    /// The format of its encoding.
    pub format: String,
    /// Its typed operands and the registers that it uses without naming them, in the order of the row.
    pub parameters: Vec<Parameter>,
}

/// One operand of an opcode.
#[derive(Clone)]
pub struct Parameter {
    /// Its field, such as `src0` or `scc`.
    pub field: String,
    /// The type of its value, such as `f16x2`; empty if the row states none.
    pub ty: String,
    /// Whether its old value matters.
    pub reads: bool,
    /// Whether it gets a new value.
    pub writes: bool,
}

/// Reads the description in `folder`, and gives each opcode in the order of `Opcode::all`.
pub fn signatures(folder: &Path) -> Result<Vec<Signature>, Error> {
    let description = Description::read(folder)?;
    let opcodes = Opcodes::group(&description.opcodes);
    let mut signatures = vec![Signature::default(); opcodes.all.len()];
    for (row, &opcode) in description.opcodes.iter().zip(&opcodes.of_row) {
        let Signature { names, format, parameters } = &mut signatures[opcode];
        names.extend(row.lasting_names().map(String::from));
        format.clone_from(&row.format);
        parameters.clear();
        for word in row.words.iter().map(|scoped| &scoped.word) {
            if word.ty.is_some() || word.verb == crate::words::Verb::Implicit {
                let ty = word.ty.as_deref().and_then(|ty| ty.split(['*', '(']).next()).unwrap_or_default();
                let (reads, writes) = (word.access != ">", !word.access.is_empty());
                parameters.retain(|earlier| earlier.field != word.field());
                parameters.push(Parameter { field: word.field().into(), ty: ty.into(), reads, writes });
            }
        }
    }
    Ok(signatures)
}
