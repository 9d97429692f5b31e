//! The barriers of one workgroup.

/// The number of the barrier that all waves of a workgroup are members of. Named barriers count from 1.
pub const WORKGROUP: i32 = -1;

#[derive(Clone, Copy, Default, PartialEq)]
struct Barrier {
    members: u32,
    signals: u32,
    /// The waves that hear when it completes, a bit for each.
    listeners: u64,
}

#[derive(Clone, Default, PartialEq)]
pub struct Barriers {
    /// The workgroup's own, then the named ones.
    all: Vec<Barrier>,
    /// The waves that have not yet waited for a completed barrier: the workgroup's, and the named one that they joined.
    completed: [u64; 2],
}

impl Barriers {
    pub fn reset(&mut self, waves: usize, named: usize) {
        self.all.clear();
        self.all.push(Barrier { members: waves as u32, signals: 0, listeners: (1 << waves) - 1 });
        self.all.resize(1 + named, Barrier::default());
        self.completed = [0; 2];
    }

    /// The barriers of traps and clusters, barrier 0, and named ones that were not asked for do nothing.
    fn get(&mut self, number: i32) -> Option<&mut Barrier> {
        match number {
            WORKGROUP => self.all.first_mut(),
            1.. => self.all.get_mut(number as usize),
            _ => None,
        }
    }

    /// Returns whether this is its first signal. A count of members that is not 0 replaces a named barrier's.
    pub fn signal(&mut self, number: i32, members: u32) -> Option<bool> {
        let barrier = self.get(number)?;
        barrier.members = if members > 0 { members } else { barrier.members };
        barrier.signals += 1;
        Some(barrier.signals == 1)
    }

    pub fn init(&mut self, number: i32, members: u32) {
        if let Some(barrier) = self.get(number).filter(|_| number != WORKGROUP) {
            (barrier.members, barrier.signals) = (if members > 0 { members } else { barrier.members }, 0);
        }
    }

    /// The named barrier that a wave has joined, or 0.
    pub fn joined(&self, wave: u32) -> i32 {
        (1..self.all.len()).find(|&number| self.all[number].listeners >> wave & 1 == 1).unwrap_or(0) as i32
    }

    pub fn join(&mut self, wave: u32, number: i32) {
        for (index, barrier) in self.all.iter_mut().enumerate().skip(1) {
            barrier.listeners = barrier.listeners & !(1 << wave) | u64::from(index as i32 == number) << wave;
        }
    }

    /// Returns whether the wave was the last member.
    pub fn leave(&mut self, wave: u32, number: i32) -> bool {
        self.get(number).is_some_and(|barrier| {
            barrier.listeners &= !(1 << wave);
            barrier.members = barrier.members.saturating_sub(1);
            barrier.members == 0
        })
    }

    /// Completes a barrier if all its members have signalled, and says whether it did.
    pub fn settle(&mut self, number: i32) -> bool {
        let is_full = |barrier: &&mut Barrier| barrier.signals > 0 && barrier.signals >= barrier.members;
        let Some(barrier) = self.get(number).filter(is_full) else { return false };
        barrier.signals = 0;
        let listeners = barrier.listeners;
        self.completed[usize::from(number != WORKGROUP)] |= listeners;
        true
    }

    /// Whether a wave that waits for a barrier may go on. That uses the completion up.
    pub fn pass(&mut self, wave: u32, number: i32) -> bool {
        let completed = &mut self.completed[usize::from(number != WORKGROUP)];
        let may_pass = *completed >> wave & 1 == 1;
        *completed &= !(1 << wave);
        may_pass
    }

    /// As `s_get_barrier_state` gives it.
    pub fn state(&mut self, number: i32) -> u32 {
        let named_blocks = (self.all.len() as u32 - 1) / 4;
        let counts = self.get(number).map_or(0, |barrier| (barrier.signals & 127) << 16 | barrier.members << 4 | 1);
        named_blocks << 24 | counts
    }
}
