//! From pasted text to a code object for each function in it.

use std::sync::Arc;

use bytes::Bytes;
use wavelens_base::{Error, Result};
use wavelens_isa::Target;

use super::divide::{self, Listing};
use super::encode::Encoded;
use super::evidence::{self, Fit};
use super::tidy::plain;
use crate::container::{self, Origin, Part};
use crate::{CodeObject, Input, Options};

/// Each shader or function of a listing or a log, as bare code with its labels. Its [`Excerpt`](super::Excerpt) has
/// the warnings.
///
/// An error need not be the last item.
pub fn shaders(input: &Input, options: Options) -> Vec<Result<CodeObject>> {
    let found = read(&plain(input.bytes()), input.name(), options).unwrap_or_else(|error| vec![Err(error)]);
    found.into_iter().map(|item| item.map_err(|error| error.in_file(input.name()))).collect()
}

fn read(text: &str, file: &str, options: Options) -> Result<Vec<Result<CodeObject>>> {
    let mut listings = divide::listings(text)?;
    if listings.is_empty() {
        return Err(Error::unsupported(
            "no line has the shape of a listing; a table needs its columns and numbers as they were written",
        ));
    }
    // If none is for the target that is asked for, they are all read as if they were.
    let is_wanted = |listing: &Listing| listing.target.is_none_or(|target| container::selects(options.target, target));
    if listings.iter().any(is_wanted) {
        listings.retain(is_wanted);
    }
    let (fit, mut found) = (Fit::new(&listings), Vec::new());
    if options.target.is_none() && listings.iter().any(|listing| listing.target.is_none()) {
        let hint = fit.families().map_or(String::new(), |families| format!(" (its text fits {families})"));
        return Err(Error::usage(format_args!(
            "the listing names no processor; give the chip with `-t`, as in `-t navi21` or `-t gfx1030`{hint}"
        )));
    }
    if let Some(target) = options.target {
        options.wave.map(|wave| target.with_wave(wave)).transpose()?;
        if let Some(families) = fit.rules_out(target.processor).then(|| fit.families()).flatten() {
            return Err(Error::usage(format_args!("its text fits {families}, not {}", target.processor)));
        }
    }
    for listing in listings {
        found.extend(options.target.or(listing.target).map(|target| listing.into_object(file, target, options)));
    }
    Ok(found)
}

impl Listing<'_> {
    fn into_object(mut self, file: &str, target: Target, options: Options) -> Result<CodeObject> {
        let with = |wave: Option<_>| wave.and_then(|wave| target.with_wave(wave).ok()).unwrap_or(target);
        let wave = options.wave.or(self.wave).or_else(|| evidence::wave_of_text(target, &self.statements));
        let Encoded { code, starts } = self.encode(with(wave))?;
        let target = with(wave.or_else(|| evidence::wave_of_code(target, &code)));

        let owned = |name: &str| Bytes::copy_from_slice(name.as_bytes());
        let origin = Origin::new(file).then(Part::Listing(Arc::new(self.excerpt)), 0..code.len() as u64);
        let labels = self.labels.iter().filter(|label| label.1 != self.name);
        let labels = labels.map(|&(index, name)| (starts[index] as u64, owned(name)));
        Ok(CodeObject::shader(origin, code.into(), target, owned(self.name), labels))
    }
}
