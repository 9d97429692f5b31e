//! A target: a processor, and the settings that decide how its code reads.

use alloc::string::String;
use core::fmt;
use core::str::FromStr;

use crate::{Processor, Triple, nearest};

/// The number of lanes in a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Wave {
    /// 32 lanes: a lane mask is one SGPR.
    W32,
    /// 64 lanes: a lane mask is a pair of SGPRs.
    W64,
}

impl Wave {
    /// The wave size with this many lanes.
    pub fn from_lanes(lanes: u32) -> Option<Wave> {
        [Wave::W32, Wave::W64].into_iter().find(|wave| wave.lanes() == lanes)
    }

    /// 32 or 64.
    #[inline]
    pub const fn lanes(self) -> u32 {
        32 << self as u32
    }
}

/// What a target says of xnack or sramecc.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Setting {
    /// Nothing: the code runs either way, or the processor has no such setting.
    #[default]
    Any,
    /// As in `xnack-`.
    Off,
    /// As in `xnack+`.
    On,
}

/// How 16-bit operands are spelled on processors that have register halves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Halves {
    /// Print `v1.l` and `v1.h`, and assemble `v1` too, as LLVM does under `+real-true16`.
    #[default]
    Named,
    /// Only `v1`, as under LLVM's `-real-true16`.
    Whole,
}

/// What bytes and text are read for.
///
/// ```
/// use wavelens_isa::{Target, Wave};
///
/// let target: Target = "MI250:xnack+".parse()?;
/// assert_eq!((target.to_string().as_str(), target.wave), ("gfx90a:xnack+", Wave::W64));
/// # Ok::<(), wavelens_isa::TargetError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// The processor.
    pub processor: Processor,
    /// The wave size, which decides the width of lane masks.
    pub wave: Wave,
    /// Whether memory instructions may be replayed after a page fault.
    pub xnack: Setting,
    /// Whether registers have error correction.
    pub sramecc: Setting,
    /// The spelling of 16-bit operands.
    pub halves: Halves,
}

impl Target {
    /// A processor with its default settings.
    pub const fn new(processor: Processor) -> Target {
        let wave = if processor.has_wave32() { Wave::W32 } else { Wave::W64 };
        Target { processor, wave, xnack: Setting::Any, sramecc: Setting::Any, halves: Halves::Named }
    }

    /// The same target with another wave size, if its processor has that size.
    pub fn with_wave(self, wave: Wave) -> Result<Target, TargetError> {
        let exists = if wave == Wave::W32 { self.processor.has_wave32() } else { self.processor.has_wave64() };
        if exists { Ok(Target { wave, ..self }) } else { Err(TargetError::Wave(self.processor, wave)) }
    }

    /// Reads a processor's name and its settings.
    pub(crate) fn from_id(text: &str) -> Result<Target, TargetError> {
        let mut parts = text.trim().split(':');
        let name = parts.next().unwrap_or_default();
        let processor = Processor::find(name).ok_or_else(|| TargetError::Processor(name.into()))?;
        let mut target = Target::new(processor);
        for part in parts {
            let refusal = || TargetError::Setting(processor, part.into());
            let (name, value) = (part.strip_suffix('+').map(|name| (name, Setting::On)))
                .or(part.strip_suffix('-').map(|name| (name, Setting::Off)))
                .ok_or_else(refusal)?;
            match name.to_ascii_lowercase().as_str() {
                "xnack" if processor.has_xnack() => target.xnack = value,
                "sramecc" if processor.has_sramecc() => target.sramecc = value,
                _ => return Err(refusal()),
            }
        }
        Ok(target)
    }
}

impl FromStr for Target {
    type Err = TargetError;

    /// Reads `gfx1100`, `gfx90a:xnack+`, `navi21` and the like, in any letter case, or a [`Triple`] that names one.
    fn from_str(text: &str) -> Result<Target, TargetError> {
        let triple = Triple::parse(text.trim()).filter(|triple| triple.names_processor());
        triple.map_or_else(|| Target::from_id(text), Triple::target)
    }
}

/// The target ID, such as `gfx90a:sramecc+:xnack-`.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.processor.name())?;
        [("sramecc", self.sramecc), ("xnack", self.xnack)].into_iter().try_for_each(|(name, setting)| match setting {
            Setting::Any => Ok(()),
            Setting::Off => write!(f, ":{name}-"),
            Setting::On => write!(f, ":{name}+"),
        })
    }
}

/// Why there is no such target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TargetError {
    /// No processor has this name.
    Processor(String),
    /// The processor has no such setting.
    Setting(Processor, String),
    /// The processor does not run waves of this size.
    Wave(Processor, Wave),
    /// A triple with this version, such as `9.42`, is not for the processor.
    Triple(String, Processor),
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TargetError::Processor(name) if name.len() > 6 && name.to_ascii_lowercase().starts_with("gfx13") => {
                write!(f, "{} is not supported yet; wavelens knows gfx6 to gfx12.5", name.escape_debug())
            }
            TargetError::Processor(name) => {
                write!(f, "unknown processor `{}`", name.escape_debug())?;
                match &nearest(name, Processor::all().flat_map(Processor::names), 3)[..] {
                    [] => f.write_str("; names look like gfx90a, gfx1100, gfx11-generic or navi21"),
                    near => write!(f, "; the nearest known: {}", near.join(", ")),
                }
            }
            TargetError::Setting(processor, setting) => {
                write!(f, "{processor} has no setting `{}`", setting.escape_debug())?;
                match (processor.has_xnack(), processor.has_sramecc()) {
                    (true, true) => f.write_str("; it takes xnack+, xnack-, sramecc+ and sramecc-"),
                    (true, false) => f.write_str("; it takes xnack+ and xnack-"),
                    _ => Ok(()),
                }
            }
            TargetError::Wave(processor, wave) => write!(f, "{processor} has no wave{}", wave.lanes()),
            TargetError::Triple(version, processor) => {
                write!(f, "the triple `amdgpu{}` is not for {processor}", version.escape_debug())
            }
        }
    }
}

impl core::error::Error for TargetError {}
