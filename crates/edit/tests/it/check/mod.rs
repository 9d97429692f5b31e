//! Tests of control flow, the checker and its repairs.

mod counters;
mod fix;
mod flow;
mod kernels;
mod paths;
mod rules;
mod simulation;
mod unneeded;

use wavelens_analysis::check::Checker;
use wavelens_assembler as assembler;
use wavelens_edit::repair::{Fixed, Source};
use wavelens_isa::{Place, Severity, Wave};
use wavelens_object::Input;

/// A rule, a severity and a line.
type Found = (&'static str, Severity, usize);

fn options(target: &str, lanes: u32) -> assembler::Options {
    assembler::Options { target: Some(target.parse().unwrap()), wave: Wave::from_lanes(lanes), ..Default::default() }
}

#[track_caller]
fn assemble(options: &assembler::Options, text: &str) -> Source {
    Source::assemble(&Input::from_bytes("test.s", text.to_owned()), options)
        .unwrap_or_else(|assembly| panic!("{:?} in\n{text}", assembly.diagnostics))
}

fn found_by(checker: &Checker, source: &Source) -> Vec<Found> {
    let line = |place| match place {
        Some(Place::Text(span)) => source.map().locate(span.start).unwrap().line,
        _ => panic!("a finding in source has no line"),
    };
    source.check(checker).into_iter().map(|found| (found.rule, found.severity, line(found.place))).collect()
}

/// The errors and warnings.
fn faults(source: &Source) -> Vec<Found> {
    found_by(&Checker::default(), source).into_iter().filter(|found| found.1 > Severity::Note).collect()
}

#[track_caller]
fn fix(options: &assembler::Options, text: &str) -> Fixed {
    assemble(options, text).fix(&Checker::default(), options, None).unwrap()
}

fn text_of(fixed: &Fixed) -> String {
    String::from_utf8(fixed.source.map().first_file().to_vec()).unwrap()
}
