//! Why a traced wave was not followed from its start to its end.

use wavelens_base::names::printable;
use wavelens_base::wording::counted;

use super::{Program, ShaderId, Site};

/// How many of the shaders in a tie are named.
const NAMED_IN_TIE: usize = 4;

/// A token that the instruction before the wave does not leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mismatch {
    /// The instruction.
    pub site: Site,
    /// Such as `a vector ALU instruction`.
    pub token: &'static str,
}

/// The first thing that kept some of a wave's instructions from being charged.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Problem {
    /// It started before the trace did, or its start was lost.
    NoStart,
    /// None of the code fits its tokens.
    NoCode {
        /// Where it started on the GPU, if the trace says so.
        address: Option<u64>,
        /// Where the code that fitted longest stopped fitting.
        nearest: Option<Mismatch>,
    },
    /// All of these fit its tokens.
    Tie(Vec<ShaderId>),
    /// It has too few tokens to tell its code by.
    TooShort,
    /// Its code stopped fitting its tokens.
    Misfit(Mismatch),
    /// From this instruction it went to code that is not known.
    UnknownJump(Site),
    /// The hardware lost tokens while it ran.
    LostTokens,
    /// It was switched out, or ended in a trap handler.
    Suspended,
    /// The trace does not hold its end.
    Unfinished,
    /// One of the above, in a trace with too many different problems to keep them apart.
    Other,
}

impl Problem {
    /// A fixed word for its kind.
    pub fn name(&self) -> &'static str {
        match self {
            Problem::NoStart => "no-start",
            Problem::NoCode { .. } => "no-code",
            Problem::Tie(_) => "tie",
            Problem::TooShort => "too-short",
            Problem::Misfit(_) => "misfit",
            Problem::UnknownJump(_) => "unknown-jump",
            Problem::LostTokens => "lost-tokens",
            Problem::Suspended => "suspended",
            Problem::Unfinished => "unfinished",
            Problem::Other => "other",
        }
    }

    /// One line about `waves` waves with this problem.
    pub fn describe(&self, program: &Program, waves: u64) -> String {
        let mismatch = |Mismatch { site, token }: Mismatch| {
            let text = program.instruction(site).map_or("no instruction".into(), |found| format!("`{found}`"));
            format!("{}, where the code has {text} and the trace has {token}", program.describe(site))
        };
        let what = match self {
            Problem::NoStart => "could not be placed: the start is not in the trace".into(),
            Problem::NoCode { address, nearest } => format!(
                "could not be placed: no code fits{}{}",
                address.map_or(String::new(), |address| format!(" the tokens of address {address:#x}")),
                nearest.map_or(String::new(), |nearest| format!("; the nearest fits up to {}", mismatch(nearest))),
            ),
            Problem::Tie(shaders) => {
                let mut names: Vec<_> = shaders.iter().take(NAMED_IN_TIE).map(|&it| program.name(it)).collect();
                names.extend((shaders.len() > NAMED_IN_TIE).then(|| format!("{} more", shaders.len() - NAMED_IN_TIE)));
                let is_captured = program.objects()[shaders[0].object].origin().pipeline().is_some();
                let advice = if is_captured { "" } else { "; choose one with `-k`, or a target with `-t`" };
                format!("could not be placed: {} fit equally{advice}", names.join(", "))
            }
            Problem::TooShort => "could not be placed: there are too few tokens to tell the kernel by".into(),
            Problem::Misfit(at) => format!("stopped fitting at {}", mismatch(*at)),
            Problem::UnknownJump(site) => {
                format!("went from {} to code that is not in the file, or to no known address", program.describe(*site))
            }
            Problem::LostTokens => "could not be followed past lost tokens".into(),
            Problem::Suspended => "could not be followed past a context switch or a trap".into(),
            Problem::Unfinished => "had not ended when the trace did".into(),
            Problem::Other => "could not be followed, for further reasons like these".into(),
        };
        printable(format!("{} {what}", counted(waves, "wave")).as_bytes()).into_owned()
    }
}
