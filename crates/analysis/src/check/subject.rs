//! The code to check, and what is known of it.

use wavelens_object::descriptor::Descriptor;
use wavelens_object::{CodeObject, Function};

use super::rules::{Level, Rule};
use crate::flow::Graph;

/// How code is entered, which decides what may be assumed there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// As a kernel or a whole shader: nothing has run before it.
    Dispatch,
    /// As a function: its caller may have used any register.
    Call,
    /// As a piece of something larger, such as a part of a shader. What comes before and after it is not judged, so it
    /// may branch out or run off its end.
    Fragment,
    /// Perhaps not at all: it may be data. It is checked as a fragment, and only if all of it decodes.
    Unknown,
}

impl Start {
    /// Whether the code answers for how it ends.
    pub(super) fn is_whole(self) -> bool {
        matches!(self, Start::Dispatch | Start::Call)
    }
}

/// What made some code. Each compiler leaves out some rules on which the sources differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// None is known.
    Any,
    /// Clang, as the object says of itself.
    Clang,
    /// Mesa's ACO.
    Aco,
    /// One for AMD's graphics drivers, which may be their closed one.
    Pal,
}

/// The code to check, with what is known about it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The code.
    pub graph: &'a Graph,
    /// How it is entered.
    pub start: Start,
    /// What made it. A hazard that its compiler disputes is less severe.
    pub compiler: Compiler,
    /// Says which registers it has.
    pub descriptor: Option<Descriptor>,
    /// Its code object and its function there, for its callees and its metadata.
    pub home: Option<(&'a CodeObject, &'a Function)>,
    /// Whether there is other code at an address outside it.
    pub is_code: &'a dyn Fn(u64) -> bool,
    /// The level of a rule at one instruction, as a comment sets it.
    pub level_at: &'a dyn Fn(usize, &'static Rule) -> Option<Level>,
    /// Whether a repair may change an instruction, rather than add one beside it.
    pub can_rewrite: &'a dyn Fn(usize) -> bool,
}

impl<'a> Subject<'a> {
    /// Code of which nothing more is known.
    pub fn new(graph: &'a Graph, start: Start) -> Subject<'a> {
        Subject {
            graph,
            start,
            compiler: Compiler::Any,
            descriptor: None,
            home: None,
            is_code: &|_| false,
            level_at: &|_, _| None,
            can_rewrite: &|_| true,
        }
    }
}
