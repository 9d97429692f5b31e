//! Which code an edit has moved, and whether everything that leads to it has followed.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wavelens_assembler::Object;
use wavelens_assembler::object::Home;
use wavelens_base::names::printable;
use wavelens_isa::Diagnostic;
use wavelens_object::code_object::{PRELOAD_ENTRY, has_preload_prologue};
use wavelens_object::{CodeObject, Function};

use super::layout::{Contents, Plan, is_rearranged};
use super::original::Original;
use crate::links::{Concern, Doubt, Spot, start_of};

/// Only so many refusals are told; the rest are of the same kind.
const TOLD: usize = 10;

/// The functions in which some instruction has a new address, by their old start.
#[derive(Default)]
pub struct Moves(BTreeMap<Spot, Move>);

pub struct Move {
    pub function: Function,
    /// How far the whole of it has gone.
    pub distance: u64,
    /// Whether the edit has deleted it, or given it another name.
    pub is_gone: bool,
    /// Whether its first instruction is where it was.
    keeps_start: bool,
    /// Whether the instruction at its second entry, if it has one, is still so far into it.
    keeps_second_entry: bool,
}

impl Moves {
    /// Takes the object before its fragments are joined.
    pub fn of(original: &Original, object: &Object, plans: &[Plan]) -> Moves {
        let (mut moves, mut symbols, contents) = (Moves::default(), None, Contents::of(object));
        for (plan, part) in plans.iter().flat_map(|plan| plan.parts.iter().map(move |part| (plan, part))) {
            let Some(old) = &part.old else { continue };
            let start = original.object().sections()[plan.original].address.wrapping_add(old.start);
            for function in part.functions(original.object(), plan.original) {
                if !part.moves && !is_rearranged(function, start, &object.sections[part.section]) {
                    continue;
                }
                let is_at = |address: u64| {
                    let named =
                        || FxHashMap::from_iter(object.symbols.iter().map(|it| (&*it.name, (it.home, it.value))));
                    let label = original.outline.names.of_place((function.section, address));
                    symbols.get_or_insert_with(named).get(&*label)
                        == Some(&(Home::Section(part.section), address - start))
                };
                let moved = Move {
                    function: function.clone(),
                    distance: part.offset.wrapping_sub(old.start),
                    is_gone: function.address != start && function.address - start >= contents.body(part),
                    keeps_start: !part.moves && function.address == start,
                    keeps_second_entry: function.second_entry().is_none_or(is_at),
                };
                moves.0.insert(start_of(function), moved);
            }
        }
        moves
    }

    pub fn all(&self) -> impl Iterator<Item = &Move> + Clone {
        self.0.values()
    }

    /// That of the function which holds a place.
    pub fn at(&self, spot: Spot) -> Option<&Move> {
        let (start, moved) = self.0.range(..=spot).next_back()?;
        (start.0 == spot.0 && spot.1 < moved.function.end()).then_some(moved)
    }

    /// The errors for distances that may not have followed.
    pub fn refusals(&self, object: &CodeObject, doubts: &[Doubt]) -> Vec<Diagnostic> {
        let callee = self.all().find(|moved| !moved.function.is_entry());
        let concerned = |doubt: &Doubt| match doubt.concern {
            Concern::Function(start) => self.0.get(&start),
            Concern::FunctionAndCallees(start) => self.0.get(&start).or(callee),
            Concern::Anything => self.all().next(),
            Concern::Address(start) => self.0.get(&start).filter(|moved| !moved.keeps_start),
            Concern::Order(first, second) => {
                let now = |spot: Spot| spot.1.wrapping_add(self.at(spot).map_or(0, |moved| moved.distance));
                let is_comparable = object.is_linked() || first.0 == second.0;
                let has_turned = is_comparable && (first.1 <= second.1) != (now(first) <= now(second));
                self.at(first).or(self.at(second)).filter(|_| has_turned)
            }
        };
        let refusal =
            |doubt: &Doubt| concerned(doubt).map(|moved| doubt.refusal(&doubt.subject(object), &moved.function));
        let mut refusals = Vec::from_iter(doubts.iter().filter_map(refusal).take(TOLD));
        refusals.dedup_by(|a, b| a.message == b.message);
        refusals
    }

    /// The errors for kernels of `new` that a launch would enter at another instruction than before.
    pub fn second_entries(&self, old: &CodeObject, new: &CodeObject) -> Vec<Diagnostic> {
        let before: FxHashMap<_, _> = old.kernels().filter(|it| it.preloads()).map(|it| (&it.name, it)).collect();
        let has_strayed = |kernel: &&Function| match before.get(&kernel.name) {
            Some(old) => {
                self.0.get(&start_of(old)).is_some_and(|moved| !moved.keeps_second_entry)
                    || old.second_entry().is_some() && kernel.second_entry().is_none()
            }
            None => !has_preload_prologue(&kernel.code, kernel.target),
        };
        let strayed = new.kernels().filter(|kernel| kernel.preloads()).filter(has_strayed);
        let refusal = |kernel: &Function| {
            let name = printable(&kernel.name);
            let message = format!(
                "a launch that preloads the arguments enters `{name}` {PRELOAD_ENTRY} bytes in, and the edit may have put \
                 another instruction there"
            );
            Diagnostic::error("second-entry", message).with_help(
                "make the source again with this release, and keep its `.wavelens_second_entry` and the label after that",
            )
        };
        strayed.take(TOLD).map(refusal).collect()
    }
}
