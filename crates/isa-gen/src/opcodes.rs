//! Opcodes: the rows that are one operation, whatever its name and number on each processor.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::dialects::Dialects;
use crate::interner::RustCode;
use crate::opcode_rows::OpcodeRow;
use crate::rows::Error;

/// One operation.
#[derive(Default)]
pub struct Opcode<'a> {
    /// Every name that it has had.
    pub names: BTreeSet<&'a str>,
    /// What executes it.
    pub unit: String,
    /// The properties of all its forms.
    pub properties: u64,
    /// Its name on the last processor that has it.
    pub newest_name: &'a str,
}

pub struct Opcodes<'a> {
    pub all: Vec<Opcode<'a>>,
    /// For each row, the index of its opcode.
    pub of_row: Vec<usize>,
}

impl<'a> Opcodes<'a> {
    /// The opcodes of these rows, with what their forms say of them.
    pub fn of(rows: &'a [OpcodeRow], dialects: &Dialects<'a>) -> Result<Opcodes<'a>, Error> {
        let mut opcodes = Opcodes::group(rows);
        for (row, form) in dialects.all.iter().flat_map(|dialect| dialect.known_forms()) {
            let (opcode, shape) = (&mut opcodes.all[opcodes.of_row[row]], dialects.shape(form));
            opcode.newest_name = form.names[0];
            opcode.unit.clone_from(&shape.unit);
            opcode.properties |= shape.properties;
        }
        match (0..rows.len()).find(|&row| opcodes.all[opcodes.of_row[row]].unit.is_empty()) {
            Some(row) => Err(rows[row].row.error("no processor has this opcode")),
            None => Ok(opcodes),
        }
    }

    /// Rows are one opcode if they share a name that neither of them gives up.
    pub fn group(rows: &'a [OpcodeRow]) -> Opcodes<'a> {
        // Each row points to an earlier row of its opcode, or to itself.
        let mut earlier: Vec<usize> = (0..rows.len()).collect();
        let first = |earlier: &[usize], mut row: usize| {
            while earlier[row] != row {
                row = earlier[row];
            }
            row
        };
        let mut first_with_name = BTreeMap::new();
        for (index, row) in rows.iter().enumerate() {
            for name in row.lasting_names() {
                let (a, b) = (first(&earlier, *first_with_name.entry(name).or_insert(index)), first(&earlier, index));
                earlier[a.max(b)] = a.min(b);
            }
        }
        let mut opcodes = Opcodes { all: Vec::new(), of_row: Vec::new() };
        for (index, row) in rows.iter().enumerate() {
            let opcode = opcodes.of_row.get(first(&earlier, index)).copied().unwrap_or_else(|| {
                opcodes.all.push(Opcode::default());
                opcodes.all.len() - 1
            });
            opcodes.of_row.push(opcode);
            opcodes.all[opcode].names.extend(row.all_names());
        }
        opcodes
    }

    /// The source of a constant for each name that has meant only one opcode, and of the table of all opcodes.
    pub fn to_rust(&self, dialects: &Dialects) -> String {
        let mut meanings: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (index, opcode) in self.all.iter().enumerate() {
            opcode.names.iter().for_each(|name| meanings.entry(name).or_default().push(index));
        }
        let mut source = String::from("impl Opcode {\n");
        for (name, meanings) in meanings {
            if let [index] = meanings[..] {
                writeln!(source, "/// `{name}`\npub const {}: Opcode = Opcode({index});", name.to_uppercase()).ok();
            }
        }
        let mnemonic_index = |name| dialects.mnemonic_index(name).unwrap_or_default();
        let facts = self.all.iter().map(|it| (mnemonic_index(it.newest_name), RustCode::variant("Unit", &it.unit)));
        let facts: Vec<_> = facts.collect();
        source + &format!("}}\nstatic OPCODES: [(u16, Unit); {}] = {facts:?};\n", facts.len())
    }
}
