//! LLVM's target features, as in `-mattr=+wavefrontsize64`.

use wavelens_base::{Error, Result};
use wavelens_isa::{Halves, Setting, Target, Wave};

use crate::descriptor::Field;

/// What a list of features says. The last word on a feature holds.
#[derive(Debug, Default)]
pub struct Features {
    /// The wave size, if one is turned on.
    pub wave: Option<Wave>,
    /// The spelling of 16-bit operands.
    pub halves: Halves,
    xnack: Option<Setting>,
    sramecc: Option<Setting>,
    /// The fields of a kernel descriptor that features set.
    pub descriptor_defaults: Vec<(Field, i64)>,
}

impl Features {
    /// Reads names that each follow a `+` or a `-`.
    pub fn parse(list: &[String]) -> Result<Features> {
        let mut features = Features::default();
        match list.iter().find(|feature| !features.add(feature)) {
            Some(feature) => {
                Err(Error::usage(format_args!("the feature `{}` of --mattr is not supported", feature.trim())))
            }
            None => Ok(features),
        }
    }

    /// Takes in one feature, and gives whether it is known.
    pub fn add(&mut self, feature: &str) -> bool {
        let is_on = !feature.trim().starts_with('-');
        let setting = Some(if is_on { Setting::On } else { Setting::Off });
        let wave = |named| if is_on { Some(named) } else { self.wave.filter(|&earlier| earlier != named) };
        match &*feature.trim().trim_start_matches(['+', '-']).to_ascii_lowercase() {
            "wavefrontsize32" => self.wave = wave(Wave::W32),
            "wavefrontsize64" => self.wave = wave(Wave::W64),
            "real-true16" => self.halves = if is_on { Halves::Named } else { Halves::Whole },
            "xnack" => self.xnack = setting,
            "sramecc" => self.sramecc = setting,
            "cumode" => self.descriptor_defaults.push((Field::WgpMode, (!is_on).into())),
            "tgsplit" => self.descriptor_defaults.push((Field::TgSplit, is_on.into())),
            _ => return feature.trim().is_empty(),
        }
        true
    }

    /// The target with these features. As in LLVM, those that its processor lacks change nothing.
    pub fn apply(&self, target: Target) -> Target {
        let processor = target.processor;
        Target {
            xnack: self.xnack.filter(|_| processor.has_xnack()).unwrap_or(target.xnack),
            sramecc: self.sramecc.filter(|_| processor.has_sramecc()).unwrap_or(target.sramecc),
            halves: self.halves,
            ..self.wave.and_then(|wave| target.with_wave(wave).ok()).unwrap_or(target)
        }
    }
}
