//! From a draft to the new bytes of one code object.

use bytes::Bytes;
use wavelens_assembler::{Assembly, Format, Options};
use wavelens_base::{Error, Result};
use wavelens_isa::{Diagnostic, Place, Severity};
use wavelens_object::CodeObject;
use wavelens_object::code_object::Abi;

use super::draft::Draft;
use super::moves::Moves;
use super::original::Original;
use super::{Patched, Report, debug, kernels, layout, metadata, registers, shape};

pub fn rebuild(original: &Original, draft: Draft, options: &Options) -> Patched {
    // Descriptors and metadata are compared once the one has followed the other.
    let options = &Options { allows_disagreements: true, ..options.clone() };
    let (mut assembly, moves) = assemble(original, &draft, options);
    assembly.sources.quote(draft.quotations.clone());
    // What the original came with is no news.
    let (sources, own) = (&assembly.sources, original.own_name());
    let is_own = |place: &Place| matches!(place, Place::Text(span) if sources.locate(span.start).is_some_and(|at| at.file == own));
    assembly.diagnostics.retain(|found| found.severity == Severity::Error || !found.place.as_ref().is_some_and(is_own));

    let bytes = Rebuild { original, draft: &draft, options, assembly: &mut assembly, moves }.finish();
    let bytes = bytes.unwrap_or_else(|error| {
        assembly.diagnostics.push(Diagnostic::error("patch", original.object().origin().blame(error).to_string()));
        None
    });
    let bytes = bytes.filter(|_| !assembly.has_errors());
    let Assembly { sources, diagnostics, .. } = assembly;
    Patched {
        bytes: bytes.map(Into::into),
        reports: (!diagnostics.is_empty()).then_some(Report { sources, diagnostics }).into_iter().collect(),
    }
}

/// A draft with everything at its place, and the code that has moved for that.
fn assemble(original: &Original, draft: &Draft, options: &Options) -> (Assembly, Moves) {
    let (mut assembly, plans) = layout::settle(original, &draft.text, options);
    let is_sound = !assembly.has_errors();
    let moves = assembly.object.as_mut().filter(|_| is_sound).map(|object| {
        let moves = Moves::of(original, object, &plans);
        layout::join(original.object(), object, &plans);
        moves
    });
    (assembly, moves.unwrap_or_default())
}

/// An assembly as a file of the original's kind; `None` if it has errors.
fn link(original: &CodeObject, assembly: &mut Assembly) -> Result<Option<CodeObject>> {
    let format = match original.abi() {
        Abi::Raw => Format::Raw,
        _ if original.is_linked() => Format::Loadable,
        _ => Format::Relocatable,
    };
    let Some(bytes) = (!assembly.has_errors()).then(|| assembly.write(format)).flatten() else { return Ok(None) };
    let (origin, target) = (original.origin().clone(), original.target());
    let options = wavelens_object::Options { target: Some(target), wave: None };
    match format {
        Format::Raw => Ok(Some(CodeObject::raw(origin, bytes, target))),
        _ => CodeObject::parse(origin, bytes.into(), options, &mut Vec::new()).map(Some),
    }
}

struct Rebuild<'a> {
    original: &'a Original,
    draft: &'a Draft,
    options: &'a Options,
    assembly: &'a mut Assembly,
    moves: Moves,
}

impl Rebuild<'_> {
    /// `None` where the assembly has the errors.
    fn finish(mut self) -> Result<Option<Bytes>> {
        let old = self.original.object();
        self.merge_metadata()?;
        let Some(new) = link(old, self.assembly)? else { return Ok(None) };
        if !self.assembly.is_movable {
            self.assembly.diagnostics.extend(self.moves.refusals(old, &self.original.links().doubts));
        }
        self.assembly.diagnostics.extend(self.draft.version1.refusal(self.original, &self.moves, &new));
        if old.abi() == Abi::Raw {
            return Ok(Some(new.bytes().clone()));
        }
        // For the original, assembled again, and a copy of it to compare.
        wavelens_base::limits::afford(2 * old.bytes().len() as u64)?;
        let Some(new) = self.check_kernels(new)? else { return Ok(None) };

        // Where every size and symbol is as it was, all else in the file stays as it is.
        let loss = debug::loss(self.original, &self.moves);
        if loss.is_none() && shape::difference(old, &new).is_none() {
            return Ok(Some(shape::overlay(old, &new).into()));
        }
        if self.unedited()?.bytes() == new.bytes() {
            return Ok(Some(old.bytes().clone()));
        }
        self.assembly.diagnostics.extend(loss);
        self.assembly.object.iter_mut().try_for_each(|object| debug::carry_over(self.original, object, &self.moves))?;
        Ok(link(old, self.assembly)?.map(|new| new.bytes().clone()))
    }

    fn merge_metadata(&mut self) -> Result<()> {
        let (old, is_sound) = (self.original.object(), !self.assembly.has_errors());
        let Some(object) = &mut self.assembly.object else { return Ok(()) };
        if object.target.processor != old.target().processor {
            let (new, old) = (object.target.processor, old.target().processor);
            return Err(Error::usage(format_args!("the source is for {new}, but the code object is for {old}")));
        }
        if is_sound && !self.draft.notes.is_empty() && metadata::merge(old, object, &self.draft.notes).is_none() {
            return Err(Error::usage("each `.wavelens_replace` of a note must have one block of metadata after it"));
        }
        Ok(())
    }

    /// Holds the kernels against their descriptors and metadata. Gives the object once those are in step.
    fn check_kernels(&mut self, new: CodeObject) -> Result<Option<CodeObject>> {
        let old = self.original.object();
        new.kernels().try_for_each(|kernel| kernel.check_size("patched"))?;
        self.assembly.diagnostics.extend(self.moves.second_entries(old, &new));
        self.assembly.diagnostics.extend(registers::of_shaders(old, &new));
        let edited = kernels::edited(old, &new);
        let excesses = Vec::from_iter(edited.iter().flat_map(registers::excesses));
        if !excesses.is_empty() {
            let options = Options { record_instructions: true, ..self.options.clone() };
            let (recorded, _) = layout::settle(self.original, &self.draft.text, &options);
            self.assembly.diagnostics.extend(excesses.iter().map(|excess| excess.diagnostic(&new, &recorded)));
        }
        let has_changed =
            self.assembly.object.as_mut().is_some_and(|it| kernels::bring_in_step(old, &new, &edited, it));
        let new = if has_changed { link(old, self.assembly)? } else { Some(new) };
        self.assembly.diagnostics.extend(new.iter().flat_map(|new| kernels::disagreements(old, new)));
        Ok(new.filter(|_| !self.assembly.has_errors()))
    }

    /// The original, linked anew from its own source. It is refused if that loses anything.
    fn unedited(&self) -> Result<CodeObject> {
        let (old, options) = (self.original.object(), Options { allows_disagreements: true, ..Options::default() });
        let again = link(old, &mut assemble(self.original, &Draft::of_edits(self.original, &[])?, &options).0)?;
        let refusal =
            |lost| Error::unsupported(format_args!("it cannot be laid out anew without a change to its {lost}"));
        let again = again.ok_or_else(|| refusal("code"))?;
        let contents = || (shape::overlay(old, &again) != *old.bytes()).then_some("contents");
        shape::difference(old, &again).or_else(contents).map_or(Ok(again), |lost| Err(refusal(lost)))
    }
}
