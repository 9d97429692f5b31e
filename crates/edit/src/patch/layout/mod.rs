//! Gives each function and each piece of data of a draft its place.
//!
//! Everything starts out pinned to its old address. A function that outgrows its place moves alone, to the end of its
//! section or to a new one, and so does whatever the edit adds. Data never moves: `table[year - 2100]` compiles to an
//! address far from the table, so nothing tells which addresses would have to follow it.

mod join;
mod parts;
mod pins;

use object::elf;
use wavelens_assembler::{Assembly, Object, Options, Pin, Pins, assemble};
use wavelens_base::limits;
use wavelens_isa::Diagnostic;
use wavelens_object::Input;
use wavelens_object::code_object::{Abi, Section};

use super::original::Original;
use crate::source::LAST_ALIGNMENT;
use crate::source::is_spelled_out;
pub use join::{counterparts, join};
pub use parts::{Contents, Part, is_rearranged};
use pins::Home;

const PAGE: u64 = 4096;
/// Code that moves keeps its place within so many bytes, so that kernels and loops stay aligned.
const CODE_ALIGNMENT: u64 = 256;

/// The places of what one section of the original holds.
pub struct Plan {
    /// The section's index in the assembly, and in the original.
    pub section: usize,
    pub original: usize,
    pub parts: Vec<Part>,
    /// Where the parts that have moved begin, and where the padding after them ends, from the section's start.
    pub added: std::ops::Range<u64>,
    /// Whether those are a section of their own, because other sections are in the way.
    pub is_added_apart: bool,
}

struct Layout<'a> {
    original: &'a Original,
    pins: Pins,
    /// For each pin.
    homes: Vec<Home>,
}

/// Assembles a draft until its parts have settled. There are no plans if the assembly has errors.
pub fn settle(original: &Original, draft: &Input, options: &Options) -> (Assembly, Vec<Plan>) {
    let mut layout = Layout::new(original);
    let mut round = 0;
    loop {
        let mut assembly = assemble(draft, &Options { pins: Some(layout.pins.clone()), ..options.clone() });
        let Some(object) = assembly.object.as_ref().filter(|_| !assembly.has_errors()) else {
            return (assembly, Vec::new());
        };
        let places = layout.pins.places.clone();
        round += 1;
        let within_limit = limits::ASSEMBLER_PASSES.check(round).map_err(|it| Diagnostic::error("limit", it.message()));
        match within_limit.map_err(Box::new).and_then(|()| layout.plan(object)) {
            Ok(plans) if layout.pins.places == places => return (assembly, plans),
            Ok(_) => {}
            Err(refusal) => {
                assembly.diagnostics.push(*refusal);
                return (assembly, Vec::new());
            }
        }
    }
}

impl Layout<'_> {
    /// Works out the places from the sizes in one assembly, and pins the labels there.
    fn plan(&mut self, object: &Object) -> Result<Vec<Plan>, Box<Diagnostic>> {
        let (contents, sections) = (Contents::of(object), self.original.object().sections());
        let (mut plans, counterparts) = (Vec::new(), counterparts(self.original.object(), object));
        for (index, old) in sections.iter().enumerate().filter(|(_, section)| has_address(section)) {
            let Some(section) = counterparts[index] else { continue };
            let room = self.room(old);
            let mut parts = self.parts(&contents, section, index)?;
            for part in &mut parts {
                self.decide(&contents, part, index, room)?;
            }
            let mut plan = Plan { section, original: index, parts, added: 0..0, is_added_apart: false };
            let staying = plan.parts.iter().filter(|part| !part.moves).map(|part| part.offset + part.size);
            let end = staying.fold(old.size, u64::max);
            self.add_at(&mut plan, object, end);
            plan.is_added_apart = !plan.added.is_empty() && plan.added.end > room;
            plans.push(plan);
        }

        // New sections go past all others, at the same place in a page as the one that they continue.
        let end_of = |plan: &Plan| if plan.is_added_apart { plan.added.start } else { plan.added.end };
        let ends = plans.iter().map(|plan| sections[plan.original].address.saturating_add(end_of(plan)));
        let loaded = sections.iter().filter(|it| it.is_loaded()).map(|it| it.address.saturating_add(it.size));
        let mut top = ends.chain(loaded).max().unwrap_or(0);
        for plan in plans.iter_mut().filter(|plan| plan.is_added_apart) {
            let start = sections[plan.original].address;
            self.add_at(plan, object, (top - start).saturating_add(PAGE) / PAGE * PAGE + PAGE);
            top = start.saturating_add(plan.added.end);
        }

        for plan in &plans {
            for (part, pin) in plan.parts.iter().filter_map(|part| Some((part, part.pin?))) {
                let spot = (plan.original, sections[plan.original].address.wrapping_add(part.offset));
                let has_lines = part.holds_code && self.original.has_dwarf() && !self.original.is_described(spot);
                self.pins.places[pin] = Pin { offset: part.offset, has_lines };
            }
        }
        Ok(plans)
    }

    /// How large a section may get before it meets the next one, or a page with other rights.
    fn room(&self, section: &Section) -> u64 {
        let object = self.original.object();
        let is_later = |other: &&Section| object.is_linked() && has_address(other) && other.address > section.address;
        let end = |next: &Section| if next.flags == section.flags { next.address } else { next.address / PAGE * PAGE };
        let next = object.sections().iter().filter(is_later).map(end).min();
        next.map_or(u64::MAX, |next| next.saturating_sub(section.address).max(section.size))
    }

    /// Decides whether a part stays.
    fn decide(&mut self, contents: &Contents, part: &mut Part, index: usize, room: u64) -> Result<(), Box<Diagnostic>> {
        let (object, body) = (self.original.object(), contents.body(part));
        let section = &object.sections()[index];
        let Some(old) = part.old.clone() else {
            (part.moves, part.size) = (true, body);
            return Ok(());
        };
        // The last part brings the section's own padding along.
        let fits = if old.end == section.size { part.size <= room - old.start } else { body <= old.end - old.start };
        let has_moved = part.pin.is_some_and(|pin| self.pins.places[pin].offset != old.start);
        if !has_moved && fits && !self.outdates_dwarf(contents, part, index) {
            part.size = if old.end == section.size { part.size } else { part.size.min(old.end - old.start) };
            return Ok(());
        }
        if (!has_moved || part.size > old.end - old.start) && self.pin_additions(contents, part, section) {
            part.size = part.size.min(old.end - old.start);
            return Ok(());
        }
        let name = self.name_of(index, old.start);
        let refusal = match () {
            _ if !part.holds_code => Diagnostic::error("patch", format!("the data at {name} has outgrown its place"))
                .with_help("data cannot move, so leave this as it is, and add the larger data under a new name"),
            _ if part.pin.is_none() => Diagnostic::error("patch", format!("the code at {name} has outgrown its place"))
                .with_help("put new code after a function, under a name of its own"),
            _ if old.start == 0 && matches!(object.abi(), Abi::Mesa | Abi::None) && !object.is_linked() && !fits => {
                Diagnostic::error("patch", format!("{name} has outgrown its place, and its driver starts it there"))
                    .with_help("`wavelens asm --format object` lays the whole source out anew")
            }
            _ => {
                (part.moves, part.size) = (true, body);
                return Ok(());
            }
        };
        Err(Box::new(refusal))
    }

    /// Whether a function has changed so that its DWARF would describe the wrong instructions. At a new address it is
    /// out of that DWARF's way, and can have a table of lines of its own.
    fn outdates_dwarf(&self, contents: &Contents, part: &Part, index: usize) -> bool {
        let (object, body) = (self.original.object(), contents.body(part));
        let (section, new) = (&object.sections()[index], &contents.object.sections[part.section]);
        let Some(old) = part.old.as_ref().filter(|_| part.pin.is_some() && part.holds_code) else { return false };
        let start = section.address.wrapping_add(old.start);
        let functions = part.functions(object, index);
        let is_entered_by_name = object.is_linked() || !matches!(object.abi(), Abi::Mesa | Abi::None);
        is_entered_by_name
            && self.original.is_described((index, start))
            && functions.iter().any(|it| it.address - start < body && is_rearranged(it, start, new))
    }

    /// Gives the parts that move their places, from an offset on.
    fn add_at(&self, plan: &mut Plan, object: &Object, start: u64) {
        let (original, mut end) = (self.original.object(), start);
        let section = &original.sections()[plan.original];
        for part in plan.parts.iter_mut().filter(|part| part.moves) {
            let least = if section.is_code() { CODE_ALIGNMENT } else { section.alignment.max(1) };
            let alignment = object.sections[part.section].alignment.max(least);
            let wanted = part.pin.map_or(0, |pin| self.homes[pin].offset);
            part.offset = end.saturating_add(wanted.wrapping_sub(end) % alignment);
            end = part.offset.saturating_add(part.size);
        }
        if end > start && section.is_code() {
            let last = original.functions().iter().rfind(|function| function.section == plan.original);
            let padding = last.map_or(0, |last| last.padding as u64);
            end = end.next_multiple_of(LAST_ALIGNMENT) + padding - padding % LAST_ALIGNMENT;
        }
        plan.added = start..end;
    }

    /// A place of the original, for a message.
    fn name_of(&self, section: usize, offset: u64) -> String {
        let object = self.original.object();
        let address = object.sections()[section].address.wrapping_add(offset);
        match object.symbols_in(section, address..=address).next() {
            Some(symbol) => format!("`{}`", wavelens_base::names::printable(&symbol.name)),
            None => format!("{address:#x}"),
        }
    }
}

/// Whether code may refer to what a section holds. Notes, and what is not loaded, may lie anywhere.
fn has_address(section: &Section) -> bool {
    is_spelled_out(section) && section.is_loaded() && section.kind != elf::SHT_NOTE
}
