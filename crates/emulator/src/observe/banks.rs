//! A model of the banks of LDS.
//!
//! A bank gives one word in a cycle, and words lie in the banks in turn. A wave is served in phases, each of as many
//! lanes as the banks can serve at once. Only lanes of one phase can conflict.

use wavelens_isa::Processor;

use crate::wave::each_lane;
use crate::{Access, Effect};

/// How many cycles some lanes of an access lose to conflicts.
pub(super) fn conflicts(processor: Processor, access: &Access, lanes: u64) -> u64 {
    let (banks, words) = (processor.lds_banks() as usize, access.bytes.div_ceil(4));
    let lanes_in_phase = banks / words.next_power_of_two();
    let is_interleaved = words == 4 && matches!(access.effect, Effect::Load) && processor.has_interleaved_lds_reads();
    let phase_of = |lane: usize| match (is_interleaved, lanes_in_phase) {
        // As measured on gfx942 and gfx1100, then on gfx950, for each four lanes of a half wave.
        (true, 8) => lane / 32 * 4 + [0, 1, 2, 3, 1, 0, 3, 2][lane / 4 % 8],
        (true, 16) => lane / 32 * 2 + [0, 1, 1, 0, 1, 0, 0, 1][lane / 4 % 8],
        _ => lane / lanes_in_phase,
    };
    let mut wanted = Vec::with_capacity(lanes.count_ones() as usize * words);
    for lane in each_lane(lanes) {
        let first = access.addresses.of(lane) as u32 as usize / 4;
        wanted.extend((first..first + words).map(|word| (phase_of(lane), word % banks, word)));
    }
    wanted.sort_unstable();
    // One cycle serves all lanes that read or write the same word, but atomics take turns.
    if !matches!(access.effect, Effect::Atomic) {
        wanted.dedup();
    }
    let longest_queue = |phase: &[(usize, usize, usize)]| phase.chunk_by(|a, b| a.1 == b.1).map(<[_]>::len).max();
    wanted.chunk_by(|a, b| a.0 == b.0).filter_map(longest_queue).map(|cycles| cycles as u64 - 1).sum()
}
