//! What changed in the kernels and their data between two builds.

mod align;
mod calls;
mod code;
mod data;
mod json;
mod meetings;
mod metadata;
mod pairing;
mod renaming;
mod text;
mod values;
mod version;

use std::num::NonZero;

pub use align::{DiffLine, LineKind};
use code::{Code, Strictness};
pub use data::{Data, DataChange};
use metadata::KernelMetadata;
pub use metadata::MetadataChange;
pub use version::Version;

use wavelens_base::Result;
use wavelens_base::parallel::{self, Destination};
use wavelens_isa::Target;
use wavelens_object::CodeObject;
use wavelens_object::descriptor::Settings;
use wavelens_object::select::Pattern;

use crate::listing::ListingFormat;

/// How to compare two builds.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// Only the functions that fit this best.
    pub kernel: Option<Pattern>,
    /// Whether code that keeps the same values in other registers counts as the same.
    pub ignore_registers: bool,
    /// Whether bits that the hardware ignores count too.
    pub stray_bits: bool,
    /// How many threads to use; by default, one for each core.
    pub threads: Option<NonZero<usize>>,
}

/// The differences between two builds.
#[derive(Clone, Debug)]
pub struct Diff {
    /// The functions that were changed or added, in the new build's order; then those that were removed.
    pub changes: Vec<Change>,
    /// How many functions are the same in both.
    pub unchanged: usize,
    /// The data that was changed, added or removed, in the same order. None is compared if a kernel is named.
    pub data: Vec<DataChange>,
}

/// A function that was added, removed or changed. It has one version at least.
#[derive(Clone, Debug)]
pub struct Change {
    /// `None` if it was added.
    pub old: Option<Version>,
    /// `None` if it was removed.
    pub new: Option<Version>,
    strictness: Strictness,
}

/// A directive of the kernel descriptor whose value changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SettingChange {
    /// Such as `.amdhsa_next_free_vgpr`.
    pub directive: &'static str,
    /// Its value in the old build.
    pub old: u32,
    /// Its value in the new build.
    pub new: u32,
}

/// How to write a [`Diff`].
#[derive(Clone, Copy, Debug, Default)]
pub struct DiffStyle {
    /// A table and hunks, or one JSON object on a line for each change.
    pub format: ListingFormat,
    /// Whether the instructions that changed are shown.
    pub instructions: bool,
    /// In text, how many unchanged lines are shown around a change.
    pub context: usize,
}

impl Comparison {
    fn strictness(&self) -> Strictness {
        Strictness { ignores_registers: self.ignore_registers, keeps_stray_bits: self.stray_bits }
    }

    /// Matches the functions of two builds by name and target, and compares them. Where each build is for one processor and
    /// they have no target in common, the name alone counts. It fails on damaged metadata, and if no function has the name that was asked for.
    pub fn compare(&self, old: &[CodeObject], new: &[CodeObject]) -> Result<Diff> {
        let objects = pairing::objects(old, new);
        let (pairs, identical) = pairing::functions(&objects, self)?;
        let versions = pairs.iter().filter_map(|pair| pair.versions()).flatten();
        for (object, function) in versions.map(|version| (version.object(), version.function())) {
            function.check_size("compared").map_err(|refusal| refusal.in_file(object.origin()))?;
        }
        let verdicts = parallel::map(&pairs, self.threads, |_: &mut (), pair| pair.is_real());
        let unchanged = identical + verdicts.iter().filter(|&&is_real| !is_real).count();
        let changes = pairs.into_iter().zip(verdicts).filter_map(|(pair, is_real)| is_real.then_some(pair)).collect();
        let data = if self.kernel.is_some() { Vec::new() } else { pairing::changed_data(&objects, self) };
        Ok(Diff { changes, unchanged, data })
    }
}

impl Diff {
    /// Whether the builds are the same.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.data.is_empty()
    }

    /// Writes the changes; nothing if there are none. It fails only if writing does.
    pub fn write(&self, style: DiffStyle, destination: Destination) -> Result<()> {
        match style.format {
            ListingFormat::Text => text::write(self, style, destination),
            ListingFormat::Json => {
                let jobs = self.changes.iter().map(Some).chain([None]).map(Ok);
                parallel::ordered(jobs, destination, |demangler, job, page| {
                    match job {
                        Some(change) => json::write(change, style, demangler, &mut page.text),
                        None => self.data.iter().for_each(|change| json::write_data(change, demangler, &mut page.text)),
                    }
                    Ok(())
                })
            }
        }
    }
}

fn kind_of<T>(old: &Option<T>, new: &Option<T>) -> &'static str {
    match (old, new) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    }
}

impl Change {
    /// `added`, `removed` or `changed`.
    pub fn kind(&self) -> &'static str {
        kind_of(&self.old, &self.new)
    }

    /// The new version, or else the old one.
    pub fn latest(&self) -> &Version {
        self.new.as_ref().or(self.old.as_ref()).expect("a change has a version")
    }

    /// Both versions, if it was changed.
    pub fn versions(&self) -> Option<[&Version; 2]> {
        Some([self.old.as_ref()?, self.new.as_ref()?])
    }

    /// All the instructions and labels of both versions, with those that they share once.
    pub fn lines(&self) -> Vec<DiffLine> {
        let code = [&self.old, &self.new].map(|version| version.as_ref().map(|it| self.code_of(it)));
        align::lines(&code.map(Option::unwrap_or_default))
    }

    /// What changed in the descriptor.
    pub fn settings(&self) -> Vec<SettingChange> {
        let Some([Some(old), Some(new)]) = self.versions().map(|both| both.map(Version::settings)) else {
            return Vec::new();
        };
        let value = |of: &Settings, name| of.directives().find(|it| it.0 == name).map_or(0, |(_, value)| value);
        let only_old = old.directives().filter(|&(name, _)| new.directives().all(|(other, _)| other != name));
        (new.directives().chain(only_old))
            .map(|(directive, _)| SettingChange { directive, old: value(&old, directive), new: value(&new, directive) })
            .filter(|setting| setting.old != setting.new)
            .collect()
    }

    /// What changed in the kernel's entry in the metadata.
    pub fn metadata(&self) -> Vec<MetadataChange> {
        let Some(both) = self.versions() else { return Vec::new() };
        let [old, new] = both.map(|version| KernelMetadata::of(version.object(), version.function()));
        old.changes_to(&new)
    }

    /// The targets of both versions, if they differ.
    pub fn targets(&self) -> Option<[Target; 2]> {
        let both = self.versions()?;
        (pairing::any_wave(both[0].object()) != pairing::any_wave(both[1].object()))
            .then(|| both.map(|it| it.object().target()))
    }

    fn code_of<'a>(&self, version: &'a Version) -> Code<'a> {
        Code::of(version, self.strictness, self.latest().function().target.processor)
    }

    fn is_real(&self) -> bool {
        let Some([old, new]) = self.versions() else { return true };
        self.targets().is_some()
            || old.resources() != new.resources()
            || old.settings() != new.settings()
            || !self.metadata().is_empty()
            || !align::are_same(&[old, new].map(|version| self.code_of(version)))
    }
}
