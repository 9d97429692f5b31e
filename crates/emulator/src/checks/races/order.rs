//! Which accesses a wave comes after.
//!
//! One clock serves the whole launch, and ticks whenever waves are ordered. A wave that reads another's store through
//! an atomic or past the cache is taken to come after all that has happened until then. That is more than is sure, so
//! it can hide a race, but cannot make one up.

/// The bits of [`Stamp::wave`] that count within the workgroup.
pub const WAVE_BITS: u32 = 5;

/// The time of a load to LDS that no wait has retired.
pub const PENDING: u32 = u32::MAX;

/// An access to some bytes of a word.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    /// The wave's number in the grid.
    pub wave: u32,
    pub time: u32,
    /// The instruction, in words from the start of the code object.
    pub site: u32,
    /// A bit for each.
    pub bytes: u8,
    /// [`Stamp::WRITES`] and the like.
    pub manner: u8,
    /// Tells a wave's pending loads to LDS apart.
    pub copy: u8,
}

impl Stamp {
    pub const WRITES: u8 = 1;
    /// An atomic, or a store that goes past the cache.
    pub const ATOMIC: u8 = 2;
    /// What it leaves in memory is not known.
    pub const UPDATES: u8 = 4;
    /// An atomic that returns what it read. Locks and counters are made of these, so they race with nothing.
    pub const ORDERS: u8 = 8;
    /// A store of what was there already.
    pub const SILENT: u8 = 16;
    /// It came between the signal of a barrier and the wait for it.
    pub const SIGNALLED: u8 = 32;

    #[inline]
    pub fn is(&self, any_of: u8) -> bool {
        self.manner & any_of != 0
    }

    #[inline]
    pub fn shares_workgroup(&self, other: &Stamp) -> bool {
        (self.wave ^ other.wave) >> WAVE_BITS == 0
    }
}

/// The times before which accesses have ended, as one wave sees it.
#[derive(Clone, Copy, Default)]
pub struct Order {
    /// Those of any wave.
    pub all: u32,
    /// Those of its workgroup.
    pub group: u32,
    /// Those of its workgroup that are [`Stamp::SIGNALLED`].
    pub signalled: u32,
}

impl Order {
    /// It comes after every access that has a time.
    pub const LAST: Order = Order { all: PENDING, group: PENDING, signalled: PENDING };

    /// What both come after.
    pub fn least(self, other: Order) -> Order {
        let (all, group) = (self.all.min(other.all), self.group.min(other.group));
        Order { all, group, signalled: self.signalled.min(other.signalled) }
    }

    /// Whether it comes after what any wave of its workgroup did at a time.
    #[inline]
    pub fn follows_group(&self, time: u32, is_signalled: bool) -> bool {
        time < self.all.max(if is_signalled { self.signalled } else { self.group })
    }

    /// Whether the wave's own access `now` is sure to come after `earlier`.
    #[inline]
    pub fn follows(&self, now: &Stamp, earlier: &Stamp) -> bool {
        earlier.wave == now.wave
            || earlier.time < self.all
            || now.shares_workgroup(earlier) && self.follows_group(earlier.time, earlier.is(Stamp::SIGNALLED))
    }
}
