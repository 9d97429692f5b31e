//! All that the page knows of one function. Instructions go by their index; `code.js` reads this.

use serde_json::{Map, Value, json};

use super::spelling::Spelling;
use super::table::Numbering;
use super::{Entry, registers};
use crate::analysis::{Kind, Liveness, Mix, Occupancy};
use crate::check::{self, Checker, Finding, Routine};
use crate::code_object::Line;
use crate::flow::{Graph, Reach};
use crate::isa::{Flow, Severity};
use crate::names::{Demangler, printable};

/// DWARF can name any file of this machine, and a page is passed around. Only these are quoted.
const SOURCE_EXTENSIONS: &str = "c cc cpp cxx cu cuh h hh hpp hxx hip inl inc ipp tcc cl s asm ll mlir py f f90 rs jl mojo zig glsl hlsl comp slang";

/// The little that the table needs of a function, and the rest.
pub(super) fn of(entry: &Entry, quotes_source: bool, demangler: &mut Demangler) -> (Value, Value) {
    let (object, function) = (entry.object, &entry.function.trimmed());
    let routine = Routine::new(object, function, None);
    let (graph, spelling) = (&routine.graph, Spelling::of(&routine));
    let (liveness, findings) = (Liveness::of(object, function, graph), routine.check(&Checker::default()));
    let all = 0..graph.instructions().len();
    let occupancy = Occupancy::of(function, &object.resources(function));
    let faults = [object.check_metadata().err(), object.lines().err(), liveness.check().err()];

    let mut code = Map::new();
    let mut put = |key: &str, value: Value| code.insert(key.into(), value);
    // JavaScript's numbers do not hold every address.
    put("address", function.address.to_string().into());
    put("texts", all.clone().map(|index| spelling.text(index)).collect());
    put("words", all.clone().map(|index| words(&routine, index)).collect());
    put("kindNames", Kind::ALL.map(Kind::name).into_iter().collect());
    put("kinds", graph.instructions().iter().map(|instruction| Kind::of(instruction) as u8).collect());
    put(
        "remarks",
        all.clone().filter_map(|index| Some((index.to_string(), spelling.reach(index, demangler)?))).collect(),
    );
    put(
        "labels",
        all.clone().filter(|&at| spelling.has_label(at)).map(|at| (at.to_string(), spelling.label(at))).collect(),
    );
    put("operands", all.clone().map(|index| registers::operands(graph, index)).collect());
    put("values", registers::values(graph, &liveness).into());
    put("vgprs", liveness.pressure().iter().map(|live| live.vgprs).collect());
    put("agprs", liveness.pressure().iter().map(|live| live.agprs).collect());
    put("sgprs", liveness.pressure().iter().map(|live| live.sgprs).collect());
    put("blocks", blocks(graph));
    put("loops", loops(graph));
    put("waits", waits(graph));
    put("mix", graph.instructions().iter().copied().collect::<Mix>().to_json());
    put("findings", findings.iter().map(|found| finding(found, graph)).collect());
    put("source", source(&routine, quotes_source));
    put("trace", trace(entry, graph));
    put("occupancy", occupancy.map(|it| json!({"waves": it.waves, "most": it.most, "text": it.to_string()})).into());
    put("faults", faults.iter().flatten().map(|fault| printable(fault.message().as_bytes())).collect());

    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    (json!({"errors": count(Severity::Error), "warnings": count(Severity::Warning)}), code.into())
}

/// As in the file: the graph's have been linked.
fn words(routine: &Routine, instruction: usize) -> String {
    let (start, size) = (routine.graph.address(instruction), routine.graph.instructions()[instruction].size());
    let bytes = routine.object.sections()[routine.function.section].data_at(start, size as u64);
    let words = bytes.as_chunks().0.iter().map(|&word| format!("{:08x}", u32::from_le_bytes(word)));
    words.collect::<Vec<_>>().join(" ")
}

fn blocks(graph: &Graph) -> Value {
    let blocks = graph.blocks().iter().enumerate().map(|(number, block)| {
        json!({
            "first": block.instructions().start,
            "last": block.last(),
            "next": block.next(),
            "taken": block.taken().or(block.called()),
            "loop": graph.loops().innermost(number),
            "runs": block.reach != Reach::Never,
            "ends": block.flow == Flow::End,
        })
    });
    blocks.collect()
}

fn loops(graph: &Graph) -> Value {
    let each = graph.loops().all().iter().zip(Mix::of_loops(graph));
    each.map(|(it, mix)| json!({"header": it.header, "parent": it.parent, "depth": it.depth, "mix": mix.to_json()}))
        .collect()
}

/// By the index of each wait, `[operation, counter]` for all that it retires.
fn waits(graph: &Graph) -> Value {
    let retired = |it: &check::Retired| json!([it.instruction, it.counter.name(graph.target().processor)]);
    let each = |wait: &check::Wait| (wait.instruction.to_string(), wait.retired.iter().map(retired).collect::<Value>());
    check::waits(graph).iter().map(each).collect()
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
