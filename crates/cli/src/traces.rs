//! `--trace`, and the profiles of captures.

use std::path::PathBuf;
use std::sync::OnceLock;

use wavelens::container::{is_capture, is_recognised};
use wavelens::listing::{Annotations, Annotator};
use wavelens::select::Selection;
use wavelens::trace::{Profile, Program, Trace};
use wavelens::{CodeObject, Function, Input, Result};

use crate::arguments::{BareArguments, CodeArguments, Stream};
use crate::terminal;

#[derive(clap::Args)]
pub struct TraceArguments {
    /// Instruction traces of this code, one for each shader engine, as ROCm's profiler and tinygrad save them
    #[arg(long = "trace", value_name = "FILE", num_args = 1..)]
    traces: Vec<PathBuf>,
}

impl TraceArguments {
    /// In `--trace a.att code.co`, the flag has taken the code as well.
    pub fn give_back_code(&mut self, code: &mut CodeArguments) {
        let is_code = |path: &mut PathBuf| {
            path.is_file() && Input::open(path).is_ok_and(|it| is_recognised(it.bytes()) && !is_capture(it.bytes()))
        };
        code.files.extend(self.traces.extract_if(.., is_code));
    }

    pub fn are_given(&self) -> bool {
        !self.traces.is_empty()
    }

    /// The profile of the selected code under the traces.
    pub fn profile(&self, selections: &[Selection], code: &CodeArguments) -> Result<Profile> {
        let mut traces = Vec::new();
        for path in &self.traces {
            let input = Input::open(path)?;
            traces.extend(if is_capture(input.bytes()) { Trace::all_in(&input) } else { vec![Trace::bare(&input)] });
        }
        Profile::new(Program::new(selections.iter().cloned()), traces, code.jobs)
    }

    /// What `-k` chooses of the code. By the time that a selection comes, `profiles` has its profile, if it has one.
    pub fn selections<'a>(
        &self,
        code: &'a CodeArguments,
        bare: &BareArguments,
        profiles: &'a Profiles,
    ) -> Result<Stream<'a, Selection>> {
        if !self.are_given() {
            return Ok(code.selections(bare.objects(code, |input| profiles.add_capture(input, code))?));
        }
        let selections: Vec<_> = code.selections(bare.objects(code, |_| {})?).collect();
        let sound: Vec<_> = selections.iter().flatten().cloned().collect();
        if !sound.is_empty() {
            profiles.add(self.profile(&sound, code)?, "");
        }
        Ok(Box::new(selections.into_iter()))
    }
}

/// A profile for each file, at most. They come in while earlier files are being listed.
pub struct Profiles(Vec<OnceLock<Profile>>);

impl Profiles {
    pub fn new(code: &CodeArguments) -> Profiles {
        Profiles(std::iter::repeat_with(OnceLock::new).take(code.files.len().max(1)).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Profile> {
        self.0.iter().map_while(OnceLock::get)
    }

    fn add(&self, profile: Profile, prefix: &str) {
        profile.caveats().iter().for_each(|caveat| terminal::warning(format_args!("{prefix}{caveat}")));
        self.0[self.iter().count()].get_or_init(|| profile);
    }

    /// The code is worth showing even if the traces cannot be read.
    fn add_capture(&self, input: &Input, code: &CodeArguments) {
        if is_capture(input.bytes()) {
            match Profile::of_capture(input, code.target.options(), code.jobs) {
                Ok(profile) if profile.program().objects().is_empty() => {}
                Ok(profile) => self.add(profile, &format!("{}: ", wavelens::names::printable(input.name().as_bytes()))),
                Err(error) => terminal::warning(error),
            }
        }
    }
}

impl Annotator for &Profiles {
    fn function<'a>(&'a self, object: &'a CodeObject, function: &'a Function) -> Option<Box<dyn Annotations + 'a>> {
        self.iter().find_map(|profile| profile.function(object, function))
    }
}
