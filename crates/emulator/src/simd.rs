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

/// All ones in each lane of a half that a mask has, and else 0.
///
/// A compiler cannot see through the table. With comparisons it makes masked stores, which are slow on AMD's CPUs
/// before Zen 4, and for which the next instruction must wait on any.
#[inline(always)]
pub(crate) fn spread(mask: u32) -> [u32; HALF] {
    #[repr(align(32))]
    struct Table([[u32; 8]; 256]);
    static OF_BYTE: Table = {
        let (mut table, mut at) = ([[0; 8]; 256], 0);
        while at < 256 * 8 {
            table[at / 8][at % 8] = (((at as u32 / 8) >> (at % 8)) & 1).wrapping_neg();
            at += 1;
        }
        Table(table)
    };
    let mut lanes = [0; HALF];
    for part in 0..HALF / 8 {
        lanes.as_chunks_mut().0[part] = OF_BYTE.0[usize::from((mask >> (8 * part)) as u8)];
    }
    lanes
}
