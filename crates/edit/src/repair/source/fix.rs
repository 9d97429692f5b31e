//! Repairs source: edits it, assembles it again, and goes on until nothing more can be repaired.

use std::collections::BTreeMap;

use wavelens_analysis::check::{Checker, Edit, Routine};
use wavelens_assembler::{self as assembler, Span};
use wavelens_base::{Error, Result, limits};
use wavelens_isa::{Diagnostic, Place, Severity};
use wavelens_object::Input;
use wavelens_object::select::{Pattern, Selection};

use super::Source;
use super::offsets::{self, Growth};
use super::rewrite::{self, Change};
use crate::links::Links;

/// How often the numbers in a source are corrected after one round of repairs.
const CORRECTIONS: usize = 3;

/// Source after its repairs.
#[derive(Debug)]
pub struct Fixed {
    /// The repaired source.
    pub source: Source,
    /// How many instructions were added or changed.
    pub edits: usize,
    /// The repairs that could not be made.
    pub unrepaired: Vec<Unrepaired>,
}

impl Fixed {
    /// The repaired file, in the encoding and with the line breaks of `original`.
    pub fn text_like(&self, original: &Input) -> Vec<u8> {
        assembler::saved_like(original.bytes(), self.source.map().first_file())
    }
}

/// A repair that could not be made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unrepaired {
    /// The statement, as positions in the repaired source.
    pub span: Span,
    /// Why not.
    pub reason: &'static str,
}

impl Unrepaired {
    /// As a warning.
    pub fn diagnostic(&self) -> Diagnostic {
        let message = format!("this cannot be repaired, because {}", self.reason);
        Diagnostic::new(Severity::Warning, "fix", message).at(Place::Text(self.span.clone()))
    }
}

impl Source {
    /// Repairs every error and warning that can be repaired, in all functions or those that fit `pattern`. `options`
    /// are those that it was assembled with.
    pub fn fix(self, checker: &Checker, options: &assembler::Options, pattern: Option<&Pattern>) -> Result<Fixed> {
        let name = self.object.origin().file.clone();
        let assemble = |text: Vec<u8>| {
            Source::assemble(&Input::from_bytes(&name, text), options).map_err(|assembly| {
                let cause = assembly.diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error);
                Error::usage(format_args!(
                    "with its repairs it would not assemble: {}",
                    cause.map_or("", |cause| &cause.message)
                ))
            })
        };
        let mut fixed = Fixed { source: self, edits: 0, unrepaired: Vec::new() };
        let mut round = |number: u64| {
            let plan = Plan::new(&fixed.source, checker, pattern)?;
            fixed.unrepaired = plan.unrepaired;
            if plan.changes.is_empty() {
                return Ok(false);
            }
            limits::REPAIR_ROUNDS.check(number)?;
            let lines = |change: &Change| {
                change.before.len()
                    + change.after.len()
                    + change.replacement.as_ref().map_or(0, |(_, lines)| lines.len())
            };
            fixed.edits += plan.changes.values().map(lines).sum::<usize>();
            let mut edited = assemble(rewrite::apply(fixed.source.map().first_file(), &plan.changes))?;
            let growth = Growth::new(&fixed.source, &plan.changes, &plan.before_calls);
            let links = Links::of(&fixed.source.object);
            // A corrected number may no longer fit in an inline constant, which moves code again.
            for attempt in 0.. {
                let corrections = offsets::corrections(&fixed.source, &links, &edited, &growth)?;
                if corrections.is_empty() {
                    break;
                } else if attempt == CORRECTIONS {
                    return Err(Error::usage(
                        "a repair would move code that a fixed offset leads to; use a label there",
                    ));
                }
                edited = assemble(rewrite::apply(edited.map().first_file(), &corrections))?;
            }
            fixed.source = edited;
            Ok(true)
        };
        let mut number = 1;
        while round(number).map_err(|error: Error| error.in_file(&name))? {
            number += 1;
        }
        Ok(fixed)
    }
}

/// One round of edits.
#[derive(Default)]
struct Plan {
    changes: BTreeMap<usize, Change>,
    /// The statements whose new lines go before the macro call that makes them, each with the position of that call.
    before_calls: BTreeMap<usize, usize>,
    unrepaired: Vec<Unrepaired>,
}

impl Plan {
    fn new(source: &Source, checker: &Checker, pattern: Option<&Pattern>) -> Result<Plan> {
        let selections = match pattern {
            Some(pattern) => pattern.select(std::iter::once(Ok(source.object.clone())), None),
            None => vec![Ok(Selection::from(source.object.clone()))],
        };
        let mut plan = Plan::default();
        for selection in selections {
            for routine in Routine::all_of(&selection?, Some(source)) {
                let routine = routine?;
                for edits in routine.repairs(checker) {
                    let made = edits.iter().filter(|edit| plan.add(source, &routine, edit)).count();
                    if made > 0 {
                        break;
                    }
                }
            }
        }
        Ok(plan)
    }

    /// Gives whether the edit can be made.
    fn add(&mut self, source: &Source, routine: &Routine, edit: &Edit) -> bool {
        let (graph, address) = (&routine.graph, routine.graph.address(edit.instruction()));
        let Some(index) = source.holder(routine.function.section, address) else { return false };
        let (statement, block) = (&source.statements[index], graph.block_of(edit.instruction()));
        let is_jumped_to = graph.blocks()[block].instructions().start == edit.instruction()
            && graph.predecessors(block).any(|from| graph.blocks()[from].taken() == Some(block));
        let call = opening_call(source, index).filter(|_| matches!(edit, Edit::InsertBefore(..)) && !is_jumped_to);
        let site = match call {
            Some(call) => {
                self.before_calls.insert(index, call.start);
                Ok(call.start..call.start)
            }
            None if statement.place.offset != address => Err("it lies within a directive's data"),
            None => rewrite::site(source, statement).map(|site| site.span),
        };
        let span = match site {
            Ok(span) => span,
            Err(reason) => {
                self.unrepaired.push(Unrepaired { span: statement.place.text.clone(), reason });
                return false;
            }
        };

        // Where expansions of one line ask for different things, a later round adds what is still missing.
        let (change, lines) = (self.changes.entry(span.start).or_default(), edit.lines().to_vec());
        match edit {
            Edit::InsertBefore(..) => change.before = lines,
            Edit::InsertAfter(..) => change.after = lines,
            Edit::Replace(..) => change.replacement = Some((span.end, lines)),
        }
        true
    }
}

/// The macro call in the main file whose first statement this is. A repair before the call leaves other calls alone.
fn opening_call(source: &Source, index: usize) -> Option<&Span> {
    let call =
        source.statements[index].place.expansion.as_ref().filter(|call| call.end <= source.map().first_file().len())?;
    let previous = &source.statements[index.checked_sub(1)?].place;
    let is_first = previous.expansion.as_ref().unwrap_or(&previous.text).end <= call.start;
    (is_first && !source.map().text(call.clone()).starts_with(b".")).then_some(call)
}
