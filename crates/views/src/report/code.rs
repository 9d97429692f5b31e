//! All that the page knows of one function. Instructions go by their index; `code.js` reads this.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use wavelens_analysis::check::{self, Checker, Finding, Routine};
use wavelens_analysis::flow::{Graph, Reach};
use wavelens_analysis::{Kind, Liveness, Mix, Occupancy};
use wavelens_base::json;
use wavelens_base::names::{Demangler, printable};
use wavelens_isa::{Flow, Severity, Text};
use wavelens_object::code_object::Line;

use super::spelling::Spelling;
use super::table::Numbering;
use super::{Entry, registers};

/// DWARF can name any file of this machine, and a page is passed around. Only these are quoted.
const SOURCE_EXTENSIONS: &str = "c cc cpp cxx cu cuh h hh hpp hxx hip inl inc ipp tcc cl s asm ll mlir py f f90 rs jl mojo zig glsl hlsl comp slang";

/// Appends it as JSON, and gives the little that the table needs.
pub(super) fn append(entry: &Entry, quotes_source: bool, demangler: &mut Demangler, out: &mut Text) -> Value {
    let (object, function) = (entry.object, &entry.function.trimmed());
    let routine = Routine::new(object, function, None);
    let (graph, spelling) = (&routine.graph, Spelling::of(&routine));
    let (liveness, findings) = (Liveness::of(object, function, graph), routine.check(&Checker::default()));
    let all = 0..graph.instructions().len();
    let occupancy = Occupancy::of(function, &object.resources(function));
    let faults = [object.check_metadata().err(), object.lines().err(), liveness.check().err()];

    let pressure = liveness.pressure();
    // JavaScript's numbers do not hold every address.
    out.push(format!("{{\"address\":\"{}\"", function.address));
    json::list(out, "texts", all.clone(), |out, index| json::value(out, &spelling.text(index)));
    json::list(out, "words", all.clone(), |out, index| append_words(&routine, index, out));
    json::member(out, "kindNames", &Kind::ALL.map(Kind::name));
    json::list(out, "kinds", graph.instructions(), |out, instruction| json::value(out, &(Kind::of(instruction) as u8)));
    let remarks = all.clone().filter_map(|index| Some((index, spelling.reach(index, demangler)?)));
    json::member(out, "remarks", &BTreeMap::from_iter(remarks));
    let labels = all.clone().filter(|&index| spelling.has_label(index)).map(|index| (index, spelling.label(index)));
    json::member(out, "labels", &BTreeMap::from_iter(labels));
    json::list(out, "operands", all, |out, index| json::value(out, &Vec::from_iter(registers::operands(graph, index))));
    registers::append_values(graph, &liveness, out);
    json::list(out, "vgprs", pressure, |out, live| json::value(out, &live.vgprs));
    json::list(out, "agprs", pressure, |out, live| json::value(out, &live.agprs));
    json::list(out, "sgprs", pressure, |out, live| json::value(out, &live.sgprs));
    json::list(out, "blocks", 0..graph.blocks().len(), |out, number| json::value(out, &block(graph, number)));
    json::member(out, "loops", &loops(graph));
    json::member(out, "waits", &waits(graph));
    json::member(out, "mix", &graph.instructions().iter().copied().collect::<Mix>().to_json());
    json::list(out, "findings", &findings, |out, found| json::value(out, &finding(found, graph)));
    json::member(out, "source", &source(&routine, quotes_source));
    json::member(out, "trace", &trace(entry, graph));
    let occupancy = occupancy.map(|it| json!({"waves": it.waves, "most": it.most, "text": it.to_string()}));
    json::member(out, "occupancy", &occupancy);
    json::list(out, "faults", faults.iter().flatten(), |out, fault| {
        json::value(out, &printable(fault.message().as_bytes()))
    });
    out.byte(b'}');

    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    json!({"errors": count(Severity::Error), "warnings": count(Severity::Warning)})
}

/// As in the file: the graph's have been linked.
fn append_words(routine: &Routine, instruction: usize, out: &mut Text) {
    let (start, size) = (routine.graph.address(instruction), routine.graph.instructions()[instruction].size());
    let bytes = routine.object.sections()[routine.function.section].data_at(start, size as u64);
    out.byte(b'"');
    for (place, &word) in bytes.as_chunks().0.iter().enumerate() {
        out.padded(b" ", place.min(1));
        out.word::<false>(u32::from_le_bytes(word));
    }
    out.byte(b'"');
}

fn block(graph: &Graph, number: usize) -> Value {
    let block = &graph.blocks()[number];
    json!({
        "first": block.instructions().start,
        "last": block.last(),
        "next": block.next(),
        "taken": block.taken().or(block.called()),
        "loop": graph.loops().innermost(number),
        "runs": block.reach != Reach::Never,
        "ends": block.flow == Flow::End,
    })
}

fn loops(graph: &Graph) -> Value {
    let each = graph.loops().all().iter().zip(Mix::of_loops(graph));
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
    let name = line.path().rsplit(['/', '\\']).next().unwrap_or_default();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_source = SOURCE_EXTENSIONS.split(' ').any(|known| known.eq_ignore_ascii_case(extension));
    let text = (quotes && is_source).then(|| line.text()).flatten().unwrap_or_default().trim().replace('\t', " ");
    json!([printable(name.as_bytes()), line.number, printable(text.as_bytes())])
}

fn trace(entry: &Entry, graph: &Graph) -> Value {
    if entry.figures.is_empty() {
        return Value::Null;
    }
    let [mut hits, mut stall, mut latency] = [(); 3].map(|()| vec![0; graph.instructions().len()]);
    for (site, figures) in entry.figures {
        if let Some(index) = graph.index_at(site.address) {
            (hits[index], stall[index], latency[index]) = (figures.hits, figures.stall, figures.latency);
        }
    }
    json!({"hits": hits, "stall": stall, "latency": latency})
}
