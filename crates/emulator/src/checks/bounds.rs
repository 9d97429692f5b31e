//! Sorts the lanes of an access by what they reach, and finds those past the end of LDS. The port holds all other
//! memory to its bounds, whether or not checks are on.

use wavelens_base::wording::counted;

use super::log::Log;
use crate::launch::Setup;
use crate::memory::offset_in;
use crate::wave::each_lane;
use crate::{Access, Effect, FaultKind, Owner};

/// Who can see some memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Space {
    Global,
    Lds,
    Scratch,
}

/// The lanes of an access that reach each [`Space`], and the span of the addresses in LDS.
pub(super) struct Sorted {
    pub global: u64,
    pub lds: u64,
    pub scratch: u64,
    pub in_lds: [u32; 2],
}

/// The lanes that lie outside LDS or scratch are left out.
#[inline(always)]
pub(super) fn by_space(access: &Access, setup: &Setup, log: &mut Log) -> Sorted {
    let mut sorted = Sorted::NONE;
    // Each owner is one range of addresses, so what holds of a span's last address holds of all.
    let span = access.addresses.span(access.lanes).filter(|&[first, last]| Owner::of(first) == Owner::of(last));
    match span.is_some_and(|span| sorted.add(access, access.lanes, span, setup)) {
        true => sorted,
        false => lane_by_lane(access, setup, log),
    }
}

impl Sorted {
    const NONE: Sorted = Sorted { global: 0, lds: 0, scratch: 0, in_lds: [u32::MAX, 0] };

    /// Returns false if the span does not end inside its memory.
    #[inline(always)]
    fn add(&mut self, access: &Access, lanes: u64, [first, last]: [u64; 2], setup: &Setup) -> bool {
        let ends_within = |size: u64| u64::from(last as u32) + access.bytes as u64 <= size;
        // Compilers widen a load that starts inside, as far as its alignment allows.
        let lds = if matches!(access.effect, Effect::Load) { setup.lds.next_multiple_of(16) } else { setup.lds };
        match Owner::of(last) {
            Owner::Lds if ends_within(lds) && u64::from(last as u32) < setup.lds => {
                self.in_lds = [self.in_lds[0].min(first as u32), self.in_lds[1].max(last as u32)];
                self.lds |= lanes;
            }
            Owner::Scratch if ends_within(setup.scratch) => self.scratch |= lanes,
            Owner::Lds | Owner::Scratch => return false,
            _ => self.global |= lanes,
        }
        true
    }
}

#[cold]
fn lane_by_lane(access: &Access, setup: &Setup, log: &mut Log) -> Sorted {
    let (mut sorted, mut stray) = (Sorted::NONE, None);
    for lane in each_lane(access.lanes) {
        let address = access.addresses.of(lane);
        if !sorted.add(access, 1 << lane, [address; 2], setup) && Owner::of(address) == Owner::Lds {
            stray = stray.or(Some((lane, address)));
        }
    }
    let Some((lane, address)) = stray else { return sorted };
    log.add(FaultKind::OutOfBounds, Some(lane as u32), || {
        let verb = if matches!(access.effect, Effect::Load) { "reads" } else { "writes" };
        let place = offset_in((address as i32).into(), "LDS", setup.lds);
        (format!("{verb} {} at {place}", counted(access.bytes, "byte")), None)
    });
    sorted
}
