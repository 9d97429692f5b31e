//! The `-mattr` flag of the stand-ins for LLVM's tools.

use wavelens::descriptor::Field;
use wavelens::isa::{Halves, Setting, Target, Wave};
use wavelens::{Error, Result};

/// What a list of features says.
#[derive(Default)]
pub struct Features {
    pub wave: Option<Wave>,
    pub halves: Halves,
    xnack: Option<Setting>,
    sramecc: Option<Setting>,
    pub descriptor_defaults: Vec<(Field, i64)>,
}

impl Features {
    /// Reads names that each follow a `+` or a `-`. The last word on a feature holds.
    pub fn parse(list: &[String]) -> Result<Features> {
        let mut features = Features::default();
        for feature in list.iter().map(|feature| feature.trim()).filter(|feature| !feature.is_empty()) {
            let is_on = !feature.starts_with('-');
            let setting = Some(if is_on { Setting::On } else { Setting::Off });
            match &*feature.trim_start_matches(['+', '-']).to_ascii_lowercase() {
                "wavefrontsize32" => features.wave = is_on.then_some(Wave::W32).or(features.wave),
                "wavefrontsize64" => features.wave = is_on.then_some(Wave::W64).or(features.wave),
                "real-true16" => features.halves = if is_on { Halves::Named } else { Halves::Whole },
                "xnack" => features.xnack = setting,
                "sramecc" => features.sramecc = setting,
                "cumode" => features.descriptor_defaults.push((Field::WgpMode, (!is_on).into())),
                "tgsplit" => features.descriptor_defaults.push((Field::TgSplit, is_on.into())),
                _ => return Err(Error::usage(format_args!("the feature `{feature}` of --mattr is not supported"))),
            }
        }
        Ok(features)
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
