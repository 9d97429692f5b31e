//! The engine that every hazard between two instructions runs on: data flow over the hazards that are still open.

mod compilers;
mod gcn;
mod marks;
mod matrix;
mod rdna;
mod row;
mod table;

pub(super) use marks::mark;
use row::{CLOCKS, Carry, Clock, Cure, Pair};
use table::{FAR, NEAR, Parts, Rows, Table};

use wavelens_base::bits::ones;
use wavelens_isa::Severity;

use super::class::*;
use super::context::{Context, Purpose};
use super::counters::{Counting, Queue, waits_of_step};
use super::fault::{Fault, Gap};
use super::hits::{Crowd, Faults};
use super::remedy::Remedy;
use super::step::Step;
use crate::flow::{List, Operand, RECENT, RegisterSpan, State};

/// With this many hazards open, those that another makes redundant are dropped.
const CROWDED: usize = 96;

/// Hazards that one instruction has opened on some registers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Open {
    span: RegisterSpan,
    partner: RegisterSpan,
    rows: Rows,
    detail: u16,
    /// The wait states after which all of its rows are over, where the first instruction has less reach than they.
    life: u8,
    /// The first instruction's queue, for rows that last until it is retired.
    queue: Option<Queue>,
    /// The distance on each clock.
    ages: [u8; CLOCKS],
    queue_distance: u8,
    first: u32,
}

impl Open {
    /// Whether every fault that `other` leads to follows from this one too.
    fn implies(&self, other: &Open) -> bool {
        let kind = |open: &Open| (open.span, open.partner, open.rows, open.detail, open.life, open.queue);
        kind(self) == kind(other)
            && self.queue_distance <= other.queue_distance
            && std::iter::zip(self.ages, other.ages).all(|(own, other)| own <= other)
    }
}

#[derive(Clone, PartialEq)]
struct Hazards(List<Open>, Crowd);

impl State for Hazards {
    fn join(&mut self, other: &Hazards) {
        self.0.merge(&other.0, Ord::cmp);
    }

    fn settle(&mut self) {
        self.0.sort();
        let mut crowd = self.1;
        self.0.dedup_by(|later, kept| crowd.merges(kept.implies(later), later.first == kept.first));
    }

    fn share(&mut self, recent: [Option<&Hazards>; RECENT]) {
        self.0.share(recent.map(|kept| Some(&kept?.0)), |open| open.span);
    }
}

pub(super) fn check(context: &Context) -> Vec<Fault> {
    let target = context.graph.target();
    let table = Table::of(target, context.compiler);
    let possible = table.possible(context.present);
    let parts = parts(context, &table, possible);
    if parts.iter().all(|parts| parts.first == 0) {
        return Vec::new();
    }
    let counting = Counting::new(target.processor);
    let mut engine = Engine {
        context,
        table: &table,
        possible,
        parts: &parts,
        counting,
        faults: Faults::default(),
        hits: Vec::new(),
        handed_on: Vec::new(),
        lasting: Lasting::default(),
    };
    let start = |_| Hazards(List::default(), Crowd::new(context));
    let solution = context.paths.solve(start, |node, hazards| engine.run(node, hazards));
    engine.faults.with_routes(context, &solution, |hazards, first| hazards.0.all().any(|open| open.first == first))
}

/// The parts of each step. It is no first in a row of short reach unless a second, or the end of its block, is near.
fn parts(context: &Context, table: &Table, possible: Rows) -> Vec<Parts> {
    let mut all = vec![Parts::default(); context.steps.len()];
    for block in context.graph.blocks() {
        let mut ahead = [Rows::MAX; NEAR];
        for (parts, step) in std::iter::zip(&mut all[block.instructions()], &context.steps[block.instructions()]).rev()
        {
            *parts = table.parts(step.class);
            parts.first &= possible & (!table.near | ahead[0] | ahead[1]);
            if step.states > 0 {
                ahead = [parts.second, ahead[0]];
            }
        }
    }
    all
}

/// The hazards at the start of the list that no distance ends. They pile up, and most instructions need not see them.
#[derive(Default)]
struct Lasting {
    count: usize,
    /// Those of any of them.
    rows: Rows,
}

struct Engine<'a> {
    context: &'a Context<'a>,
    table: &'a Table,
    /// The rows whose second instruction occurs in this function.
    possible: Rows,
    parts: &'a [Parts],
    counting: Counting,
    faults: Faults,
    /// What the current instruction runs into.
    hits: Vec<Fault>,
    /// What it hands on to the next rows of chains.
    handed_on: Vec<(Carry, Open)>,
    lasting: Lasting,
}

impl Engine<'_> {
    fn run(&mut self, node: usize, hazards: &mut Hazards) {
        let Context { graph, steps, .. } = self.context;
        let block = self.context.block(node);
        self.faults.restart(node);
        self.lasting = Lasting::default();
        let mut crowded = CROWDED;
        for index in block.instructions() {
            let (step, operands) = (&steps[index], graph.operands(index));
            let parts = &self.parts[index];
            if !hazards.0.is_empty() {
                let unconcerned = if self.lasting.rows & parts.second == 0 { self.lasting.count } else { 0 };
                self.test(index, parts.second, &mut hazards.0[unconcerned..]);
                if !self.hits.is_empty() {
                    self.report(node, &mut hazards.0);
                }
                if !self.handed_on.is_empty() {
                    let unchanged = self.handed_on.extract_if(.., |(carry, _)| *carry == Carry::Unchanged);
                    hazards.0.extend(unchanged.map(|(_, open)| open));
                }
                self.end_early(index, &mut hazards.0);
                let cleared = if step.is(UNKNOWN) { Rows::MAX } else { parts.clears };
                self.pass(&mut hazards.0, cleared, ticks(step));
                hazards.0.extend(self.handed_on.drain(..).map(|(_, open)| open));
            }
            self.open(index, step, operands, parts.first, &mut hazards.0);
            if hazards.0.len() > crowded {
                hazards.0.retain(|open| open.rows != 0);
                hazards.settle();
                self.lasting = Lasting::default();
                crowded = CROWDED.max(2 * hazards.0.len());
            }
        }
        if self.context.paths.skips_callee(node) {
            hazards.0.clear();
        }
        hazards.0.retain(|open| open.rows != 0);
        // A distance that no row looks at must not tell two states apart.
        for open in hazards.0.iter_mut() {
            for (age, reaching) in open.ages.iter_mut().zip(&self.table.reaching) {
                *age *= u8::from(open.rows & !reaching[usize::from(FAR)] != 0);
            }
        }
    }

    #[inline]
    fn open(&self, index: usize, step: &Step, operands: &[Operand], rows: Rows, hazards: &mut Vec<Open>) {
        if rows == 0 {
            return;
        }
        let mut open = |span, rows: Rows| {
            if rows != 0 {
                let queue = step.queue.filter(|_| rows & self.table.until_retired != 0);
                let (partner, detail, first) = (RegisterSpan::default(), step.detail, index as u32);
                let life = if step.is(MFMA) { matrix::longest_need(step) } else { u8::MAX };
                hazards.push(Open {
                    span,
                    partner,
                    rows,
                    detail,
                    life,
                    queue,
                    ages: [0; CLOCKS],
                    queue_distance: 0,
                    first,
                });
            }
        };
        open(RegisterSpan::default(), rows & self.table.firsts.plain);
        operands.iter().for_each(|operand| open(operand.span, rows & self.table.firsts.of(operand)));
    }

    /// Lets an instruction go by.
    #[inline(always)]
    fn pass(&mut self, hazards: &mut Vec<Open>, cleared: Rows, ticks: [u8; CLOCKS]) {
        if self.lasting.rows & cleared != 0 {
            self.lasting = Lasting::default();
        }
        let mut kept = self.lasting.count;
        for index in self.lasting.count..hazards.len() {
            let mut open = hazards[index];
            open.rows &= !cleared;
            for (clock, age) in open.ages.iter_mut().enumerate() {
                *age = age.saturating_add(ticks[clock]).min(FAR);
                open.rows &= self.table.reaching[clock][usize::from(*age)];
            }
            hazards[kept] = open;
            kept += usize::from((open.rows != 0) & (open.ages[Clock::States as usize] < open.life));
        }
        hazards.truncate(kept);
        while let Some(open) = hazards.get(self.lasting.count).filter(|open| open.rows & self.table.timed == 0) {
            self.lasting = Lasting { count: self.lasting.count + 1, rows: self.lasting.rows | open.rows };
        }
    }

    /// Ends the hazards whose first instruction is retired, or whose registers are rewritten.
    #[inline]
    fn end_early(&self, index: usize, hazards: &mut [Open]) {
        let Context { graph, steps, .. } = self.context;
        let step = &steps[index];
        if self.possible & self.table.until_retired != 0 && step.is(WAIT | VMEM | LDS) {
            let waits = waits_of_step(graph, index, step).unwrap_or_default();
            let entered = Queue::entered_by(graph.target().processor, step);
            for open in hazards.iter_mut() {
                let Some(queue) = open.queue else { continue };
                if self.counting.retires(&waits, queue, open.queue_distance) {
                    open.rows &= !self.table.until_retired;
                }
                open.queue_distance +=
                    u8::from(entered.follows(queue) && open.queue_distance < self.counting.max(queue));
            }
        }
        if self.possible & self.table.until_rewritten != 0 && step.is(VALU | SALU | SMEM) {
            for written in graph.operands(index).iter().filter(|operand| operand.writes()).map(|operand| operand.span) {
                let rewritten =
                    hazards.iter_mut().filter(|open| written.overlaps(open.span) || written.overlaps(open.partner));
                rewritten.for_each(|open| open.rows &= !self.table.until_rewritten);
            }
        }
    }

    #[inline]
    fn test(&mut self, index: usize, seconds: Rows, hazards: &mut [Open]) {
        let (table, operands) = (self.table, self.context.graph.operands(index));
        for open in hazards.iter_mut().filter(|open| open.rows & seconds != 0) {
            let rows = open.rows & seconds;
            if rows & table.seconds.plain != 0 {
                self.judge(index, None, rows & table.seconds.plain, open);
            }
            let on_any_registers = rows & !table.needs_overlap & !table.seconds.plain;
            for operand in operands {
                let fitting = if operand.span.overlaps(open.span) { rows } else { on_any_registers };
                if fitting != 0 && fitting & table.seconds.of(operand) != 0 {
                    self.judge(index, Some(operand), fitting & table.seconds.of(operand), open);
                }
            }
        }
    }

    fn judge(&mut self, index: usize, operand: Option<&Operand>, rows: Rows, open: &mut Open) {
        let Context { graph, steps, .. } = self.context;
        let pair = Pair {
            processor: graph.target().processor,
            first: &steps[open.first as usize],
            graph,
            steps,
            indices: [open.first as usize, index],
            span: open.span,
            partner: open.partner,
            second: &steps[index],
            operand,
        };
        for number in ones(rows) {
            let row = &self.table.rows[number];
            let used = operand.map_or(open.span, |operand| operand.span);

            let (clock, reach) = row.reach.first().map_or((None, 1), |&(clock, reach)| (Some(clock), reach));
            let (found, need) = (clock.map_or(0, |clock| open.ages[clock as usize]), (row.need)(&pair));
            let needed = need.warning.max(need.error).min(reach);
            if found >= needed {
                continue;
            }
            let span = if row.needs_overlap { used.common(open.span) } else { open.span };
            if let Some(carry) = self.table.carry(number) {
                let next = Open { rows: 1 << (number + 1), ..*open };
                let restarted = Open { ages: [0; CLOCKS], first: index as u32, ..next };
                self.handed_on.push(match carry {
                    Carry::Unchanged => (carry, next),
                    Carry::Restart => (carry, Open { span, ..restarted }),
                    Carry::Partner => (carry, Open { partner: used, ..restarted }),
                });
                continue;
            }
            let remedy = match row.cure {
                Cure::Fixed(remedy) => remedy,
                Cure::WaitVdst { at_most } => Remedy { wait_vdst: Some(found.min(at_most)), ..Remedy::default() },
                Cure::Distance if clock == Some(Clock::Valus) => Remedy { valus: needed - found, ..Remedy::default() },
                Cure::Distance => Remedy { states: needed - found, ..Remedy::default() },
            };
            let wording = row.wording.unwrap_or(match (row.needs_overlap, span == RegisterSpan::default()) {
                (true, _) if row.second.only_writes() => "{second} writes {registers} too soon after {first} {did} it",
                (true, _) => "{second} {does} {registers} too soon after {first} {did} it",
                (false, false) => "{second} comes too soon after {first} {did} {registers}",
                (false, true) => "{second} comes too soon after {first}",
            });
            let severity = row.severity.min(if found < need.error { Severity::Error } else { row.disputed });
            let unit = if clock == Some(Clock::Valus) { "VALU instruction" } else { "wait state" };
            let gap = matches!(row.cure, Cure::Distance).then_some(Gap { found, needed, unit });
            self.hits.push(Fault {
                gap,
                ..Fault::new(row.rule, severity, index, wording).after(open.first, span).with_remedy(remedy)
            });
            // Once said is enough, unless it is allowed here or a later pair may be worse.
            let is_allowed = self.context.level(row.rule, index) == Some(super::rules::Level::Allow);
            if severity == row.severity && !is_allowed && self.context.purpose != Purpose::Inventory {
                open.rows &= !(1 << number);
            }
        }
    }

    /// Records the hits, and goes on as if they had been repaired, so that one missing instruction is one finding.
    fn report(&mut self, node: usize, hazards: &mut Vec<Open>) {
        let (assumed, _) = self.faults.record(self.context, node, &mut self.hits);
        let valus = assumed.valus + u8::from(assumed.events & VALU != 0);
        let states = assumed.states.max(valus).max(u8::from(assumed.classes() != 0));
        self.pass(hazards, self.table.parts(assumed.classes()).clears, [states, valus, 0, 0]);
    }
}

/// How far an instruction moves each clock.
#[inline]
fn ticks(step: &Step) -> [u8; CLOCKS] {
    [step.states, step.is(VALU).into(), step.is(TRANS).into(), step.is(WRITES_SGPR).into()]
}
