//! The tree of families and processors, along which everything else is inherited.

use std::path::Path;

use crate::rows::{self, Error, Row};

pub struct Node {
    pub name: String,
    parent: Option<usize>,
    elf_machine: Option<u32>,
    products: Vec<String>,
}

pub struct ProcessorTree {
    pub nodes: Vec<Node>,
}

impl ProcessorTree {
    pub fn read(folder: &Path) -> Result<ProcessorTree, Error> {
        let mut tree = ProcessorTree { nodes: Vec::new() };
        for row in rows::read_file(&folder.join("processors.txt"))? {
            let [name, parent, elf, products @ ..] = &row.words[..] else {
                return Err(row.error("expected a name, a parent and an ELF number"));
            };
            let parent = (parent != "-").then(|| tree.node(parent, &row)).transpose()?;
            let elf_machine = (elf != "-").then(|| row.number(elf)).transpose()?;
            tree.nodes.push(Node { name: name.clone(), parent, elf_machine, products: products.to_vec() });
        }
        Ok(tree)
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.name == name)
    }

    pub fn node(&self, name: &str, row: &Row) -> Result<usize, Error> {
        self.find(name).ok_or_else(|| row.error(format!("`{name}` is no processor or family")))
    }

    /// The nodes that are processors, in the order of their numbers in the tables.
    pub fn processors(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(|&node| self.nodes[node].elf_machine.is_some())
    }

    /// A bit for each processor that `holds` is true of.
    pub fn processor_set(&self, holds: impl Fn(usize) -> bool) -> u64 {
        self.processors().enumerate().map(|(index, node)| u64::from(holds(node)) << index).sum()
    }

    /// A node, its parent, and so on to the root.
    pub fn lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    /// What is said of the nearest node at or above `node`.
    pub fn inherited<'a, T>(&self, said: &'a [(usize, T)], node: usize) -> Option<&'a T> {
        self.lineage(node).find_map(|ancestor| said.iter().find(|(at, _)| *at == ancestor)).map(|(_, value)| value)
    }

    pub fn to_rust(&self) -> String {
        let rows: String = (self.processors())
            .map(|index| {
                let Node { name, elf_machine, products, .. } = &self.nodes[index];
                let (elf, products) = (elf_machine.unwrap_or(0), products.join(" "));
                let mut lineage = self.lineage(index).map(|node| &self.nodes[node]);
                let family = lineage.find(|node| node.elf_machine.is_none()).map_or("", |node| &node.name);
                format!("ProcessorRecord {{ name: {name:?}, family: {family:?}, elf_machine: {elf}, products: {products:?} }},\n")
            })
            .collect();
        format!("static PROCESSORS: [ProcessorRecord; {}] = [\n{rows}];\n", self.processors().count())
    }
}
