//! Keeps every distance on its target when a repair moves code.
//!
//! Where source has a label, the assembler does that. Where it has a number, the number is corrected. Where neither can
//! be shown to hold, the repair is refused, as [`patch`](crate::patch) refuses it in a binary.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use wavelens_base::{Error, Result};
use wavelens_object::code_object::PRELOAD_ENTRY;
use wavelens_object::{Function, Stream};

use super::Source;
use super::rewrite::{self, Change};
use crate::links::{Address, Concern, Doubt, Entry, Links, Spot, start_of};

/// Where each statement of a source went when changes were made to it.
pub(super) struct Growth {
    /// By old index: the new index of the first line that was put before it, of itself, and of the last line after it.
    moved: Vec<[usize; 3]>,
}

impl Growth {
    pub fn new(source: &Source, changes: &BTreeMap<usize, Change>, before_calls: &BTreeMap<usize, usize>) -> Growth {
        let mut next = 0;
        let moved = source.statements.iter().enumerate().map(|(index, statement)| {
            let change = rewrite::site(source, statement).ok().and_then(|site| changes.get(&site.span.start));
            let before_call = before_calls.get(&index).map_or(0, |call| changes[call].before.len());
            let replacement = change.and_then(|change| change.replacement.as_ref()).map_or(1, |(_, lines)| lines.len());
            let (first, own) = (next, next + before_call + change.map_or(0, |change| change.before.len()));
            next = own + replacement + change.map_or(0, |change| change.after.len());
            [first, own, next - 1]
        });
        Growth { moved: moved.collect() }
    }
}

/// The changes to `new` that make its distances lead where those of `old` did. `links` are those of `old`.
pub(super) fn corrections(
    old: &Source,
    links: &Links,
    new: &Source,
    growth: &Growth,
) -> Result<BTreeMap<usize, Change>> {
    if growth.moved.last().map_or(0, |[.., last]| last + 1) != new.statements.len() {
        return Err(Error::usage("it assembles to other statements once code has moved, so a repair is not safe"));
    }
    let mut mover = Mover { old, new, growth, addends: [old, new].map(addends), changes: BTreeMap::new() };
    let now = Links::of(&new.object);
    if !old.assembly.is_movable {
        links.doubts.iter().try_for_each(|doubt| mover.doubt(doubt))?;
    }
    old.object.functions().iter().try_for_each(|function| mover.second_entry(function))?;

    let branches = FxHashMap::from_iter(now.branches.iter().map(|(section, it)| ((*section, it.address), it.target)));
    for same_function in
        links.branches.chunk_by(|a, b| old.function_of((a.0, a.1.address)) == old.function_of((b.0, b.1.address)))
    {
        let function = old.object.function_at(same_function[0].0, same_function[0].1.address);
        let reached = std::cell::LazyCell::new(|| function.map(|function| Stream::of(function).reached([])));
        for &(section, ref branch) in same_function {
            let is_written =
                old.holder(section, branch.address).is_some_and(|index| old.statements[index].is_instruction);
            // Words of data that merely look like a branch are left alone.
            if is_written || reached.as_ref().is_some_and(|reached| reached.covers(branch.address)) {
                let target = branches.get(&(section, mover.moved((section, branch.address)))).copied().flatten();
                mover.branch((section, branch.address), branch.target, target)?;
            }
        }
    }
    let addresses = FxHashMap::from_iter(now.addresses.iter().map(|it| ((it.section, it.reference.low.address), it)));
    for address in &links.addresses {
        let low = mover.moved((address.section, address.reference.low.address));
        mover.address(address, addresses.get(&(address.section, low)).copied())?;
    }
    if mover.changes.is_empty() {
        let entries = FxHashMap::from_iter(now.entries.iter().map(|entry| (entry.spot, entry.target.1)));
        links.entries.iter().try_for_each(|entry| mover.entry(entry, &entries))?;
    }
    Ok(mover.changes)
}

impl Source {
    fn function_of(&self, (section, address): Spot) -> Option<Spot> {
        self.object.function_at(section, address).map(start_of)
    }

    /// Such as `` `s_branch 4` on line 7 ``.
    fn quoted(&self, (section, address): Spot) -> String {
        let span = self.span_at(section, address);
        let line = self.map().locate(span.start).map_or(0, |location| location.line);
        format!("`{}` on line {line}", wavelens_base::names::printable(self.map().text(span)))
    }
}

/// What each statement adds to the symbol of its relocation.
fn addends(source: &Source) -> FxHashMap<usize, i64> {
    let sections = source.assembly.object.as_ref().map_or(&[][..], |made| &made.sections);
    let runs = source.statements.chunk_by(|a, b| a.section == b.section);
    let relocations = runs.flat_map(|run| {
        sections[run[0].place.section].relocations.iter().map(|relocation| (run[0].section, relocation))
    });
    relocations
        .filter_map(|(section, relocation)| Some((source.holder(section, relocation.offset)?, relocation.addend)))
        .collect()
}

struct Mover<'a> {
    old: &'a Source,
    new: &'a Source,
    growth: &'a Growth,
    /// Of the old source and of the new.
    addends: [FxHashMap<usize, i64>; 2],
    changes: BTreeMap<usize, Change>,
}

impl Mover<'_> {
    fn offset(&self, statement: usize) -> u64 {
        self.new.statements[statement].place.offset
    }

    /// The new address of what was at a place.
    fn moved(&self, (section, address): Spot) -> u64 {
        self.old.holder(section, address).map_or(address, |index| {
            self.offset(self.growth.moved[index][1]).wrapping_add(address - self.old.statements[index].place.offset)
        })
    }

    /// Where a jump to an old place must go now: to the first of what was put before it.
    fn landing(&self, spot: Spot) -> u64 {
        match self.old.holder(spot.0, spot.1).filter(|&index| self.old.statements[index].place.offset == spot.1) {
            Some(index) => self.offset(self.growth.moved[index][0]),
            None => self.moved(spot),
        }
    }

    /// The new addresses that a label of an old place may have. It stands between two statements, perhaps beside padding.
    fn window(&self, spot: Spot) -> RangeInclusive<u64> {
        let (old, moved) = (&self.old.statements, &self.growth.moved);
        let next = old.partition_point(|it| (it.section, it.place.offset) < spot);
        let is_beside = |index: &usize| old.get(*index).is_some_and(|it| it.section == spot.0);
        let first = next.checked_sub(1).filter(is_beside).map(|before| self.offset(moved[before][2]) + 1);
        let last = Some(next).filter(is_beside).map(|next| self.offset(moved[next][1]));
        match (first, last) {
            (None, None) => spot.1..=spot.1,
            _ => first.unwrap_or(0)..=last.unwrap_or(self.new.object.sections()[spot.0].size),
        }
    }

    /// By how much the statement at `site` falls short of an old target, if it now leads to `now`.
    fn shortfall(&self, site: Spot, target: Spot, now: u64) -> i64 {
        let is_number = self.statement(site).is_none_or(|index| {
            let statement = &self.new.statements[index];
            !statement.is_instruction || self.new.is_plain(statement)
        });
        if !is_number && self.is_labelled(target, now) { 0 } else { self.landing(target).wrapping_sub(now) as i64 }
    }

    /// Whether an address is where a label of an old place would be now, and not in the middle of an instruction.
    fn is_labelled(&self, target: Spot, now: u64) -> bool {
        let is_start = |source: &Source, address| {
            source.holder(target.0, address).is_some_and(|index| source.statements[index].place.offset == address)
        };
        self.window(target).contains(&now) && (is_start(self.new, now) || !is_start(self.old, target.1))
    }

    /// The index in the new source of the statement that was at a place.
    fn statement(&self, (section, address): Spot) -> Option<usize> {
        Some(self.growth.moved[self.old.holder(section, address)?][1])
    }

    fn doubt(&self, doubt: &Doubt) -> Result<()> {
        let functions = self.old.object.functions();
        let has_moved = |function: &&Function| {
            [function.address, function.end() - 1].into_iter().any(|at| self.moved((function.section, at)) != at)
        };
        let own = |start: Spot| self.old.object.function_at(start.0, start.1).filter(has_moved);
        let moved = match doubt.concern {
            Concern::Function(start) | Concern::Address(start) => own(start),
            Concern::FunctionAndCallees(start) => {
                own(start).or_else(|| functions.iter().filter(|it| !it.is_entry()).find(has_moved))
            }
            Concern::Anything => functions.iter().find(has_moved),
            Concern::Order(..) => None,
        };
        let Some(function) = moved else { return Ok(()) };
        let is_code = self.old.object.sections()[doubt.spot.0].is_code();
        let subject = if is_code { self.old.quoted(doubt.spot) } else { doubt.subject(&self.old.object) };
        let refusal = doubt.refusal(&subject, function);
        Err(Error::usage(format_args!(
            "it is not repaired, since {}; {}",
            refusal.message,
            refusal.help.unwrap_or_default()
        )))
    }

    fn second_entry(&self, function: &Function) -> Result<()> {
        let Some(entry) = function.second_entry().map(|address| (function.section, address)) else { return Ok(()) };
        if self.landing(entry) == self.landing(start_of(function)).wrapping_add(PRELOAD_ENTRY) {
            return Ok(());
        }
        Err(Error::usage(format_args!(
            "a repair would move {}, where a launch starts that has preloaded the arguments; pad up to it with `.p2align 8`",
            self.old.quoted(entry)
        )))
    }

    fn branch(&mut self, site: Spot, target: Option<u64>, now: Option<u64>) -> Result<()> {
        let is_linked = self.old.object.relocations_in(site.0, site.1..site.1.saturating_add(8)).is_empty();
        let is_near = target.is_some_and(|target| self.old.object.sections()[site.0].has_code_at(target));
        let Some(target) = target.filter(|_| is_linked || is_near) else { return Ok(()) };
        let now = now.ok_or_else(|| self.refusal(site))?;
        let (short, from) = (self.shortfall(site, (site.0, target), now), self.moved(site));
        self.correct(site, short, |text, is_number, size| {
            match text.rfind([' ', '\t', ',']).filter(|_| is_number && size == 4) {
                Some(last) => format!("{}{}", &text[..=last], (now.wrapping_sub(from) as i64 + short) / 4 - 1),
                None => format!("{text}{short:+}"),
            }
        })
    }

    fn address(&mut self, old: &Address, now: Option<&Address>) -> Result<()> {
        let (section, reference) = (old.section, &old.reference);
        let (low, mut is_relocated) = ((section, reference.low.address), false);
        let now = now.ok_or_else(|| self.refusal(low))?;
        for site in [reference.low].into_iter().chain(reference.high).map(|carrier| (section, carrier.address)) {
            let before = self.old.holder(site.0, site.1).and_then(|index| self.addends[0].get(&index));
            let after = self.statement(site).and_then(|index| self.addends[1].get(&index));
            // Such an addend holds the distance from the `s_getpc_b64` to the literal.
            if let (Some(before), Some(after)) = (before, after) {
                let grown = (self.moved(site) - site.1).wrapping_sub(now.reference.start - reference.start) as i64;
                let short = grown - (after - before);
                self.correct(site, short, |text, _, _| format!("{text}{short:+}"))?;
                is_relocated = true;
            }
        }
        let short = match old.target.zip(now.target) {
            Some((target, (_, now))) if !is_relocated => self.shortfall(low, target, now),
            Some((target, (_, now)))
                if self.changes.is_empty() && !self.is_labelled(target, now) && now != self.landing(target) =>
            {
                return Err(self.refusal(low));
            }
            None if !is_relocated && old.target.is_some() => {
                self.landing((section, reference.target)).wrapping_sub(now.reference.target) as i64
            }
            // What lies outside the source stays where it is.
            None if !is_relocated
                && self.statement(low).is_some_and(|index| self.new.is_plain(&self.new.statements[index])) =>
            {
                reference.target.wrapping_sub(now.reference.target) as i64
            }
            _ => 0,
        };
        let short = if reference.is_subtracted { -short } else { short };
        self.correct(low, short, |text, _, _| format!("{text}{short:+}"))
    }

    /// `targets` has where each entry of the new source leads.
    fn entry(&self, entry: &Entry, targets: &FxHashMap<Spot, u64>) -> Result<()> {
        match targets.get(&(entry.spot.0, self.moved(entry.spot))) {
            Some(&now) if now == self.landing(entry.target) || self.is_labelled(entry.target, now) => Ok(()),
            _ => Err(Error::usage(format_args!(
                "a repair would move {}, which a table of distances leads to; write its entries as differences of labels",
                self.old.quoted(entry.target)
            ))),
        }
    }

    fn refusal(&self, site: Spot) -> Error {
        Error::usage(format_args!("a repair would move the target of {}; use a label there", self.old.quoted(site)))
    }

    /// Rewrites the instruction at `site` if it is `short`, given its text, whether that is plain, and its size.
    fn correct(&mut self, site: Spot, short: i64, rewritten: impl FnOnce(&str, bool, usize) -> String) -> Result<()> {
        let Some(statement) = self.statement(site).filter(|_| short != 0).map(|index| &self.new.statements[index])
        else {
            return Ok(());
        };
        let written = rewrite::site(self.new, statement).ok().filter(|it| it.is_verbatim && statement.is_instruction);
        let span = written.ok_or_else(|| self.refusal(site))?.span;
        let text = String::from_utf8_lossy(self.new.map().text(statement.place.text.clone()));
        let code = self.new.object.sections()[site.0].data_at(statement.place.offset, 32);
        let size = statement.place.target.decode(&code).map_or(0, |instruction| instruction.size());
        let text = rewritten(&text, self.new.is_plain(statement), size);
        self.changes.entry(span.start).or_default().replacement = Some((span.end, vec![text]));
        Ok(())
    }
}
