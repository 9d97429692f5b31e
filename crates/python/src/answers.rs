//! Where an address is, what a kernel's arguments and loops are, and what an instruction does.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use wavelens::analysis::{Cost, LoopCost};
use wavelens::code_object::{self, KernelArgument};
use wavelens::explain::Explanation;
use wavelens::listing;

use crate::arguments::options;
use crate::failure::Outcome;
use crate::function::Function;
use crate::metadata::Described;
use crate::records::Record;

/// What `wavelens explain` prints of words, an instruction, a mnemonic, a pattern, a rule or a directive.
#[pyfunction]
#[pyo3(signature = (question, target=None, *, wave=None))]
pub fn explain(question: &str, target: Option<&str>, wave: Option<u32>) -> Outcome<String> {
    let all = Explanation::of(question, options(target, wave)?)?;
    Ok(Vec::from_iter(all.iter().map(|explanation| explanation.to_text(false))).join("\n"))
}

#[derive(IntoPyObject)]
pub struct Site {
    function: Function,
    address: u64,
    text: String,
    frames: Vec<Record<Frame>>,
}

#[derive(IntoPyObject)]
struct Frame {
    function: String,
    file: String,
    line: u32,
    column: u32,
    text: Option<String>,
}

impl Site {
    pub fn new(site: listing::CodeSite) -> Record<Site> {
        let frame = |it: &code_object::Frame| {
            let (function, file, text) = (it.function.clone(), it.path().into(), it.text().map(String::from));
            Record("Frame", Frame { function, file, line: it.line, column: it.column, text })
        };
        let (text, frames) = (site.instruction.to_string(), site.frames.iter().map(frame).collect());
        let function = Function::new(Described::new(site.object), site.index);
        Record("Site", Site { function, address: site.address, text, frames })
    }
}

#[derive(IntoPyObject)]
pub struct Argument {
    position: Option<usize>,
    name: Option<String>,
    type_name: Option<String>,
    kind: String,
    offset: u32,
    size: u32,
}

impl Argument {
    pub fn new(
        KernelArgument { position, name, type_name, kind, offset, size, .. }: KernelArgument,
    ) -> Record<Argument> {
        Record("Argument", Argument { position, name, type_name, kind, offset, size })
    }
}

#[derive(IntoPyObject)]
pub struct Loop {
    number: usize,
    address: u64,
    depth: usize,
    parent: Option<usize>,
    mix: BTreeMap<&'static str, u32>,
    spills: u32,
    reloads: u32,
    sgpr_spills: u32,
    sgpr_reloads: u32,
    matrix_cycles: Option<u32>,
    valu_cycles: u32,
}

impl Loop {
    pub fn new(LoopCost { number, address, depth, parent, cost, .. }: LoopCost) -> Record<Loop> {
        let Cost { mix, spills, reloads, sgpr_spills, sgpr_reloads, cycles, .. } = cost;
        let mix = mix.iter().map(|(kind, count)| (kind.name(), count)).collect();
        let (matrix_cycles, valu_cycles) = (cycles.matrix(), cycles.valu());
        Record(
            "Loop",
            Loop {
                number,
                address,
                depth,
                parent,
                mix,
                spills,
                reloads,
                sgpr_spills,
                sgpr_reloads,
                matrix_cycles,
                valu_cycles,
            },
        )
    }
}
