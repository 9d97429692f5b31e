//! The table behind every cache. Real code repeats itself, so most of what is asked of an instruction was asked lately.

/// The table starts small, so that a short job touches little memory.
const FEWEST_SLOTS: usize = 128;

/// How many instructions ahead a slot is worth [asking for](Recent::prefetch).
pub const LEAD: usize = 12;

/// Each hash has one slot, which keeps the last thing that came to it.
pub struct Recent<S> {
    /// A power of two of them.
    slots: Vec<S>,
    /// More bits of each slot's hash. They stay in the processor's cache, so that most misses do not wait for a slot.
    tags: Vec<u8>,
    misses: usize,
}

/// A key, and what is known of it.
pub trait Slot: Copy {
    /// One that no key matches.
    const EMPTY: Self;
    /// The power of two past which a table loses more to the processor's cache than it gains.
    const MOST: usize;

    /// Asks for its memory. One that is longer than a cache line asks for its end too.
    #[inline(always)]
    fn prefetch(&self) {
        prefetch(self);
    }
}

impl<S: Slot> Default for Recent<S> {
    fn default() -> Recent<S> {
        Recent { slots: vec![S::EMPTY; FEWEST_SLOTS], tags: vec![0; FEWEST_SLOTS], misses: 0 }
    }
}

impl<S: Slot> Recent<S> {
    /// The one slot that may have what is looked for.
    #[inline(always)]
    pub fn get(&self, hash: usize) -> Option<&S> {
        let index = hash & (self.tags.len() - 1);
        self.slots.get(index).filter(|_| self.tags[index] == tag(hash))
    }

    /// Has the processor fetch the slot of a hash, which is about to be looked for. Waiting for slots would otherwise
    /// take longer than all that is done with them.
    #[inline(always)]
    pub fn prefetch(&self, hash: usize) {
        self.slots[hash & (self.slots.len() - 1)].prefetch();
    }

    /// The slot to fill after a miss. The table grows with the number of misses.
    #[inline(always)]
    pub fn claim(&mut self, hash: usize) -> &mut S {
        self.misses += 1;
        if self.misses > self.slots.len() && self.slots.len() < S::MOST {
            self.grow();
        }
        let index = hash & (self.slots.len() - 1);
        self.tags[index] = tag(hash);
        &mut self.slots[index]
    }

    /// With a copy in both halves, every entry is still found.
    #[cold]
    fn grow(&mut self) {
        // All at once, so that it does not move again. Memory that is not touched costs nothing.
        self.slots.reserve_exact(S::MOST - self.slots.len());
        self.slots.extend_from_within(..);
        self.tags.extend_from_within(..);
    }
}

/// Has the processor fetch the cache line in which a value starts, where stable Rust can.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    safe_arch::prefetch_t0(value);
}

#[inline(always)]
fn tag(hash: usize) -> u8 {
    (hash >> 16) as u8
}
