//! What goes wrong in a run.

use std::fmt;

use wavelens_analysis::check::Rule;

/// One wave of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WaveId {
    /// The workgroup's place in the grid.
    pub workgroup: [u32; 3],
    /// The wave's number in its workgroup.
    pub wave: u32,
}

impl fmt::Display for WaveId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.workgroup;
        write!(f, "workgroup {x},{y},{z}, wave {}", self.wave)
    }
}

/// What went wrong. A run goes on after what only the checks find, and after an access just past the end of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FaultKind {
    /// An access or a jump reached memory that is not the kernel's, or that it may not write.
    OutOfBounds,
    /// An atomic's address is no multiple of its size.
    Misaligned,
    /// The kernel ran a trap or an illegal instruction, or named a register that it did not ask for.
    Trap,
    /// Every wave that is left waits for something that will not come.
    NoProgress,
    /// The kernel needs something that is not modelled. It may be right.
    Unsupported,
    /// A wave ran more instructions than the launch allows.
    TooManySteps,
    /// Two waves touched a byte of LDS, one of them writing, with no barrier between.
    LdsRace,
    /// The same in memory.
    GlobalRace,
    /// A value that nothing wrote decided a store to a buffer, an address or a branch.
    Uninitialized,
    /// An instruction came too soon after another, by this rule of the checker.
    TooSoon(&'static Rule),
    /// A check has reached a limit.
    Unchecked,
}

/// An instruction that went wrong, and how.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What sort of thing happened.
    pub kind: FaultKind,
    /// What happened, as a sentence that stands alone.
    pub message: String,
    /// The index of the instruction's section.
    pub section: usize,
    /// The instruction's address, as a listing shows it.
    pub address: u64,
    /// How often it happened there.
    pub count: u64,
    /// The first wave that it happened to.
    pub wave: WaveId,
    /// The first lane that is to blame, if one is.
    pub lane: Option<u32>,
    /// The other accesses of a race, the load that is pending, or the one that read what nothing wrote.
    pub related: Vec<Related>,
}

/// Another instruction that has a part in a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Related {
    /// What it does.
    pub message: String,
    /// The index of its section.
    pub section: usize,
    /// Its address, as a listing shows it.
    pub address: u64,
}

/// A fault as an instruction sees it, which knows neither its place nor its wave.
#[derive(Clone, Debug)]
pub(crate) struct Cause {
    pub kind: FaultKind,
    /// What follows the mnemonic in the message.
    pub predicate: String,
    pub lane: Option<u32>,
}

/// The result of an instruction. It is one word wide, so that success costs nothing.
pub(crate) type Executed<T = ()> = Result<T, Box<Cause>>;

impl Cause {
    #[cold]
    pub fn new(kind: FaultKind, predicate: impl fmt::Display) -> Box<Cause> {
        Box::new(Cause { kind, predicate: predicate.to_string(), lane: None })
    }

    /// `what` names the thing that is not modelled.
    pub fn unsupported(what: &str) -> Box<Cause> {
        Cause::new(FaultKind::Unsupported, format_args!("cannot be run: wavelens does not model {what}"))
    }

    pub fn in_lane(mut self: Box<Cause>, lane: usize) -> Box<Cause> {
        self.lane = Some(lane as u32);
        self
    }
}
