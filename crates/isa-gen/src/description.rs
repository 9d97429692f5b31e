//! The whole description, read and checked for spelling.

use std::collections::BTreeSet;
use std::path::Path;

use crate::features::Features;
use crate::kinds::Kinds;
use crate::layouts::Layouts;
use crate::opcode_rows::{Alias, OpcodeRow};
use crate::processors::ProcessorTree;
use crate::registers::Register;
use crate::rows::{self, Error, Row};

pub struct Description {
    pub tree: ProcessorTree,
    pub features: Features,
    pub registers: Vec<Register>,
    pub kinds: Kinds,
    pub layouts: Layouts,
    pub opcodes: Vec<OpcodeRow>,
    pub aliases: Vec<Alias>,
    pub properties: Vec<Row>,
    pub traits: Vec<Row>,
    pub names: Vec<Row>,
    /// The nodes at which the instruction set changes.
    pub changing_nodes: BTreeSet<usize>,
}

impl Description {
    pub fn read(folder: &Path) -> Result<Description, Error> {
        let tree = ProcessorTree::read(folder)?;
        let file = |name| rows::read_file(&folder.join(name));
        let (registers, aliases) = (file("registers.txt")?, file("aliases.txt")?);
        let (layouts, opcodes) =
            (rows::read_folder(&folder.join("layouts"))?, rows::read_folder(&folder.join("opcodes"))?);
        let words = [&registers, &aliases, &layouts, &opcodes].into_iter().flatten().flat_map(|row| &row.words);
        let parts = words.flat_map(|word| word.split(['=', '@', ',']));
        let description = Description {
            changing_nodes: parts.filter_map(|part| tree.find(part.trim_start_matches('-'))).chain([0]).collect(),
            features: Features::read(folder, &tree)?,
            registers: registers.iter().map(|row| Register::read(row, &tree)).collect::<Result<_, _>>()?,
            kinds: Kinds::read(&file("operands.txt")?)?,
            layouts: Layouts::read(&layouts, &tree)?,
            aliases: aliases.iter().map(|row| Alias::read(row, &tree)).collect::<Result<_, _>>()?,
            opcodes: opcodes.into_iter().map(|row| OpcodeRow::read(row, &tree)).collect::<Result<_, _>>()?,
            properties: file("properties.txt")?,
            traits: rows::read_folder(&folder.join("traits"))?,
            names: file("names.txt")?,
            tree,
        };
        description.check_spelling()?;
        Ok(description)
    }

    pub fn property_bit(&self, name: &str) -> Option<u64> {
        self.properties.iter().position(|row| row.words[0] == name).map(|index| 1 << index)
    }

    /// A word that a form has no use for is passed over, so a misspelled one must be caught here.
    fn check_spelling(&self) -> Result<(), Error> {
        let mut known = self.layouts.vocabulary();
        known.extend(self.properties.iter().map(|row| row.words[0].as_str()));
        for opcode in &self.opcodes {
            if let Some(word) = opcode.words.iter().find(|word| !known.contains(word.word.name.as_str())) {
                return Err(opcode.row.error(format!("`{}` is no field, form or property", word.word.name)));
            }
        }
        Ok(())
    }
}
