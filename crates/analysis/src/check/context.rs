//! What every analysis of one function shares.

use std::cell::OnceCell;
use std::rc::Rc;

use wavelens_isa::{File, Severity};
use wavelens_object::descriptor::Descriptor;
use wavelens_object::{CodeObject, Function};

use super::class::Class;
use super::fault::Fault;
use super::rules::{Level, Rule};
use super::step::Step;
use super::subject::{Compiler, Start, Subject};
use crate::flow::{Block, Graph, Operand, Paths, Reach};

/// What the faults are wanted for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Report,
    Repair,
    /// To see what an edit would break. Notes then have routes too.
    Trial,
    /// To compare with known ones. No repair is taken as made and no fault stands for another, so none can hide one.
    Inventory,
}

#[derive(Clone)]
pub(super) struct Context<'a> {
    pub graph: &'a Graph,
    pub steps: &'a [Step],
    /// Every class that occurs.
    pub present: Class,
    pub start: Start,
    pub compiler: Compiler,
    pub descriptor: Option<Descriptor>,
    pub home: Option<(&'a CodeObject, &'a Function)>,
    pub is_code: &'a dyn Fn(u64) -> bool,
    pub purpose: Purpose,
    /// The paths that analyses follow.
    pub paths: &'a Paths<'a>,
    /// The classes that occur in each block.
    present_by_block: Rc<[Class]>,
    levels: &'a [(&'static Rule, Level)],
    subject: &'a Subject<'a>,
    highest: OnceCell<[Option<(usize, Operand)>; 3]>,
}

impl<'a> Context<'a> {
    pub fn new(
        levels: &'a [(&'static Rule, Level)],
        subject: &'a Subject<'a>,
        steps: &'a [Step],
        paths: &'a Paths<'a>,
        purpose: Purpose,
    ) -> Context<'a> {
        let Subject { graph, start, compiler, descriptor, home, is_code, .. } = *subject;
        let classes = |block: &Block| steps[block.instructions()].iter().fold(0, |all, step| all | step.class);
        let present_by_block: Rc<[Class]> = graph.blocks().iter().map(classes).collect();
        let present = present_by_block.iter().fold(0, |all, classes| all | classes);
        Context {
            graph,
            steps,
            present,
            start,
            compiler,
            descriptor,
            home,
            is_code,
            purpose,
            paths,
            present_by_block,
            levels,
            subject,
            highest: OnceCell::new(),
        }
    }

    /// The same code with other steps, to see what they would break.
    pub fn trial(&self, steps: &'a [Step]) -> Context<'a> {
        Context { steps, purpose: Purpose::Trial, ..self.clone() }
    }

    /// The same code with fewer paths.
    pub fn with_paths(&self, paths: &'a Paths<'a>) -> Context<'a> {
        Context { paths, ..self.clone() }
    }

    /// The block that a node of the paths stands for.
    #[inline]
    pub fn block(&self, node: usize) -> &'a Block {
        &self.graph.blocks()[self.paths.block(node)]
    }

    /// What the user has said of a rule, at an instruction or else everywhere.
    pub fn level(&self, rule: &'static Rule, index: usize) -> Option<Level> {
        (self.subject.level_at)(index, rule).or_else(|| self.general_level(rule))
    }

    /// What the user has said of a rule everywhere.
    pub fn general_level(&self, rule: &'static Rule) -> Option<Level> {
        self.levels.iter().rfind(|(named, _)| *named == rule).map(|&(_, level)| level)
    }

    /// A fault with the severity that the user wants; `None` if it is allowed.
    pub fn judge(&self, fault: Fault) -> Option<Fault> {
        match self.level(fault.rule, fault.at) {
            Some(Level::Allow) => None,
            Some(Level::Warn) => Some(Fault { severity: Severity::Warning, ..fault }),
            Some(Level::Deny) => Some(Fault { severity: Severity::Error, ..fault }),
            None => Some(fault),
        }
    }

    /// The severity of a rule that Clang does not obey: in its output that would be a warning by the thousand.
    pub fn unless_compiled(&self) -> Severity {
        if self.compiler == Compiler::Clang { Severity::Note } else { Severity::Warning }
    }

    pub fn can_rewrite(&self, index: usize) -> bool {
        (self.subject.can_rewrite)(index)
    }

    /// The first instruction of an instruction's block.
    pub fn block_start(&self, index: usize) -> usize {
        self.graph.blocks()[self.graph.block_of(index)].instructions().start
    }

    /// The instructions of any of these classes that may run, by address.
    pub fn running(&self, any_of: Class) -> impl Iterator<Item = usize> {
        let blocks = if self.present & any_of == 0 { &[] } else { self.graph.blocks() };
        let blocks = blocks.iter().zip(&*self.present_by_block);
        let blocks = blocks.filter(move |&(block, present)| present & any_of != 0 && block.reach != Reach::Never);
        blocks.flat_map(move |(block, _)| block.instructions().filter(move |&index| self.steps[index].is(any_of)))
    }

    /// The first use of the highest numbered register of a file, in code that is sure to be reachable.
    pub fn highest_use(&self, file: File) -> Option<(usize, Operand)> {
        self.highest.get_or_init(|| {
            let reached = self.graph.blocks().iter().filter(|block| block.reach == Reach::Reached);
            self.graph.highest_uses(reached.map(Block::instructions), |operand| !operand.is_indexed())
        })[file as usize]
    }

    /// How many VGPRs the code uses.
    pub fn vgprs_used(&self) -> u32 {
        self.highest_use(File::Vector).map_or(0, |(_, operand)| operand.end())
    }
}
