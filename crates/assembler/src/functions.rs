//! The functions in which compilers state a kernel's resources.

use wavelens_isa::Processor;
use wavelens_object::descriptor::extra_sgprs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Max,
    Min,
    Or,
    AlignTo,
    ExtraSgprs,
    TotalVgprs,
    Occupancy,
    PrefetchSize,
}

impl Function {
    /// The function with this name, and how many arguments it may take unless that is any number.
    pub fn find(name: &[u8]) -> Option<(Function, &'static [usize])> {
        Some(match name {
            b"max" => (Function::Max, &[]),
            b"min" => (Function::Min, &[]),
            b"or" => (Function::Or, &[]),
            b"alignto" => (Function::AlignTo, &[2]),
            b"extrasgprs" => (Function::ExtraSgprs, &[3]),
            b"totalnumvgprs" => (Function::TotalVgprs, &[2]),
            b"occupancy" => (Function::Occupancy, &[7, 9]),
            b"instprefsize" => (Function::PrefetchSize, &[1]),
            _ => return None,
        })
    }

    /// `None` for a division by zero, or if it needs a processor and there is none.
    pub fn apply(self, arguments: &[i64], processor: Option<Processor>) -> Option<i64> {
        match (self, arguments) {
            (Function::Max, _) => arguments.iter().copied().max(),
            (Function::Min, _) => arguments.iter().copied().min(),
            (Function::Or, _) => arguments.iter().copied().reduce(|all, next| all | next),
            (Function::AlignTo, &[value, unit]) => round_up(value, unit),
            (Function::ExtraSgprs, &[vcc, flat_scratch, xnack]) => {
                Some(extra_sgprs(processor?, vcc != 0, flat_scratch != 0, xnack != 0).into())
            }
            (Function::TotalVgprs, &[agprs, vgprs]) if agprs != 0 && processor?.has_accum_offset() => {
                round_up(vgprs, 4)?.checked_add(agprs)
            }
            (Function::TotalVgprs, &[agprs, vgprs]) => Some(agprs.max(vgprs)),
            (Function::Occupancy, &[most, granule, all_vgprs, generation, so_far, sgprs, vgprs]) => {
                // The most SGPRs for 10 waves, 9 waves and so on, by LLVM's own number for the generation.
                let steps: &[i64] = match generation {
                    ..7 => &[48, 56, 64, 72, 80],
                    7 | 8 => &[80, 88, 100],
                    _ => &[],
                };
                let by_sgprs =
                    if steps.is_empty() { most } else { 10 - steps.partition_point(|&step| step < sgprs) as i64 };
                occupancy([most, granule, all_vgprs, so_far], vgprs, (sgprs != 0).then_some(by_sgprs))
            }
            // After release 22, LLVM states the size of the SGPR file in place of the generation.
            (Function::Occupancy, &[most, granule, all_vgprs, so_far, all_sgprs, step, reserved, sgprs, vgprs]) => {
                let by_sgprs = || Some(all_sgprs.checked_div(round_up(sgprs, step)?.checked_add(reserved)?)?.max(1));
                let by_sgprs = if sgprs == 0 { None } else { Some(by_sgprs()?.min(most)) };
                occupancy([most, granule, all_vgprs, so_far], vgprs, by_sgprs)
            }
            (Function::PrefetchSize, &[bytes]) => {
                let (line, bits) = match processor?.inst_prefetch_bits() {
                    0 => (64, 6),
                    bits => (128, bits),
                };
                Some((bytes as u64).div_ceil(line).min((1 << bits) - 1) as i64)
            }
            _ => None,
        }
    }
}

fn round_up(value: i64, unit: i64) -> Option<i64> {
    Some((value as u64).checked_next_multiple_of(unit as u64)? as i64)
}

fn occupancy([most, granule, all_vgprs, so_far]: [i64; 4], vgprs: i64, by_sgprs: Option<i64>) -> Option<i64> {
    let by_vgprs = match vgprs {
        0 => so_far,
        _ if vgprs < granule => most,
        _ => all_vgprs.checked_div(round_up(vgprs, granule)?)?.max(1).min(most),
    };
    Some(so_far.min(by_vgprs).min(by_sgprs.unwrap_or(so_far)))
}
