//! Loops over lanes, on the host's vector unit.

use crate::wave::HALF;

/// Compiles a function for each vector unit that is worth it, and picks one at run time. Only its closures and the code
/// that is inlined into them or it benefit. Other hosts, such as ARM's, have their vector unit in every build.
macro_rules! vectorized {
    ($(#[$attribute:meta])* $visibility:vis fn $($rest:tt)*) => {
        $(#[$attribute])*
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl+avx2+fma+bmi2",
            "x86_64+avx2+fma+bmi2",
        ))]
        $visibility fn $($rest)*
    };
}

pub(crate) use vectorized;

/// The bit of each lane of a half.
#[inline(always)]
pub(crate) fn lane_bits() -> &'static [u32; HALF] {
    static BITS: [u32; HALF] = {
        let (mut bits, mut lane) = ([0; HALF], 0);
        while lane < HALF {
            bits[lane] = 1 << lane;
            lane += 1;
        }
        bits
    };
    // A compiler that knows the bits tests the highest by its sign, and then fails to vectorise the lanes near it.
    std::hint::black_box(&BITS)
}
