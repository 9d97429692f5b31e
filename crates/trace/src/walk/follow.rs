//! Steps through the code with a wave's events.

use std::ops::Range;

use super::graph::{Graph, Kinds, Node, NodeId, Tracing};
use crate::Program;
use crate::program::{Mapping, Start};
use crate::tokens::classes::Kind;
use crate::wave::Event;

/// How many events decide whether an instruction left its optional token.
pub const LOOKAHEAD: usize = 32;

/// No code has this many instructions in a row that leave no token.
const LONGEST_SILENCE: usize = 256;

/// Where a wave is.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    pub node: NodeId,
    pub mapping: Mapping,
    /// When its last instruction ended; `u64::MAX` before the first.
    last_end: u64,
}

/// What one step would charge to an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Visit {
    pub node: NodeId,
    /// The index of the event that it took, or that follows it.
    pub event: u32,
    /// False for a further token of the same execution.
    pub is_hit: bool,
    pub start: u64,
    pub stall: u64,
    pub latency: u64,
}

/// Why a walk stopped at an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It did all that was asked.
    Done,
    /// The instruction at the cursor leaves no such token.
    Misfit,
    /// The event before it went to an address where there is no known code, or to none that the trace gives.
    UnknownJump,
    /// It is no instruction, but a gap in the trace.
    Gap,
}

/// What an event is to the instruction at the cursor.
enum Reading {
    /// Its token.
    Own,
    /// One of its tokens, and more follow.
    Further,
    /// Its token, but with the class of the next event, which has this one's.
    Swapped,
    /// The wave goes on at the address that the event gives.
    Jump,
    /// The end of the wave, or the message before that.
    End,
    /// The token of a later instruction: this one has left none.
    Later,
    /// Nothing to do with instructions.
    Irrelevant,
    Stop(Stop),
}

/// Walks without charging: the steps are left in `path`.
pub struct Follower<'a> {
    pub graph: Graph<'a>,
    pub path: Vec<Visit>,
    /// Classes that come after their issue may come in the wrong order, when two units finish close together.
    classes_may_swap: bool,
    /// Whether it is only trying whether a reading fits. One trial starts no other.
    in_trial: bool,
}

impl<'a> Follower<'a> {
    pub fn new(program: &'a Program, classes_may_swap: bool) -> Follower<'a> {
        Follower { graph: Graph::new(program), path: Vec::new(), classes_may_swap, in_trial: false }
    }

    pub fn cursor(&mut self, Start { mapping, address, .. }: Start) -> Cursor {
        Cursor { node: self.graph.at(mapping.region, address), mapping, last_end: u64::MAX }
    }

    /// Where a jump leads: within the code that the wave was in, or else in the one object that had that address.
    pub fn landing(&mut self, jump: &Event, home: Option<Mapping>) -> Option<Cursor> {
        let program = self.graph.program;
        if jump.to == 0 {
            return None;
        }
        let (mapping, address) =
            home.and_then(|home| Some((home, program.address_in(home, jump.to)?))).or_else(|| {
                let mut starts = program.starts_at(jump.to);
                starts.next().filter(|_| starts.next().is_none()).map(|start| (start.mapping, start.address))
            })?;
        Some(Cursor { node: self.graph.at(mapping.region, address), mapping, last_end: jump.end })
    }

    /// Takes the events in `range`, looking at later ones where it must. Gives the first that it did not take.
    pub fn follow(&mut self, cursor: &mut Cursor, events: &[Event], range: Range<usize>) -> (usize, Stop) {
        let Range { start: mut at, mut end } = range;
        // The event that has traded classes with the one before it.
        let mut swapped = None;
        // How many instructions in a row have left no token.
        let mut silence = 0;
        while at < end {
            let event = &events[at];
            let is_swapped = swapped == Some(at);
            let kind = if is_swapped { events[at - 1].kind } else { event.kind };
            if self.graph.node(cursor.node).accepts.has(kind) {
                self.visit(cursor, event, at, true);
                cursor.node = self.graph.successor(cursor.node, kind == Kind::Taken);
                (at, silence) = (at + 1, 0);
                continue;
            }
            match self.interpret(cursor, events, at, kind) {
                Reading::Own => {
                    self.take(cursor, event, at);
                    silence = 0;
                }
                Reading::Further => self.visit(cursor, event, at, false),
                Reading::Swapped if is_swapped => return (at, Stop::Misfit),
                Reading::Swapped => {
                    self.take(cursor, event, at);
                    (swapped, end, silence) = (Some(at + 1), end.max(at + 2), 0);
                }
                Reading::Jump => {
                    if event.kind == Kind::Jump {
                        self.visit(cursor, event, at, true);
                    }
                    match self.landing(event, Some(cursor.mapping)) {
                        Some(landing) => *cursor = landing,
                        None => return (at + 1, Stop::UnknownJump),
                    }
                }
                Reading::End => {
                    let start = event.start.min(cursor.last_end);
                    self.visit(cursor, &Event { start, issue: start, ..*event }, at, event.kind == Kind::End);
                }
                Reading::Later if silence == LONGEST_SILENCE => return (at, Stop::Misfit),
                Reading::Later => {
                    self.pass_silently(cursor, event, at);
                    silence += 1;
                    continue;
                }
                Reading::Irrelevant => {}
                Reading::Stop(stop) => return (at, stop),
            }
            at += 1;
        }
        (at, Stop::Done)
    }

    /// What to make of the event `at`, which the instruction at the cursor does not simply accept.
    fn interpret(&mut self, cursor: &Cursor, events: &[Event], at: usize, kind: Kind) -> Reading {
        let &Node { tracing, accepts, .. } = self.graph.node(cursor.node);
        let next_kind = events.get(at + 1).map(|next| next.kind);
        match (tracing, kind) {
            (_, Kind::Lost | Kind::Suspended | Kind::Pending) => Reading::Stop(Stop::Gap),
            (_, Kind::Other) => Reading::Irrelevant,
            (_, Kind::Resume) | (Tracing::Jump, Kind::Jump) => Reading::Jump,
            (Tracing::End, Kind::End | Kind::Message) => Reading::End,
            (Tracing::Export, Kind::Export) => {
                let next = self.graph.successor(cursor.node, false);
                let has_more = next_kind == Some(Kind::Export) && self.graph.node(next).tracing != Tracing::Export;
                if has_more { Reading::Further } else { Reading::Own }
            }
            (Tracing::Silent, _) => Reading::Later,
            _ if may_leave_no_token(tracing) => {
                let is_own = kind == Kind::Immediate && self.owns_immediate(cursor, events, at);
                if is_own { Reading::Own } else { Reading::Later }
            }
            _ if self.classes_may_swap && are_swapped(kind, next_kind, accepts) => Reading::Swapped,
            _ => Reading::Stop(Stop::Misfit),
        }
    }

    /// Gives an event to the instruction at the cursor, and moves on.
    fn take(&mut self, cursor: &mut Cursor, event: &Event, at: usize) {
        self.visit(cursor, event, at, self.is_instruction(cursor));
        cursor.node = self.graph.successor(cursor.node, false);
    }

    /// Moves past an instruction that has left no token before `next`.
    fn pass_silently(&mut self, cursor: &mut Cursor, next: &Event, at: usize) {
        let fills_the_gap = self.graph.node(cursor.node).tracing == Tracing::BarrierWait;
        let start = if fills_the_gap { next.start.min(cursor.last_end) } else { next.start };
        self.visit(cursor, &Event { start, issue: start, end: next.start, ..*next }, at, self.is_instruction(cursor));
        cursor.node = self.graph.successor(cursor.node, false);
    }

    #[inline]
    fn is_instruction(&self, cursor: &Cursor) -> bool {
        self.graph.node(cursor.node).tracing != Tracing::BarrierExit
    }

    /// Notes in the path that an event's time goes to the instruction at the cursor.
    #[inline]
    fn visit(&mut self, cursor: &mut Cursor, &Event { start, issue, end, .. }: &Event, at: usize, is_hit: bool) {
        let (stall, latency) = (issue - start, end - start);
        self.path.push(Visit { node: cursor.node, event: at as u32, is_hit, start, stall, latency });
        cursor.last_end = if latency > 0 { end } else { cursor.last_end };
    }

    /// Whether the immediate token at `at` is that of the instruction at the cursor, which may leave none.
    fn owns_immediate(&mut self, cursor: &Cursor, events: &[Event], at: usize) -> bool {
        let events = &events[..events.len().min(at + LOOKAHEAD)];
        let next = Cursor { node: self.graph.successor(cursor.node, false), ..*cursor };
        let immediates = events[at..].iter().take_while(|event| event.kind == Kind::Immediate).count();
        // Where the run of tokens outlasts the view, both readings fit; then it counts as this instruction's.
        let is_spare = immediates > self.waits_from(next.node) || immediates == LOOKAHEAD;
        if self.in_trial {
            return is_spare;
        }
        // An instruction with no lane to work on leaves an immediate token too, so the count can mislead.
        let mut fits = |owns: bool| self.fits(next, events, if owns { at + 1 } else { at });
        let only_the_other_fits = !fits(is_spare) && fits(!is_spare);
        if only_the_other_fits { !is_spare } else { is_spare }
    }

    /// Whether the events from `at` on fit the code from a cursor on. It leaves the path as it was.
    fn fits(&mut self, mut cursor: Cursor, events: &[Event], at: usize) -> bool {
        let visits = self.path.len();
        self.in_trial = true;
        let (_, stop) = self.follow(&mut cursor, events, at..events.len());
        self.in_trial = false;
        self.path.truncate(visits);
        stop != Stop::Misfit
    }

    /// How many immediate tokens the code from `node` on must leave before any other token.
    fn waits_from(&mut self, mut node: NodeId) -> usize {
        let mut count = 0;
        for _ in 0..2 * LOOKAHEAD {
            match self.graph.node(node) {
                found if found.is_wait => count += 1,
                found if matches!(found.tracing, Tracing::Strict | Tracing::Jump | Tracing::End) => break,
                _ => {}
            }
            node = self.graph.successor(node, false);
        }
        count
    }
}

fn may_leave_no_token(tracing: Tracing) -> bool {
    matches!(tracing, Tracing::Optional | Tracing::BarrierWait | Tracing::BarrierExit | Tracing::Export)
}

/// Whether an instruction that refuses `kind` takes the class after it, both being classes that only go on.
fn are_swapped(kind: Kind, next: Option<Kind>, accepts: Kinds) -> bool {
    kind < Kind::Immediate && next.is_some_and(|next| next < Kind::Immediate && accepts.has(next))
}
