//! Keeps branches and `s_getpc_b64` sequences on their targets, where source gives an offset as a number.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wavelens_analysis::flow::{Graph, Reach};
use wavelens_base::{Error, Result};
use wavelens_isa::{Flow, Instruction};
use wavelens_object::Function;
use wavelens_object::Stream;
use wavelens_object::stream::pc_relative::Reference;

use super::Source;
use super::rewrite::{self, Change};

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

/// The changes to `new` that make its offsets lead where those of `old` did.
pub(super) fn corrections(old: &Source, new: &Source, growth: &Growth) -> Result<BTreeMap<usize, Change>> {
    if growth.moved.last().map_or(0, |[.., last]| last + 1) != new.statements.len() {
        return Err(Error::usage("it assembles to other statements once code has moved, so a repair is not safe"));
    }
    let mut mover = Mover { old, new, growth, addends: [old, new].map(addends), changes: BTreeMap::new() };
    for function in old.object.functions() {
        let graph = LazyCell::new(|| Graph::of(function));
        let may_run = |address| {
            graph.index_at(address).is_some_and(|index| graph.blocks()[graph.block_of(index)].reach != Reach::Never)
        };
        let is_written =
            |address| old.holder(function.section, address).is_some_and(|index| old.statements[index].is_instruction);
        let transfers = function.instructions().filter(|(_, instruction)| instruction.flow() != Flow::Next);
        for (address, instruction) in transfers.filter(|&(address, _)| is_written(address) || may_run(address)) {
            match instruction.flow() {
                Flow::Jump(by) | Flow::Branch(by) | Flow::Call(by) => mover.branch(function.section, address, by)?,
                _ => {}
            }
        }
        Stream::of(function).references.iter().try_for_each(|found| mover.reference(function, found))?;
    }
    Ok(mover.changes)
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

/// Something at an old address, in the new source.
struct Moved {
    statement: usize,
    section: usize,
    address: u64,
}

impl Mover<'_> {
    fn moved(&self, section: usize, address: u64) -> Option<Moved> {
        let index = self.old.holder(section, address)?;
        let statement = self.growth.moved[index][1];
        let new = &self.new.statements[statement];
        Some(Moved {
            statement,
            section: new.section,
            address: new.place.offset + (address - self.old.statements[index].place.offset),
        })
    }

    /// Where a jump to an old address must go now: to the first of what was put before it.
    fn landing(&self, section: usize, address: u64) -> Option<u64> {
        let index =
            self.old.holder(section, address).filter(|&index| self.old.statements[index].place.offset == address);
        match index {
            Some(index) => Some(self.new.statements[self.growth.moved[index][0]].place.offset),
            None => self.moved(section, address).map(|moved| moved.address),
        }
    }

    fn code_at(&self, moved: &Moved) -> impl Iterator<Item = (u64, Instruction)> {
        let (start, target) = (moved.address, self.new.statements[moved.statement].place.target);
        let code = self.new.object.sections()[moved.section].data.get(start as usize..).unwrap_or_default();
        target.instructions(code).map(move |(offset, instruction)| (start + offset as u64, instruction))
    }

    /// A branch to a bare label moves by itself.
    fn branch(&mut self, section: usize, address: u64, by: i64) -> Result<()> {
        let (Some(moved), Some(wanted)) =
            (self.moved(section, address), self.landing(section, address.wrapping_add_signed(by)))
        else {
            return Ok(());
        };
        let Some((_, instruction)) = self.code_at(&moved).next() else { return Ok(()) };
        let (Flow::Jump(now) | Flow::Branch(now) | Flow::Call(now)) = instruction.flow() else { return Ok(()) };
        let short = wanted.wrapping_sub(moved.address.wrapping_add_signed(now)) as i64;
        let statement = &self.new.statements[moved.statement];
        let is_linked =
            self.old.object.relocations_in(section, address..address + instruction.size() as u64).is_empty();
        let is_number = self.new.is_plain(statement);
        if short == 0 || !is_linked || !is_number && statement.is_instruction && !self.has_arithmetic(moved.statement) {
            return Ok(());
        }
        self.correct(moved.statement, |text| {
            match text.rfind([' ', '\t', ',']).filter(|_| is_number && instruction.size() == 4) {
                Some(last) => format!("{}{}", &text[..=last], (now + short) / 4 - 1),
                None => format!("{text}{short:+}"),
            }
        })
    }

    fn has_arithmetic(&self, statement: usize) -> bool {
        self.new.map().text(self.new.statements[statement].place.text.clone()).iter().any(|byte| b"+-".contains(byte))
    }

    fn reference(&mut self, function: &Function, old: &Reference) -> Result<()> {
        let section = function.section;
        let Some(start) = self.moved(section, old.start) else { return Ok(()) };
        let mut is_linked = true;
        for carrier in std::iter::once(old.low).chain(old.high) {
            let Some(moved) = self.moved(section, carrier.address) else { continue };
            let before = self.old.holder(section, carrier.address).and_then(|index| self.addends[0].get(&index));
            // Such an addend holds the distance from the `s_getpc_b64` to the literal.
            if let (Some(before), Some(now)) = (before, self.addends[1].get(&moved.statement)) {
                is_linked = false;
                let short =
                    (moved.address - start.address) as i64 - (carrier.address - old.start) as i64 - (now - before);
                if short != 0 {
                    self.correct(moved.statement, |text| format!("{text}{short:+}"))?;
                }
            }
        }
        let is_within = self.old.object.sections()[section].has_code_at(old.target);
        let now = self.new.object.function_at(start.section, start.address).filter(|_| is_linked && is_within);
        let now = now.and_then(|now| Stream::of(now).references.into_iter().find(|it| it.start == start.address));
        let (Some(now), Some(wanted), Some(low)) =
            (now, self.landing(section, old.target), self.moved(section, old.low.address))
        else {
            return Ok(());
        };
        let short = wanted.wrapping_sub(now.target) as i64;
        let has_followed = now.target.wrapping_sub(now.start) != old.target.wrapping_sub(old.start)
            && !self.new.is_plain(&self.new.statements[low.statement]);
        if short == 0 || has_followed {
            return Ok(());
        }
        self.correct(low.statement, |text| format!("{text}{:+}", if old.is_subtracted { -short } else { short }))
    }

    fn correct(&mut self, statement: usize, rewritten: impl FnOnce(&str) -> String) -> Result<()> {
        let statement = &self.new.statements[statement];
        let (map, span) = (self.new.map(), statement.place.text.clone());
        let text = String::from_utf8_lossy(map.text(span.clone()));
        let Some(site) =
            rewrite::site(self.new, statement).ok().filter(|site| site.is_verbatim && statement.is_instruction)
        else {
            let line = map.locate(span.start).map_or(0, |location| location.line);
            return Err(Error::usage(format_args!(
                "a repair would move the target of `{text}` on line {line}; use a label there"
            )));
        };
        self.changes.entry(site.span.start).or_default().replacement = Some((site.span.end, vec![rewritten(&text)]));
        Ok(())
    }
}
