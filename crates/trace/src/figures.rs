//! What a profile counts. Times are in cycles of the shader clock, and sums stop at `u64::MAX`.

use std::ops::AddAssign;

/// The totals of an instruction, or of several, over all their executions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    /// How many times a traced wave executed it.
    pub hits: u64,
    /// The cycles for which it could not issue, or for which it waited.
    pub stall: u64,
    /// The stall, and the cycles for which it occupied its unit.
    pub latency: u64,
}

/// `part` as a percentage of `whole`.
pub fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

impl AddAssign for Figures {
    #[inline]
    fn add_assign(&mut self, other: Figures) {
        self.hits += other.hits;
        self.stall = self.stall.saturating_add(other.stall);
        self.latency = self.latency.saturating_add(other.latency);
    }
}

/// The waves that started in one kernel or shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShaderTime {
    /// All that are known to be its waves, on any SIMD.
    pub waves: u64,
    /// The sum of their lifetimes.
    pub cycles: u64,
    /// Those that left instruction tokens.
    pub traced_waves: u64,
    /// The sum of their lifetimes.
    pub traced_cycles: u64,
}

impl AddAssign for ShaderTime {
    fn add_assign(&mut self, other: ShaderTime) {
        self.waves += other.waves;
        self.cycles = self.cycles.saturating_add(other.cycles);
        self.traced_waves += other.traced_waves;
        self.traced_cycles = self.traced_cycles.saturating_add(other.traced_cycles);
    }
}

/// How much of the traces was accounted for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The waves on any SIMD.
    pub waves: u64,
    /// Those that left instruction tokens.
    pub traced_waves: u64,
    /// Those that were followed from start to end. Each of the others has a [`Problem`](super::Problem).
    pub followed_waves: u64,
    /// The sum over all instructions of the code.
    pub charged: Figures,
    /// The sum over the instruction tokens that were charged to nothing.
    pub left_out: Figures,
    /// How many times the hardware said that it had lost tokens.
    pub losses: u64,
}

impl AddAssign for Coverage {
    fn add_assign(&mut self, other: Coverage) {
        self.waves += other.waves;
        self.traced_waves += other.traced_waves;
        self.followed_waves += other.followed_waves;
        self.charged += other.charged;
        self.left_out += other.left_out;
        self.losses += other.losses;
    }
}
