//! Puts edited code back into the file that it came from.
//!
//! Every change takes one way. A *draft* is the whole source of one code object: the user's text, with the original's
//! own [`source`](crate::source) around it. The draft is assembled with its functions and data pinned to their old
//! addresses, and only a function that no longer fits moves. If any distance may not have followed, nothing is written.
//! Otherwise each container around the new object is rewritten, from the inside out.

mod debug;
mod draft;
mod kernels;
mod layout;
mod matching;
mod metadata;
mod moves;
mod original;
mod rebuild;
mod registers;
mod shape;
mod version1;

use std::path::PathBuf;

use bytes::Bytes;
use wavelens_assembler as assembler;
use wavelens_base::source_map::SourceMap;
use wavelens_base::{Error, Result, parallel};
use wavelens_isa::{Diagnostic, Place, Severity};
use wavelens_object::container::{self, Origin, Rope};
use wavelens_object::{CodeObject, Input};

use draft::Draft;
use original::Original;

/// One change to the instructions of a code object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The index of the instruction's section.
    pub section: usize,
    /// The instruction's address.
    pub address: u64,
    /// Where the lines go.
    pub position: Position,
    /// Source text. With [`Position::Instead`], none deletes the instruction.
    pub lines: Vec<String>,
}

/// Where the lines of an [`Edit`] go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Before the instruction, where the branches to it run them too.
    Before,
    /// In its place.
    Instead,
    /// After it, where the branches to the next one do not run them.
    After,
}

/// What came of a patch.
#[derive(Debug)]
pub struct Patched {
    /// The whole new file; `None` if a report has an error.
    pub bytes: Option<Rope>,
    /// One for each code object that there is something to say about.
    pub reports: Vec<Report>,
}

/// Errors and warnings about one source.
#[derive(Debug, Default)]
pub struct Report {
    /// The text that they point into.
    pub sources: SourceMap,
    /// In the order in which they were found.
    pub diagnostics: Vec<Diagnostic>,
}

impl Patched {
    /// The new file in one piece of memory, or the first error as one line.
    pub fn into_bytes(self) -> Result<Bytes> {
        self.into_rope()?.to_bytes()
    }

    /// The new file, to be written out with [`Rope::write_to`], or the first error as one line.
    pub fn into_rope(self) -> Result<Rope> {
        let first_error = |report: &Report| {
            let error = report.diagnostics.iter().find(|found| found.severity == Severity::Error)?;
            let Some(Place::Text(span)) = &error.place else { return Some(Error::usage(error)) };
            let location = report.sources.locate(span.start)?;
            Some(Error::usage(error).in_file(format_args!("{}:{}", location.file, location.line)))
        };
        self.bytes.ok_or_else(|| self.reports.iter().find_map(first_error).unwrap_or(Error::usage("the patch failed")))
    }
}

/// Puts back what [`Source`](crate::source::Source) wrote of `original`: whole code objects, or some of their
/// functions. Source that changes nothing gives the very same bytes. Of `options`, the folders and definitions count.
pub fn with_source(original: &Input, sources: &[Input], options: &assembler::Options) -> Result<Patched> {
    let options = assembler::Options {
        include_folders: options.include_folders.clone(),
        definitions: options.definitions.clone(),
        ..Default::default()
    };
    let rebuild = |_: &mut (), (object, texts): &(CodeObject, Vec<_>)| {
        let original = Original::new(object, object);
        Ok((object.clone(), rebuild::rebuild(&original, Draft::of_texts(&original, texts)?, &options)))
    };
    let rebuilt = parallel::map(&matching::objects(original, sources)?, None, rebuild);
    put_back(original, rebuilt.into_iter().collect::<Result<_>>()?)
}

/// The kpack archive with the code that the first of `sources` was made from, if `package` is a library or a folder
/// whose code was split off into such archives. That archive is the file to patch.
pub fn archive_for(package: &Input, sources: &[Input]) -> Result<Option<PathBuf>> {
    let objects = matching::objects(package, sources)?;
    let origin = objects.first().map(|(object, _)| object.origin());
    Ok(origin.filter(|origin| origin.is_split_off()).map(|origin| PathBuf::from(&*origin.file)))
}

/// Makes the edits to code objects of `original`, each of which comes once.
pub fn with_edits(original: &Input, edits: &[(CodeObject, Vec<Edit>)]) -> Result<Patched> {
    let rebuild =
        |_: &mut (), (object, edits): &(CodeObject, Vec<Edit>)| Ok((object.clone(), edit_object(object, edits)?));
    put_back(original, parallel::map(edits, None, rebuild).into_iter().collect::<Result<_>>()?)
}

/// Makes the edits to one code object or to bare code, and gives that alone.
pub fn edit_object(object: &CodeObject, edits: &[Edit]) -> Result<Patched> {
    edit_again(object, object, edits)
}

/// The same for an object that earlier edits have made from `first`.
pub(crate) fn edit_again(first: &CodeObject, object: &CodeObject, edits: &[Edit]) -> Result<Patched> {
    let original = Original::new(object, first);
    Ok(rebuild::rebuild(&original, Draft::of_edits(&original, edits)?, &Default::default()))
}

/// `original` with other bytes for some of its code objects, each of which comes once.
pub fn replace_objects(original: &Input, objects: Vec<(Origin, Bytes)>) -> Result<Patched> {
    let mut warnings = Vec::new();
    let bytes = container::rewrite(original, objects, &mut |warning| warnings.push(warning))?;
    let warning = |message| Diagnostic::new(Severity::Warning, "patch", message);
    let report = Report { diagnostics: warnings.into_iter().map(warning).collect(), ..Report::default() };
    Ok(Patched {
        bytes: Some(bytes),
        reports: (!report.diagnostics.is_empty()).then_some(report).into_iter().collect(),
    })
}

fn put_back(original: &Input, rebuilt: Vec<(CodeObject, Patched)>) -> Result<Patched> {
    let is_sound = rebuilt.iter().all(|(_, patched)| patched.bytes.is_some());
    let (mut reports, mut changed) = (Vec::new(), Vec::new());
    for (object, patched) in rebuilt {
        reports.extend(patched.reports);
        let new = patched.bytes.as_ref().map(Rope::to_bytes).transpose()?;
        changed.extend(new.filter(|new| new != object.bytes()).map(|new| (object.origin().clone(), new)));
    }
    let whole =
        if is_sound { replace_objects(original, changed)? } else { Patched { bytes: None, reports: Vec::new() } };
    reports.extend(whole.reports);
    Ok(Patched { bytes: whole.bytes, reports })
}
