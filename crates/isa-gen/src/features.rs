//! Named features and quantities of processors.

use std::path::Path;

use crate::processors::ProcessorTree;
use crate::rows::{self, Error};

struct Feature {
    name: String,
    meaning: String,
    is_quantity: bool,
    by_processor: Vec<u32>,
}

pub struct Features(Vec<Feature>);

impl Features {
    pub fn read(folder: &Path, tree: &ProcessorTree) -> Result<Features, Error> {
        let mut features = Vec::new();
        for row in rows::read_folder(&folder.join("features"))? {
            let mut said = Vec::new();
            for word in &row.words[1..] {
                said.push(match (word.split_once('='), word.strip_prefix('-')) {
                    (Some((node, value)), _) => (tree.node(node, &row)?, row.number(value)?),
                    (_, Some(node)) => (tree.node(node, &row)?, 0),
                    _ => (tree.node(word, &row)?, 1),
                });
            }
            features.push(Feature {
                name: row.words[0].clone(),
                is_quantity: row.words.iter().any(|word| word.contains('=')),
                by_processor: tree.processors().map(|node| *tree.inherited(&said, node).unwrap_or(&0)).collect(),
                meaning: row.comment,
            });
        }
        Ok(Features(features))
    }

    pub fn has(&self, name: &str, tree: &ProcessorTree, processor: usize) -> bool {
        let values = self.0.iter().filter(|feature| feature.name == name).flat_map(|feature| &feature.by_processor);
        values.zip(tree.processors()).any(|(&value, node)| node == processor && value != 0)
    }

    pub fn to_rust(&self) -> String {
        let methods = self.0.iter().map(|Feature { name, meaning, is_quantity, by_processor }| {
            let method = if *is_quantity {
                let count = by_processor.len();
                format!("{name}(self) -> u32 {{ const OF: &[u32; {count}] = &{by_processor:?}; OF[self.0 as usize] }}")
            } else {
                let set = by_processor.iter().rev().fold(0u128, |set, &has| set << 1 | u128::from(has));
                format!("has_{name}(self) -> bool {{ {set:#x}_u64 >> self.0 & 1 != 0 }}")
            };
            format!("/// {meaning}\n#[inline]\npub const fn {method}\n")
        });
        format!("impl Processor {{\n{}}}\n", methods.collect::<String>())
    }
}
