//! One traced wave's instructions, timed, until the walk takes them.

use std::collections::VecDeque;

use super::tokens::classes::{Class, GFX9_TURN, Kind};

/// A time that has not come.
const NEVER: u64 = u64::MAX;

/// One thing that a wave did.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub kind: Kind,
    /// It stalled from `start` to `issue`, and occupied its unit from there to `end`.
    pub start: u64,
    pub issue: u64,
    pub end: u64,
    /// Where a jump went; 0 while that is not known.
    pub to: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Vacant,
    Running,
    /// Its last event is a barrier, which lasts until its next token.
    InBarrier,
    /// Its tokens are those of a trap handler.
    Trapped,
    /// It has ended, and some of its tokens are still to come.
    Ended,
}

/// The recent events of the wave in one slot.
#[derive(Debug, Default)]
pub struct Recording {
    pub state: State,
    pub events: Vec<Event>,
    /// When its last instruction ended.
    last_end: u64,
    stalled_since: u64,
    /// The events that wait for a class, and for an address, oldest first.
    unclassed: VecDeque<usize>,
    unaddressed: VecDeque<usize>,
}

impl Recording {
    pub fn begin(&mut self) {
        self.drop_first(self.events.len());
        (self.state, self.last_end, self.stalled_since) = (State::Running, NEVER, NEVER);
    }

    /// How many of its first events no later token can change.
    pub fn settled(&self) -> usize {
        let waiting = self.unclassed.front().into_iter().chain(self.unaddressed.front());
        waiting.copied().min().unwrap_or(self.events.len())
    }

    pub fn drop_first(&mut self, count: usize) {
        self.events.drain(..count);
        for waiting in [&mut self.unclassed, &mut self.unaddressed] {
            waiting.retain_mut(|index| index.checked_sub(count).map(|moved| *index = moved).is_some());
        }
    }

    #[inline]
    pub fn instruction(&mut self, class: Class, time: u64, barrier_lasts: bool) {
        if self.state == State::Running && class.kind.is_ordinary() {
            self.push(class, time);
        } else {
            self.unusual_instruction(class, time, barrier_lasts);
        }
    }

    fn unusual_instruction(&mut self, class: Class, time: u64, barrier_lasts: bool) {
        self.leave_barrier(time);
        match class.kind {
            Kind::Resume => self.resume(time),
            _ if self.state == State::Trapped => {}
            Kind::Trap => self.trap(),
            kind => {
                if kind == Kind::Jump {
                    self.unaddressed.push_back(self.events.len());
                } else if kind == Kind::Barrier && barrier_lasts {
                    self.state = State::InBarrier;
                }
                self.push(class, time);
            }
        }
    }

    #[inline]
    fn push(&mut self, Class { kind, cycles }: Class, time: u64) {
        let is_wait = kind == Kind::Immediate || kind == Kind::Barrier;
        let start = time.min(std::hint::select_unpredictable(is_wait, self.last_end, self.stalled_since));
        (self.last_end, self.stalled_since) = (time + u64::from(cycles), NEVER);
        self.events.push(Event { kind, start, issue: time, end: self.last_end, to: 0 });
    }

    /// Adds something that is no instruction.
    fn mark(&mut self, kind: Kind, time: u64) {
        self.events.push(Event { kind, start: time, issue: time, end: time, to: 0 });
        (self.last_end, self.stalled_since) = (NEVER, NEVER);
    }

    /// Where a stall's token comes late, `time` is set back, but not to before the last instruction's issue.
    #[inline]
    pub fn stall(&mut self, time: u64) {
        self.leave_barrier(time);
        self.stalled_since = time.max(self.events.last().map_or(0, |last| last.issue));
    }

    #[inline]
    fn leave_barrier(&mut self, time: u64) {
        if self.state == State::InBarrier {
            self.state = State::Running;
            if let Some(barrier) = self.events.last_mut() {
                barrier.end = time.max(barrier.issue);
                self.last_end = barrier.end;
            }
        }
    }

    /// An instruction whose class comes later.
    #[inline]
    pub fn issue(&mut self, time: u64) {
        if self.state == State::Running {
            self.unclassed.push_back(self.events.len());
            self.push(Class { kind: Kind::Pending, cycles: GFX9_TURN }, time);
        }
    }

    #[inline]
    pub fn classify(&mut self, kind: Kind, time: u64) {
        match (self.unclassed.pop_front(), kind) {
            (None, Kind::Jump) if self.state == State::Trapped => self.resume(time),
            (None, _) => {}
            (Some(index), Kind::Trap) => {
                self.events.truncate(index);
                self.unclassed.clear();
                self.trap();
            }
            (Some(index), _) => {
                self.events[index].kind = kind;
                if kind == Kind::Jump {
                    self.unaddressed.push_back(index);
                }
            }
        }
    }

    pub fn new_pc(&mut self, address: u64, time: u64) {
        self.leave_barrier(time);
        if self.unaddressed.is_empty() && self.state == State::Running {
            self.resume(time);
        }
        if let Some(event) = self.unaddressed.pop_front().and_then(|index| self.events.get_mut(index)) {
            event.to = address;
        }
    }

    pub fn trap(&mut self) {
        if matches!(self.state, State::Running | State::InBarrier) {
            self.state = State::Trapped;
        }
    }

    fn resume(&mut self, time: u64) {
        self.state = State::Running;
        self.unaddressed.push_back(self.events.len());
        self.mark(Kind::Resume, time);
    }

    /// What was still to come of its earlier instructions may be among the lost tokens.
    pub fn lose_tokens(&mut self, time: u64) {
        if self.state == State::Vacant {
            return;
        }
        self.unaddressed.clear();
        if let Some(&first) = self.unclassed.front() {
            self.events[first].kind = Kind::Lost;
            self.unclassed.clear();
        }
        if self.state != State::Ended && self.events.last().is_none_or(|last| last.kind != Kind::Lost) {
            self.state = State::Running;
            self.mark(Kind::Lost, time);
        }
    }

    pub fn end(&mut self, time: u64) {
        self.leave_barrier(time);
        let start = time.min(self.last_end);
        match self.state {
            State::Vacant | State::Ended => return,
            State::Trapped => self.mark(Kind::Suspended, time),
            _ => self.events.push(Event { kind: Kind::End, start, issue: start, end: time, to: 0 }),
        }
        self.state = State::Ended;
    }
}
