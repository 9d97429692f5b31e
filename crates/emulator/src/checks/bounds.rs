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

/// Lanes that reach one space.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub space: Space,
    /// In LDS, the lowest and the highest of their addresses.
    pub span: [u32; 2],
}

impl Reach {
    /// `None` if the lanes must be sorted one by one.
    #[inline(always)]
    pub fn of_all(access: &Access, setup: &Setup) -> Option<Reach> {
        // No offset leads from a buffer to LDS or scratch.
        if let Owner::Buffer(_) = Owner::of(access.addresses.narrow()?.0) {
            return Some(Reach { space: Space::Global, span: [0; 2] });
        }
        // Each owner is one range of addresses, so what holds of a span's last address holds of all.
        let span = access.addresses.span(access.lanes).filter(|&[first, last]| Owner::of(first) == Owner::of(last))?;
        Reach::of(access, span, setup)
    }

    /// `None` if the span does not end inside its memory.
    #[inline(always)]
    fn of(access: &Access, [first, last]: [u64; 2], setup: &Setup) -> Option<Reach> {
        let ends_within = |size: u64| u64::from(last as u32) + access.bytes as u64 <= size;
        // Compilers widen a load that starts inside, as far as its alignment allows.
        let lds = if matches!(access.effect, Effect::Load) { setup.lds.next_multiple_of(16) } else { setup.lds };
        let space = match Owner::of(last) {
            Owner::Lds if ends_within(lds) && u64::from(last as u32) < setup.lds => Space::Lds,
            Owner::Scratch if ends_within(setup.scratch) => Space::Scratch,
            Owner::Lds | Owner::Scratch => return None,
            _ => Space::Global,
        };
        Some(Reach { space, span: [first as u32, last as u32] })
    }
}

/// The lanes that reach each space. Those that lie outside LDS or scratch are left out.
pub(super) fn sorted(access: &Access, setup: &Setup, log: &mut Log) -> [(u64, Reach); 3] {
    let mut sorted = [Space::Global, Space::Lds, Space::Scratch].map(|space| (0, Reach { space, span: [u32::MAX, 0] }));
    let mut stray = None;
    for lane in each_lane(access.lanes) {
        let address = access.addresses.of(lane);
        if let Some(Reach { space, span: [at, _] }) = Reach::of(access, [address; 2], setup) {
            let (lanes, Reach { span, .. }) = &mut sorted[space as usize];
            (*lanes, *span) = (*lanes | 1 << lane, [span[0].min(at), span[1].max(at)]);
        } else if Owner::of(address) == Owner::Lds {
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
