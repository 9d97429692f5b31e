//! Profiles of the code: from the traces that a caller names, or from the captures among the files.

use std::sync::OnceLock;

use wavelens_base::Result;
use wavelens_base::names::printable;
use wavelens_object::container::is_capture;
use wavelens_object::select::Selection;
use wavelens_object::{CodeObject, Function, Input};
use wavelens_trace::{Profile, Program, Trace};
use wavelens_views::listing::{Annotations, Annotator};

use super::read::{Stream, Wanted};
use super::{Code, ReadAs};

impl Code {
    /// The profile of some of its functions under [`ReadOptions::traces`](super::ReadOptions::traces).
    pub fn profile(&self, selections: &[Selection]) -> Result<Profile> {
        let mut traces = Vec::new();
        for path in &self.options.traces {
            let input = Input::open(path)?;
            traces.extend(if is_capture(input.bytes()) { Trace::all_in(&input) } else { vec![Trace::bare(&input)] });
        }
        Profile::new(Program::new(selections.iter().cloned()), traces, self.options.threads)
    }

    /// By the time that a selection comes, `profiles` has its profile, if it has one.
    pub(super) fn profiled_selections<'a>(&'a self, profiles: &'a Profiles) -> Result<Stream<'a, Selection>> {
        if self.options.traces.is_empty() {
            return Ok(self.selections_of(Wanted::Instructions, |input| self.add_capture(input, profiles)));
        }
        let selections: Vec<_> = self.selections().collect();
        let sound: Vec<_> = selections.iter().flatten().cloned().collect();
        if !sound.is_empty() {
            self.add(self.profile(&sound)?, "", profiles);
        }
        Ok(Box::new(selections.into_iter()))
    }

    /// The code is worth showing even if the traces cannot be read.
    fn add_capture(&self, input: &Input, profiles: &Profiles) {
        if self.options.read_as == ReadAs::Anything && is_capture(input.bytes()) {
            match Profile::of_capture(input, self.options.for_objects(), self.options.threads) {
                Ok(profile) if profile.program().objects().is_empty() => {}
                Ok(profile) => self.add(profile, &format!("{}: ", printable(input.name().as_bytes())), profiles),
                Err(error) => self.options.warn(error),
            }
        }
    }

    fn add(&self, profile: Profile, prefix: &str, profiles: &Profiles) {
        profile.caveats().iter().for_each(|caveat| self.options.warn(format_args!("{prefix}{caveat}")));
        profiles.0[profiles.iter().count()].get_or_init(|| profile);
    }
}

/// A profile for each file, at most. They come in while earlier files are being listed.
pub(super) struct Profiles(Vec<OnceLock<Profile>>);

impl Profiles {
    pub fn for_files(count: usize) -> Profiles {
        Profiles(std::iter::repeat_with(OnceLock::new).take(count).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Profile> {
        self.0.iter().map_while(OnceLock::get)
    }
}

impl Annotator for &Profiles {
    fn function<'a>(&'a self, object: &'a CodeObject, function: &'a Function) -> Option<Box<dyn Annotations + 'a>> {
        self.iter().find_map(|profile| profile.function(object, function))
    }
}
