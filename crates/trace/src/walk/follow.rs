//! Steps through the code with a wave's events.

use std::ops::Range;

use super::graph::{Graph, NodeId, Tracing};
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

/// Walks without charging: the steps are left in `path`.
pub struct Follower<'a> {
    pub graph: Graph<'a>,
    pub path: Vec<Visit>,
    /// Classes that come after their issue may come in the wrong order, when two units finish close together.
    classes_may_swap: bool,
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
        let (mut swapped, mut silence) = (usize::MAX, 0);
        while at < end {
            let event = &events[at];
            let kind = events[at - usize::from(at == swapped)].kind;
            let node = self.graph.node(cursor.node);
            if node.accepts.has(kind) {
                self.take(cursor, event, at, true);
                cursor.node = self.graph.successor(cursor.node, kind == Kind::Taken);
                (at, silence) = (at + 1, 0);
                continue;
            }
            let (tracing, accepts) = (node.tracing, node.accepts);
            let next_kind = events.get(at + 1).map(|next| next.kind);
            let took = match (tracing, kind) {
                (_, Kind::Lost | Kind::Suspended | Kind::Pending) => return (at, Stop::Gap),
                (_, Kind::Other) => {
                    at += 1;
                    continue;
                }
                (Tracing::Jump, Kind::Jump) | (_, Kind::Resume) => {
                    if kind == Kind::Jump {
                        self.take(cursor, event, at, true);
                    }
                    let Some(landing) = self.landing(event, Some(cursor.mapping)) else {
                        return (at + 1, Stop::UnknownJump);
                    };
                    (*cursor, at) = (landing, at + 1);
                    continue;
                }
                (Tracing::End, Kind::End | Kind::Message) => {
                    let start = event.start.min(cursor.last_end);
                    self.take(cursor, &Event { start, issue: start, ..*event }, at, kind == Kind::End);
                    at += 1;
                    continue;
                }
                (Tracing::Export, Kind::Export) => {
                    let next = self.graph.successor(cursor.node, false);
                    if next_kind == Some(Kind::Export) && self.graph.node(next).tracing != Tracing::Export {
                        self.take(cursor, event, at, false);
                        at += 1;
                        continue;
                    }
                    true
                }
                (
                    Tracing::Optional | Tracing::BarrierWait | Tracing::BarrierExit | Tracing::Export,
                    Kind::Immediate,
                ) => self.owns_immediate(cursor, events, at),
                (
                    Tracing::Silent | Tracing::Optional | Tracing::BarrierWait | Tracing::BarrierExit | Tracing::Export,
                    _,
                ) => false,
                _ if self.classes_may_swap && at != swapped && are_swapped(kind, next_kind, |it| accepts.has(it)) => {
                    (swapped, end) = (at + 1, end.max(at + 2));
                    true
                }
                _ => return (at, Stop::Misfit),
            };
            let is_hit = tracing != Tracing::BarrierExit;
            if took {
                self.take(cursor, event, at, is_hit);
                (at, silence) = (at + 1, 0);
            } else if silence == LONGEST_SILENCE {
                return (at, Stop::Misfit);
            } else {
                let start =
                    if tracing == Tracing::BarrierWait { event.start.min(cursor.last_end) } else { event.start };
                self.take(cursor, &Event { start, issue: start, end: event.start, ..*event }, at, is_hit);
                silence += 1;
            }
            cursor.node = self.graph.successor(cursor.node, false);
        }
        (at, Stop::Done)
    }

    #[inline]
    fn take(&mut self, cursor: &mut Cursor, &Event { start, issue, end, .. }: &Event, at: usize, is_hit: bool) {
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
        let steps = self.path.len();
        self.in_trial = true;
        let mut fits =
            |owns: bool| self.follow(&mut { next }, events, at + usize::from(owns)..events.len()).1 != Stop::Misfit;
        let owns = if fits(is_spare) || !fits(!is_spare) { is_spare } else { !is_spare };
        self.in_trial = false;
        self.path.truncate(steps);
        owns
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

/// Whether an instruction that refuses `kind` takes the class after it, both being classes that only go on.
fn are_swapped(kind: Kind, next: Option<Kind>, accepts: impl Fn(Kind) -> bool) -> bool {
    kind < Kind::Immediate && next.is_some_and(|next| next < Kind::Immediate && accepts(next))
}
