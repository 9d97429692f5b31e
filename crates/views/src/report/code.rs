//! All that the page knows of one function. Instructions go by their index; `code.js` reads this.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};
use wavelens_analysis::check::{self, Finding, Routine};
use wavelens_analysis::flow::{Graph, Reach};
use wavelens_analysis::{Costs, Kind, Liveness, Origins};
use wavelens_base::names::{Demangler, file_name, printable};
use wavelens_isa::{File, Flow, Text};
use wavelens_object::code_object::Line;

use super::entry::Entry;
use super::registers;
use super::table::Numbering;
use crate::spelling::Spelling;

/// DWARF can name any file of this machine, and a page is passed around. Only these are quoted.
const SOURCE_EXTENSIONS: &str = "c cc cpp cxx cu cuh h hh hpp hxx hip inl inc ipp tcc cl s asm ll mlir py f f90 rs jl mojo zig glsl hlsl comp slang";

/// What the page gets of a function. A list with no comment has an item for each instruction.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Code {
    /// As text, since JavaScript's numbers do not hold every address.
    address: String,
    texts: Vec<String>,
    words: Vec<String>,
    /// What the numbers in `kinds` stand for.
    kind_names: [&'static str; Kind::ALL.len()],
    kinds: Vec<u8>,
    remarks: BTreeMap<usize, String>,
    /// The row of the function that an instruction calls, or takes the address of.
    callees: BTreeMap<usize, usize>,
    labels: BTreeMap<usize, String>,
    operands: Vec<Vec<u32>>,
    values: Option<Vec<Vec<Vec<i64>>>>,
    vgprs: Vec<u16>,
    agprs: Vec<u16>,
    sgprs: Vec<u16>,
    /// One for each block.
    blocks: Vec<Block>,
    loops: Value,
    waits: BTreeMap<usize, Vec<(usize, &'static str)>>,
    mix: Value,
    /// One for each finding.
    findings: Vec<Value>,
    source: Value,
    trace: Value,
    occupancy: Option<Value>,
    /// Why a part is missing.
    faults: Vec<String>,
}

#[derive(Serialize)]
struct Block {
    first: usize,
    last: usize,
    next: Option<usize>,
    taken: Option<usize>,
    r#loop: Option<usize>,
    runs: bool,
    ends: bool,
}

/// `row_of` gives the row of a function of the same code object, by its name.
pub(super) fn of(
    entry: &Entry,
    quotes_source: bool,
    row_of: impl Fn(&[u8]) -> Option<usize>,
    demangler: &mut Demangler,
) -> Code {
    let (object, trimmed, findings) =
        (entry.object, entry.function.trimmed(), entry.findings.as_deref().unwrap_or(&[]));
    let mut routine = Routine::new(object, &trimmed, None);
    // Padding is left out, unless a finding lies in it.
    if findings.iter().any(|finding| finding.instruction >= routine.graph.instructions().len()) {
        routine = Routine::new(object, entry.function, None);
    }
    let (function, graph, spelling) = (routine.function, &routine.graph, Spelling::of(&routine));
    let liveness = Liveness::of(object, function, graph);
    let faults = [object.check_metadata().err(), object.lines().err(), liveness.check().err()];
    let all = || 0..graph.instructions().len();
    let costs = Costs::of(graph, &Origins::of(object, function, graph));
    let live = |file| liveness.pressure().iter().map(|pressure| pressure[file]).collect();
    Code {
        address: function.address.to_string(),
        texts: all().map(|index| spelling.text(index)).collect(),
        words: all().map(|index| words(&routine, index)).collect(),
        kind_names: Kind::ALL.map(Kind::name),
        kinds: costs.kinds.iter().map(|&kind| kind as u8).collect(),
        remarks: all().filter_map(|index| Some((index, spelling.reach(index, demangler)?))).collect(),
        callees: all().filter_map(|index| Some((index, row_of(spelling.symbol(index)?)?))).collect(),
        labels: all().filter(|&index| spelling.has_label(index)).map(|index| (index, spelling.label(index))).collect(),
        operands: all().map(|index| registers::operands(graph, index).collect()).collect(),
        values: registers::values(graph, &liveness),
        vgprs: live(File::Vector),
        agprs: live(File::Accumulator),
        sgprs: live(File::Scalar),
        blocks: (0..graph.blocks().len()).map(|number| block(graph, number)).collect(),
        loops: loops(graph, &costs),
        waits: waits(graph),
        mix: costs.whole.mix.to_json(),
        findings: findings.iter().map(|found| finding(found, graph)).collect(),
        source: source(&routine, quotes_source),
        trace: trace(entry, graph),
        occupancy: entry.occupancy.map(|it| json!({"waves": it.waves, "most": it.most, "text": it.to_string()})),
        faults: faults.iter().flatten().map(|fault| printable(fault.message().as_bytes()).into()).collect(),
    }
}

/// As in the file: the graph's have been linked.
fn words(routine: &Routine, instruction: usize) -> String {
    let (start, size) = (routine.graph.address(instruction), routine.graph.instructions()[instruction].size());
    let bytes = routine.object.sections()[routine.function.section].data_at(start, size as u64);
    let mut text = Text::new();
    for &word in bytes.as_chunks().0 {
        text.padded(b" ", text.len().min(1));
        text.word::<false>(u32::from_le_bytes(word));
    }
    text.to_string()
}

fn block(graph: &Graph, number: usize) -> Block {
    let block = &graph.blocks()[number];
    Block {
        first: block.instructions().start,
        last: block.last(),
        next: block.next(),
        taken: block.taken().or(block.called()),
        r#loop: graph.loops().innermost(number),
        runs: block.reach != Reach::Never,
        ends: block.flow == Flow::End,
    }
}

fn loops(graph: &Graph, costs: &Costs) -> Value {
    let each = graph.loops().all().iter().zip(costs.loops.iter().map(|each| each.cost.mix));
    each.map(|(it, mix)| json!({"header": it.header, "parent": it.parent, "depth": it.depth, "mix": mix.to_json()}))
        .collect()
}

/// By the index of each wait, `[operation, counter]` for all that it retires.
fn waits(graph: &Graph) -> BTreeMap<usize, Vec<(usize, &'static str)>> {
    let retired = |it: &check::Retired| (it.instruction, it.counter.name(graph.target().processor));
    check::waits(graph).iter().map(|wait| (wait.instruction, wait.retired.iter().map(retired).collect())).collect()
}

fn finding(finding: &Finding, graph: &Graph) -> Value {
    json!({
        "at": finding.instruction,
        "severity": finding.severity.name(),
        "rule": finding.rule.name,
        "message": finding.message,
        "help": finding.help(graph),
        "others": Vec::from_iter(finding.labels(graph)),
    })
}

/// The distinct lines as `[file name, number, text]`, and `[instruction, line]` wherever the line changes.
fn source(routine: &Routine, quotes: bool) -> Value {
    let Ok(table) = routine.object.lines() else { return json!({"lines": [], "starts": []}) };
    let (mut numbering, mut lines, mut starts, mut current) = (Numbering::default(), Vec::new(), Vec::new(), None);
    for index in 0..routine.graph.instructions().len() {
        let line = table.at(routine.function.section, routine.graph.address(index));
        let Some(line) = line.filter(|line| line.number > 0 && current.replace(*line) != Some(*line)) else { continue };
        let number = numbering.number((line.path(), line.number));
        if number == lines.len() {
            lines.push(source_line(line, quotes));
        }
        starts.push([index, number]);
    }
    json!({"lines": lines, "starts": starts})
}

fn source_line(line: Line, quotes: bool) -> Value {
    let name = file_name(line.path());
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_source = SOURCE_EXTENSIONS.split(' ').any(|known| known.eq_ignore_ascii_case(extension));
    let text = (quotes && is_source).then(|| line.text()).flatten().unwrap_or_default().trim().replace('\t', " ");
    json!([printable(name.as_bytes()), line.number, printable(text.as_bytes())])
}

/// A list for each figure of a trace or of a run, if there was one.
fn trace(entry: &Entry, graph: &Graph) -> Value {
    let mut lists = BTreeMap::new();
    let mut put = |address, figures: &[(&'static str, u64)]| {
        let Some(index) = graph.index_at(address) else { return };
        for &(key, figure) in figures {
            lists.entry(key).or_insert_with(|| vec![0; graph.instructions().len()])[index] = figure;
        }
    };
    for (site, figures) in entry.figures {
        put(site.address, &[("hits", figures.hits), ("stall", figures.stall), ("latency", figures.latency)]);
    }
    for &(address, count) in &entry.counts {
        put(address, &crate::run::members(count));
        put(address, &[("cost", count.cost())]);
    }
    if lists.is_empty() { Value::Null } else { json!(lists) }
}
