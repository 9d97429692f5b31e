//! The analyses in a listing: what `dis --annotate` adds.

use std::fmt::Write;

use serde::Serialize;
use smallvec::SmallVec;
use wavelens_analysis::check::{self, Retired, Wait};
use wavelens_analysis::flow::{Graph, Operand, bank};
use wavelens_analysis::{Costs, Liveness, LoopCost, Occupancy, Origins, Peak, Pressure};
use wavelens_base::wording::counted;
use wavelens_base::{Error, json};
use wavelens_isa::{File, Instruction, Text};
use wavelens_object::{CodeObject, Function};

use super::annotations::{Annotations, Annotator};
use super::arguments::Arguments;
use super::loops::{self, CostRecord};

/// Each file with its name in text and its key in JSON.
const FILES: [(File, &str, &str); 3] =
    [(File::Vector, "VGPR", "vgprs"), (File::Accumulator, "AGPR", "agprs"), (File::Scalar, "SGPR", "sgprs")];
/// Text names this many of the operations that a wait is for, and counts the rest.
const NAMED_OPERATIONS: usize = 3;
/// Text has a bar for each loop around an instruction, up to this many.
const MOST_BARS: usize = 8;
/// So many margins are made at once. A listing that stops early among them leaves the others unused.
const MOST_MARGINS: usize = 32;

/// Each count of live registers, as its column shows it.
static COLUMNS: [[u8; 5]; 2048] = {
    let (mut columns, mut count) = ([*b"    0"; 2048], 0);
    while count < columns.len() {
        let (mut rest, mut place) = (count, 5);
        while rest > 0 {
            place -= 1;
            (columns[count][place], rest) = (b'0' + (rest % 10) as u8, rest / 10);
        }
        count += 1;
    }
    columns
};

/// Adds occupancy, arguments, live registers, loops with their costs, and what each wait is for.
#[derive(Clone, Copy, Debug)]
pub struct Insights;

impl Annotator for Insights {
    fn function<'a>(&'a self, object: &'a CodeObject, function: &'a Function) -> Option<Box<dyn Annotations + 'a>> {
        if let Err(refusal) = function.check_size("annotated") {
            return Some(Box::new(Refused(refusal)));
        }
        let graph = Graph::of(function);
        let liveness = Liveness::of(object, function, &graph);
        let origins = Origins::of(object, function, &graph);
        let (peaks, waits) = (FILES.map(|(file, ..)| liveness.peak(file)), check::waits(&graph));
        let costs = Costs::of(&graph, &origins);
        let mut is_notable = Vec::from_iter(costs.spills.iter().map(Option::is_some));
        let headers = graph.loops().all().iter().map(|each| graph.blocks()[each.header].instructions().start);
        let notable = headers
            .chain(waits.iter().map(|wait| wait.instruction))
            .chain(peaks.iter().flatten().map(|peak| peak.instruction))
            .chain(origins.argument_loads.iter().map(|load| load.instruction));
        notable.for_each(|index| is_notable[index] = true);
        Some(Box::new(Analysed {
            occupancy: Occupancy::of(function, &object.resources(function)).filter(|_| function.is_entry()),
            peaks,
            waits,
            costs,
            is_notable,
            arguments: Arguments::of(object, function, origins.argument_loads),
            bars: graph.loops().all().iter().map(|each| each.depth).max().unwrap_or(0).min(MOST_BARS),
            has_liveness: liveness.check().is_ok(),
            graph,
            liveness,
            instruction: 0,
            block: 0,
        }))
    }
}

/// Says why a function has no annotations.
struct Refused(Error);

impl Annotations for Refused {
    fn heading(&mut self, out: &mut Text) {
        let _ = writeln!(out, "; {}", self.0);
    }
}

struct Analysed {
    graph: Graph,
    liveness: Liveness,
    has_liveness: bool,
    occupancy: Option<Occupancy>,
    peaks: [Option<Peak>; 3],
    waits: Vec<Wait>,
    costs: Costs,
    arguments: Arguments,
    /// For each instruction, whether it may have more than its margin.
    is_notable: Vec<bool>,
    bars: usize,
    /// How far the listing has come.
    instruction: usize,
    block: usize,
}

impl Analysed {
    /// Moves on to an address. `None` where the listing has lost step in data, and shows what never runs.
    #[inline]
    fn seek(&mut self, address: u64) -> Option<usize> {
        while self.instruction + 1 < self.graph.instructions().len() && self.graph.address(self.instruction) < address {
            self.instruction += 1;
            self.block += usize::from(self.instruction > self.graph.blocks()[self.block].last());
        }
        Some(self.instruction).filter(|&index| self.graph.address(index) == address)
    }

    /// The innermost loop here, and the index of its header's first instruction.
    fn innermost(&self) -> Option<(usize, usize)> {
        let loops = self.graph.loops();
        let number = loops.innermost(self.block)?;
        Some((number, self.graph.blocks()[loops.all()[number].header].instructions().start))
    }

    /// The files that have a column, each with its name and its peak.
    fn columns(&self) -> impl Iterator<Item = (File, &'static str, Peak)> + use<> {
        FILES.into_iter().zip(self.peaks).filter_map(|((file, name, _), peak)| Some((file, name, peak?)))
    }

    /// Those of instructions in the present block. Each is a comment, so that its line still assembles. Gives their width.
    #[inline]
    fn append_margins(&self, pressures: &[Pressure], out: &mut Text) -> usize {
        let depth = self.graph.loops().depth(self.block).min(self.bars);
        let (widths, mut width) = (self.peaks.each_ref().map(|peak| if peak.is_some() { 5 } else { 0 }), 0);
        for pressure in pressures {
            let mut appender = out.appender();
            appender.put(b"/*");
            for (count, width) in [pressure.vgprs, pressure.agprs, pressure.sgprs].into_iter().zip(widths) {
                appender.padded(&COLUMNS[usize::from(count)], width);
            }
            appender.padded(b" ||||||||", self.bars.min(1) + depth);
            appender.padded(&[b' '; MOST_BARS], self.bars - depth);
            appender.put(b" */");
            width = appender.written().into();
        }
        width
    }

    fn retired(&self, index: usize) -> Option<&[Retired]> {
        let found = self.waits.binary_search_by_key(&index, |wait| wait.instruction).ok()?;
        Some(&self.waits[found].retired)
    }

    /// How many instructions back each operation lies from its wait.
    fn distances(&self, operations: &[Retired], wait: usize) -> Vec<Option<usize>> {
        if operations.is_empty() {
            return Vec::new();
        }
        self.graph.distances(&SmallVec::<[usize; 8]>::from_iter(operations.iter().map(|one| one.instruction)), wait)
    }

    /// Such as `v[2:3] from global_load_b64 at 1a2c`.
    fn describe(&self, operation: usize, out: &mut Text) {
        let is_result = |operand: &&Operand| operand.writes() && operand.is_in(bank::VECTOR | bank::SCALAR);
        if let Some(result) = self.graph.operands(operation).iter().find(is_result) {
            result.registers().append_name(self.graph.target(), out);
            out.push(" from ");
        }
        match self.costs.spills[operation] {
            Some(spill) => _ = write!(out, "the {}", spill.name()),
            None => out.push(self.graph.instructions()[operation].mnemonic().map_or("", |mnemonic| mnemonic.name())),
        }
        out.push(" at ");
        out.hex_digits::<false>(self.graph.address(operation), 4);
    }
}

impl Annotations for Analysed {
    fn heading(&mut self, out: &mut Text) {
        self.occupancy.iter().for_each(|occupancy| _ = writeln!(out, "; occupancy: {occupancy}"));
        self.arguments.heading(out);
        let (mix, spills) =
            (self.costs.whole.mix, loops::spills(&self.costs.whole).map(|spills| format!("; {spills}")));
        let _ = writeln!(out, "; {}: {mix}{}", counted(mix.total(), "instruction"), spills.unwrap_or_default());
        self.liveness.check().err().iter().for_each(|refusal| _ = writeln!(out, "; {refusal}"));
        let peak = |(_, name, peak): (File, &str, Peak)| {
            format!("{} at {:04x}", counted(peak.registers, name), self.graph.address(peak.instruction))
        };
        let peaks: Vec<_> = self.columns().map(peak).collect();
        if !peaks.is_empty() {
            let names: String = self.columns().map(|(_, name, _)| format!(" {name}")).collect();
            let _ = writeln!(out, "; most live: {}\n; {names}", peaks.join(", "));
        }
    }

    fn above(&mut self, address: u64, _: &Instruction, out: &mut Text) {
        let Some(here) = self.seek(address).filter(|&index| self.is_notable[index]) else { return };
        if let Some((number, _)) = self.innermost().filter(|&(_, header)| header == here) {
            let LoopCost { number, depth, cost, .. } = &self.costs.loops[number];
            let _ = writeln!(out, "; loop {number}, each round: {}", loops::describe(cost));
            let _ =
                writeln!(out, "; loop of depth {depth}, {}: {}", counted(cost.mix.total(), "instruction"), cost.mix);
        }
    }

    fn margin(&mut self, address: u64, _: &Instruction, out: &mut Text) {
        let pressure = self.seek(address).map_or(Pressure::default(), |index| self.liveness.pressure()[index]);
        self.append_margins(&[pressure], out);
    }

    fn margins(&mut self, address: u64, end: u64, out: &mut Text) -> (u64, usize) {
        let Some(first) = self.seek(address) else { return (0, 0) };
        let in_block = (first..=self.graph.blocks()[self.block].last()).take(MOST_MARGINS);
        let count = in_block.take_while(|&index| !self.is_notable[index] && self.graph.address(index) < end).count();
        let width = self.append_margins(&self.liveness.pressure()[first..first + count], out);
        (self.graph.address(first + count).wrapping_sub(address), width)
    }

    fn remark(&mut self, address: u64, _: &Instruction, out: &mut Text) {
        let Some(index) = self.seek(address).filter(|&index| self.is_notable[index]) else { return };
        self.arguments.remark(index, out);
        self.costs.spills[index].into_iter().for_each(|spill| _ = write!(out, " ; {}", spill.name()));
        // The latest first, since a wait is as long as its slowest operation. One with two counters is named once.
        let mut operations = SmallVec::<[Retired; 8]>::from_slice(self.retired(index).unwrap_or_default());
        operations.sort_unstable_by_key(|one| (one.instruction, one.distance));
        operations.dedup_by_key(|one| one.instruction);
        operations.sort_unstable_by_key(|one| (one.distance, index.wrapping_sub(one.instruction)));
        let named = &operations[..operations.len().min(NAMED_OPERATIONS)];
        for (place, (operation, steps)) in named.iter().zip(self.distances(named, index)).enumerate() {
            out.push(if place == 0 { " ; waits for " } else { ", " });
            self.describe(operation.instruction, out);
            if let Some(steps) = steps {
                out.push(" (");
                out.decimal(steps as i64);
                out.push(" back)");
            }
        }
        if operations.len() > NAMED_OPERATIONS {
            let _ = write!(out, " and {} more", operations.len() - NAMED_OPERATIONS);
        }
        for (_, name, _) in self.columns().filter(|(.., peak)| peak.instruction == index) {
            let _ = write!(out, " ; {name} peak");
        }
    }

    fn json(&mut self, address: u64, _: &Instruction, out: &mut Text) {
        let Some(index) = self.seek(address) else { return };
        if self.has_liveness {
            let Pressure { vgprs, agprs, sgprs } = self.liveness.pressure()[index];
            out.push(",\"live\":{\"vgprs\":");
            out.decimal(vgprs.into());
            json::member(out, "agprs", &agprs);
            json::member(out, "sgprs", &sgprs);
            out.byte(b'}');
        }
        let is_here = |peak: &Option<Peak>| peak.is_some_and(|peak| peak.instruction == index);
        if self.peaks.iter().any(is_here) {
            let files = FILES.iter().zip(&self.peaks).filter(|(_, peak)| is_here(peak));
            json::member(out, "peaks", &Vec::from_iter(files.map(|((.., key), _)| key)));
        }
        json::member(out, "loop_depth", &self.graph.loops().depth(self.block));
        if let Some((number, header)) = self.innermost() {
            json::member(out, "loop", &self.graph.address(header));
            if header == index {
                let LoopCost { number, cost, .. } = &self.costs.loops[number];
                json::member(out, "loop_number", number);
                json::member(out, "loop_mix", &cost.mix.to_json());
                json::member(out, "loop_cost", &CostRecord::from(cost));
            }
        }
        if let Some(retired) = self.retired(index) {
            let operation = |one: &Retired| Operation {
                address: self.graph.address(one.instruction),
                counter: one.counter.name(self.graph.target().processor),
            };
            json::member(out, "waits_for", &Vec::from_iter(retired.iter().map(operation)));
            json::member(out, "wait_distances", &self.distances(retired, index));
        }
        self.arguments.json(index, out);
        self.costs.spills[index].into_iter().for_each(|spill| json::member(out, "spill", spill.name()));
    }
}

/// What a wait is for, in JSON.
#[derive(Serialize)]
struct Operation {
    address: u64,
    counter: &'static str,
}
