//! What refers to what in a code object, and which of that cannot be told. Code may move only as far as this is known.
//!
//! Source spells each link with labels, so that it follows an edit. A [`Doubt`] is what is left: an edit that moves the
//! code which it concerns is refused.

mod addresses;
mod doubt;
mod tables;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_isa::{Flow, Instruction, Opcode};
use wavelens_object::code_object::{Relocation, RelocationKind};
use wavelens_object::stream::pc_relative::{Purpose, Reference, Uses};
use wavelens_object::stream::{Reached, Transfer};
use wavelens_object::{CodeObject, Function, Stream};

pub use addresses::{holds_data, is_data, is_variable};
pub use doubt::{Cause, Concern, Doubt};

/// A section's index, and an address in that section.
pub type Spot = (usize, u64);

#[derive(Default)]
pub struct Links {
    /// The jumps, branches and calls whose operand says where they lead, each with its section.
    pub branches: Vec<(usize, Transfer)>,
    pub addresses: Vec<Address>,
    pub entries: Vec<Entry>,
    /// The places of the pointers in data that only look as if they led into code.
    pub biased_pointers: FxHashSet<Spot>,
    /// What lies in functions and is not to be spelled as instructions, by place.
    pub stretches: Vec<Stretch>,
    /// The functions that the one before them runs on into.
    pub continuations: FxHashSet<Spot>,
    /// The functions that refer to other code, or that something enters other than at their start.
    pub tied: FxHashSet<Spot>,
    pub doubts: Vec<Doubt>,
}

/// An address that code makes from the program counter.
pub struct Address {
    pub section: usize,
    pub reference: Reference,
    purpose: Purpose,
    /// `None` if it lies in no section, or in another file.
    pub target: Option<Spot>,
    /// Whether it is for data that lies elsewhere, as in `table[year - 2100]`. It stays where it points.
    pub is_biased: bool,
}

/// A number in data that is the distance from a base to some code.
pub struct Entry {
    pub spot: Spot,
    pub size: u8,
    pub base: Base,
    pub target: Spot,
}

#[derive(Clone, Copy)]
pub enum Base {
    Place(Spot),
    /// The program counter that the instruction there reads.
    Pc(Spot),
}

pub struct Stretch {
    pub section: usize,
    pub range: Range<u64>,
    pub kind: StretchKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StretchKind {
    Data,
    /// The `s_nop`s before a kernel's second entry, of which there may be none.
    EntryPadding,
}

impl Base {
    /// The place that distances count from.
    pub fn spot(self) -> Spot {
        match self {
            Base::Place(spot) => spot,
            Base::Pc((section, reader)) => (section, reader.wrapping_add(4)),
        }
    }
}

/// The state of the search for an object's links.
struct Survey<'a> {
    object: &'a CodeObject,
    links: Links,
    /// Each jump through a table: its place, the table, the base and the size of an entry.
    table_jumps: Vec<(Spot, Option<Spot>, Option<Base>, u8)>,
    /// The jumps and calls that lead to no known place, each with its section.
    unknown_transfers: Vec<(usize, Transfer)>,
    /// For each function, where it is entered in ways that its own branches do not show.
    entered: FxHashMap<Spot, Vec<u64>>,
    /// Each instruction or pointer that hands on the address of a function's start, with that start.
    handed_on: Vec<(Spot, Spot)>,
    /// What can run of the few functions that need a closer look.
    inspected: FxHashMap<Spot, Inspection<'a>>,
}

struct Inspection<'a> {
    stream: Stream<'a>,
    reached: Reached<'a>,
    /// The stretches that are not reached, and are more than padding.
    gaps: Vec<Range<u64>>,
}

impl Links {
    pub fn of(object: &CodeObject) -> Links {
        let (table_jumps, unknown_transfers, entered, handed_on, inspected) = Default::default();
        let mut survey =
            Survey { object, links: Links::default(), table_jumps, unknown_transfers, entered, handed_on, inspected };
        for same in object.functions().chunk_by(|a, b| start_of(a) == start_of(b)) {
            survey.function(&same[0]);
        }
        survey.virtual_tables();
        survey.jump_tables();
        survey.classify_addresses();
        survey.classify_pointers();
        survey.doubt_function_pointers();
        survey.explain_unknown_transfers();
        survey.finish()
    }

    /// The stretches of a function.
    pub fn stretches_in(&self, function: &Function) -> &[Stretch] {
        let before =
            |address| self.stretches.partition_point(|it| (it.section, it.range.start) < (function.section, address));
        &self.stretches[before(function.address)..before(function.end())]
    }
}

pub fn start_of(function: &Function) -> Spot {
    (function.section, function.address)
}

/// The place of an address that is seen from the section `from`.
fn locate(object: &CodeObject, from: usize, address: u64) -> Option<Spot> {
    let own = &object.sections()[from];
    let section = object.section_at(address).or((address.wrapping_sub(own.address) <= own.size).then_some(from));
    section.map(|section| (section, address))
}

/// Where a relocation in a section points, with its addend.
fn pointee(object: &CodeObject, section: usize, relocation: &Relocation) -> Option<Spot> {
    let addend = object.addend(section, relocation);
    match &relocation.symbol {
        _ if relocation.known_kind().is_none_or(RelocationKind::uses_got) => None,
        Some(symbol) => Some((symbol.section?, symbol.address.wrapping_add_signed(addend))),
        None => Some((object.section_at(addend as u64)?, addend as u64)),
    }
}

impl<'a> Survey<'a> {
    fn function(&mut self, function: &'a Function) {
        let (object, section, stream) = (self.object, function.section, Stream::of(function));
        for transfer in stream.transfers.iter().filter(|transfer| transfer.is_direct()) {
            self.links.branches.push((section, *transfer));
            if let Some(target) = transfer.target.filter(|target| !(function.address..function.end()).contains(target))
            {
                self.enter(Some(function), locate(object, section, target));
            }
        }
        let is_code = |at| locate(object, section, at).is_some_and(|(index, _)| object.sections()[index].is_code());
        let Uses { references, tables, lost, past_returns, unknown_transfers } = stream.pc_uses(&is_code);
        let first = self.links.addresses.len();
        for (reference, purpose) in references {
            let target = self.target_of(section, &reference);
            self.links.addresses.push(Address { section, reference, purpose, target, is_biased: false });
        }
        for jump in tables {
            let target = |index: usize| self.links.addresses[first + index].target;
            let base = jump.base.map_or(Some(Base::Pc((section, jump.start))), |base| target(base).map(Base::Place));
            self.table_jumps.push(((section, jump.jump), target(jump.table), base, jump.entry_size));
            jump.base.into_iter().for_each(|base| self.links.addresses[first + base].purpose = Purpose::Code);
        }
        let concern = Concern::FunctionAndCallees(start_of(function));
        lost.into_iter().for_each(|at| self.doubt((section, at), Cause::LostPc, concern));
        past_returns.into_iter().for_each(|at| self.doubt((section, at), Cause::PastReturn, Concern::Anything));
        self.unknown_transfers.extend(unknown_transfers.into_iter().map(|transfer| (section, transfer)));
        self.find_stretches(&stream);
        self.find_continuation(&stream);
    }

    fn target_of(&self, section: usize, reference: &Reference) -> Option<Spot> {
        let (object, low) = (self.object, &reference.low);
        let words = low.address..low.address.saturating_add(low.instruction.size() as u64);
        match object.relocations_in(section, words).first().filter(|_| !object.is_linked()) {
            None => locate(object, section, reference.target),
            Some(relocation) => {
                // The addend also makes up for the way from the program counter to the literal.
                let (home, address) = pointee(object, section, relocation)?;
                let way = relocation.address.wrapping_sub(reference.start).wrapping_sub(4);
                Some((home, address.wrapping_sub(way).wrapping_add_signed(low.bias)))
            }
        }
    }

    fn find_stretches(&mut self, stream: &Stream) {
        let function = stream.function();
        let mut add = |range, kind| self.links.stretches.push(Stretch { section: function.section, range, kind });
        for (restart, _) in stream.runs().skip(1) {
            add(stream.instruction_around(restart.wrapping_sub(4))..restart, StretchKind::Data);
        }
        if let Some(entry) = function.second_entry().filter(|&entry| stream.has_instruction_at(entry)) {
            let is_nop = |address: &u64| {
                let word = &function.code[address.wrapping_sub(function.address) as usize..][..4];
                stream.has_instruction_at(*address) && word == wavelens_object::code_object::NOP
            };
            let nops = (function.address..entry).rev().skip(3).step_by(4).take_while(is_nop);
            add(nops.last().unwrap_or(entry)..entry, StretchKind::EntryPadding);
        }
    }

    fn find_continuation(&mut self, stream: &Stream) {
        let function = stream.function();
        let after = function.end().wrapping_add(function.padding as u64);
        let next = self.object.function_at(function.section, after).filter(|next| next.address == after);
        let Some(next) = next.filter(|next| !next.is_entry() && function.code.len() >= 4) else { return };
        let last = stream.instruction_around(function.end().wrapping_sub(1));
        // A compiled function ends in a call or a trap only if that does not come back.
        let runs_on = |last: Instruction| {
            matches!(last.flow(), Flow::Next | Flow::Branch(_)) && last.opcode() != Some(Opcode::S_TRAP)
        };
        let code = &function.code[last.wrapping_sub(function.address) as usize..];
        if function.target.decode(code).is_some_and(runs_on) && stream.reached([]).covers(last) {
            self.links.continuations.insert(start_of(next));
            self.links.tied.insert(start_of(next));
            self.enter(Some(function), Some(start_of(next)));
        }
    }

    /// Notes that some function, or some data, leads to a place of code.
    fn enter(&mut self, from: Option<&Function>, target: Option<Spot>) {
        let Some((target, function)) = target.and_then(|it| Some((it.1, self.object.function_at(it.0, it.1)?))) else {
            return;
        };
        self.links.tied.extend(from.map(start_of).filter(|&from| from != start_of(function)));
        self.links.tied.extend((target != function.address).then_some(start_of(function)));
        self.entered.entry(start_of(function)).or_default().push(target);
    }

    /// A function's instructions, and those of them that can run.
    fn inspect(&mut self, function: &'a Function) -> &Inspection<'a> {
        self.inspected.entry(start_of(function)).or_insert_with(|| {
            let stream = Stream::of(function);
            let reached = stream.reached(self.entered.get(&start_of(function)).into_iter().flatten().copied());
            Inspection { gaps: reached.gaps().collect(), stream, reached }
        })
    }

    fn doubt(&mut self, spot: Spot, cause: Cause, concern: Concern) {
        self.links.doubts.push(Doubt { spot, cause, concern });
    }

    /// Forgets what was read from words that have turned out to be data.
    fn finish(self) -> Links {
        let mut links = self.links;
        links.stretches.sort_by_key(|stretch| (stretch.section, stretch.range.start));
        links.stretches.dedup_by(|later, first| {
            let overlaps = later.section == first.section && later.range.start < first.range.end;
            if overlaps && later.kind == StretchKind::Data {
                first.range.end = first.range.end.max(later.range.end);
            } else if overlaps {
                later.range.start = first.range.end.min(later.range.end);
            }
            overlaps && later.kind == StretchKind::Data
        });
        let is_code = |spot: Spot| {
            let before = &links.stretches[..links.stretches.partition_point(|it| (it.section, it.range.start) <= spot)];
            before.last().is_none_or(|last| last.section != spot.0 || last.range.end <= spot.1)
        };
        links.branches.retain(|(section, branch)| is_code((*section, branch.address)));
        links.addresses.retain(|address| is_code((address.section, address.reference.start)));
        links.doubts.retain(|doubt| matches!(doubt.cause, Cause::Distance | Cause::OneWay) || is_code(doubt.spot));
        links
    }
}
