//! From a draft to the new bytes of one code object.

use bytes::Bytes;
use wavelens_assembler::{Assembly, Format, Options, assemble};
use wavelens_base::Error;
use wavelens_base::names::printable;
use wavelens_isa::{Diagnostic, Place, Severity};
use wavelens_object::CodeObject;
use wavelens_object::code_object::{Abi, Section};

use super::draft::{Draft, own_name};
use super::{Patched, Report, metadata, registers, shape};
use crate::source::{Outline, Source, is_debug, notes};

pub fn rebuild(original: &CodeObject, draft: Draft, options: &Options) -> Patched {
    let options = &Options { allows_disagreements: true, ..options.clone() };
    let mut assembly = assemble(&draft.text, options);
    assembly.sources.quote(draft.quotations.clone());
    // What the original came with is no news.
    let (sources, own) = (&assembly.sources, own_name(original));
    let is_own = |place: &Place| matches!(place, Place::Text(span) if sources.locate(span.start).is_some_and(|at| at.file == own));
    assembly.diagnostics.retain(|found| found.severity == Severity::Error || !found.place.as_ref().is_some_and(is_own));

    let bytes = finish(original, &draft, options, &mut assembly).unwrap_or_else(|error| {
        assembly.diagnostics.push(Diagnostic::error("patch", original.origin().blame(error).to_string()));
        None
    });
    let bytes = bytes.filter(|_| !assembly.has_errors());
    let Assembly { sources, diagnostics, .. } = assembly;
    Patched {
        bytes: bytes.map(Into::into),
        reports: (!diagnostics.is_empty()).then_some(Report { sources, diagnostics }).into_iter().collect(),
    }
}

fn format_of(object: &CodeObject) -> Format {
    match object.abi() {
        Abi::Raw => Format::Raw,
        _ if object.is_linked() => Format::Loadable,
        _ => Format::Relocatable,
    }
}

fn parse(original: &CodeObject, bytes: Vec<u8>) -> wavelens_base::Result<CodeObject> {
    let options = wavelens_object::Options { target: Some(original.target()), wave: None };
    CodeObject::parse(original.origin().clone(), bytes.into(), options, &mut Vec::new())
}

/// `None` where the assembly has the errors.
fn finish(
    original: &CodeObject,
    draft: &Draft,
    options: &Options,
    assembly: &mut Assembly,
) -> wavelens_base::Result<Option<Bytes>> {
    let is_sound = !assembly.has_errors();
    if let Some(object) = assembly.object.as_mut().filter(|_| is_sound) {
        if object.target.processor != original.target().processor {
            let (new, old) = (object.target.processor, original.target().processor);
            return Err(Error::usage(format_args!("the source is for {new}, but the code object is for {old}")));
        }
        let own_notes = original.sections().iter().filter(|section| section.name == ".note").flat_map(notes::ranges);
        if !draft.notes.is_empty() && metadata::merge(object, &draft.notes, own_notes.count()).is_none() {
            return Err(Error::usage("each `.wavelens_replace` of a note must have one block of metadata after it"));
        }
    }
    let Some(bytes) = assembly.write(format_of(original)) else { return Ok(None) };
    if original.abi() == Abi::Raw {
        return Ok(Some(bytes.into()));
    }
    let new = parse(original, bytes)?;
    // For the original, assembled again, and a copy of it to compare.
    wavelens_base::limits::afford(2 * original.bytes().len() as u64)?;
    new.kernels().try_for_each(|kernel| kernel.check_size("patched"))?;
    let excesses = registers::excesses(original, &new);
    if !excesses.is_empty() {
        let recorded = assemble(&draft.text, &Options { record_instructions: true, ..options.clone() });
        assembly.diagnostics.extend(excesses.iter().map(|excess| excess.diagnostic(&new, &recorded)));
    }
    // Where nothing has moved, all else in the file stays as it is.
    if shape::difference(original, &new).is_none() {
        return Ok(Some(shape::overlay(original, &new).into()));
    }
    let unchanged = assemble(&Draft::of_edits(original, &[])?.text, &Options::default()).write(format_of(original));
    let unchanged = unchanged.map(|bytes| parse(original, bytes)).transpose()?;
    if unchanged.as_ref().is_some_and(|unchanged| unchanged.bytes() == new.bytes()) {
        return Ok(Some(original.bytes().clone()));
    }
    let lost = unchanged.map_or(Some("code"), |unchanged| {
        let contents = || (shape::overlay(original, &unchanged) != *original.bytes()).then_some("contents");
        shape::difference(original, &unchanged).or_else(contents)
    });
    if let Some(lost) = lost {
        return Err(Error::unsupported(format_args!("it cannot be laid out anew without a change to its {lost}")));
    }
    assembly.diagnostics.extend(warnings(original, &new));
    Ok(Some(new.bytes().clone()))
}

/// What does not follow when code moves.
fn warnings(original: &CodeObject, new: &CodeObject) -> impl Iterator<Item = Diagnostic> {
    let origin = printable(original.origin().to_string().as_bytes()).into_owned();
    let unfollowed: Vec<_> = Outline::new(original.clone().into(), Source::default()).references.unfollowed().collect();
    let addresses = unfollowed.first().map(|(_, first)| {
        let others = if unfollowed.len() > 1 { format!(" and {} more", unfollowed.len() - 1) } else { String::new() };
        let message = format!("{origin}: it is not known what address is made from s_getpc_b64 at {first:#x}{others}");
        Diagnostic::new(Severity::Warning, "pc-relative", message)
            .with_help("if a distance is added to it, write that as a difference of labels, so that it follows edits")
    });
    let is_lost = |old: &Section| is_debug(old) && !new.sections().iter().any(|kept| kept.name == old.name);
    let kept = if new.lines().is_ok_and(|lines| !lines.is_empty()) { ", but for the source lines" } else { "" };
    let dwarf = original.sections().iter().any(is_lost).then(|| {
        let message = format!("{origin}: its DWARF no longer fits the code, and is left out{kept}");
        Diagnostic::new(Severity::Warning, "debug-info", message)
    });
    addresses.into_iter().chain(dwarf)
}
