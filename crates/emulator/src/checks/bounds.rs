//! Sorts the lanes of an access by what they reach, and finds those past the end of LDS. The port holds all other
//! memory to its bounds, whether or not checks are on.

use wavelens_base::wording::counted;

use super::log::Log;
use crate::launch::Setup;
use crate::memory::offset_in;
use crate::simd::vectorized;
use crate::wave::{LANES, PRIVATE_APERTURE, SHARED_APERTURE};
use crate::{Access, Effect, FaultKind};

/// Who can see some memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Space {
    Global,
    Lds,
    Scratch,
}

/// The lanes that lie outside LDS or scratch are left out.
pub(super) fn by_space<'a>(access: &Access<'a>, setup: &Setup, log: &mut Log) -> [(Space, Access<'a>); 3] {
    let (bytes, is_load) = (access.bytes as u64, matches!(access.effect, Effect::Load));
    let starts = |size: u64| (size + 1).saturating_sub(bytes);
    // Compilers widen a load that starts inside, as far as its alignment allows.
    let in_lds = if is_load { starts(setup.lds.next_multiple_of(16)).min(setup.lds) } else { starts(setup.lds) };
    let [lds, inside] = lanes_in(access.addresses, SHARED_APERTURE, in_lds).map(|lanes| lanes & access.lanes);
    let [scratch, own] = match setup.scratch {
        0 => [0; 2],
        size => lanes_in(access.addresses, PRIVATE_APERTURE, starts(size)).map(|lanes| lanes & access.lanes),
    };
    if lds != inside {
        let lane = (lds & !inside).trailing_zeros();
        log.add(FaultKind::OutOfBounds, Some(lane), || {
            let place = offset_in((access.addresses[lane as usize] as i32).into(), "LDS", setup.lds);
            (format!("{} {} at {place}", if is_load { "reads" } else { "writes" }, counted(bytes, "byte")), None)
        });
    }
    [(Space::Global, access.lanes & !lds & !scratch), (Space::Lds, inside), (Space::Scratch, own)]
        .map(|(space, lanes)| (space, Access { lanes, ..*access }))
}

vectorized! {
    /// The lanes in an aperture, and those at one of its first `count` addresses.
    fn lanes_in(addresses: &[u64; LANES], aperture: u32, count: u64) -> [u64; 2] {
        let (mut all, mut first) = (0, 0);
        for (lane, address) in addresses.iter().enumerate() {
            let offset = address.wrapping_sub(u64::from(aperture) << 32);
            all |= u64::from(offset >> 32 == 0) << lane;
            first |= u64::from(offset < count) << lane;
        }
        [all, first]
    }
}
