//! From whatever was handed over to functions, each with the source that it was assembled from.

use std::iter;
use std::path::Path;
use std::sync::Arc;

use wavelens_assembler::{Assembly, Format};
use wavelens_base::{Error, ErrorKind, Result};
use wavelens_edit::repair::Source;
use wavelens_isa::{Place, Severity};
use wavelens_object::code_object::LaunchSize;
use wavelens_object::container::{self, is_recognised};
use wavelens_object::input::hex;
use wavelens_object::pasted::{self, Doubt, Excerpt, Survey};
use wavelens_object::select::Selection;
use wavelens_object::{CodeObject, Input, Options};

use super::{Code, Item, ReadAs};
use crate::check::report::Job;

/// Items that are made as they are asked for. An error among them does not end them.
pub(super) type Stream<'a, T> = Box<dyn Iterator<Item = Result<T>> + Send + 'a>;

/// What a job wants of a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    /// Any code. Source stays with its code, so that findings point at its lines.
    Statements,
    /// Any code. Source gives the code object that it builds.
    Instructions,
    /// The same, but no bare code, which has neither kernels nor a file of its own.
    CodeObjects,
}

impl Code {
    /// Its functions, a code object at a time. What is sound in a damaged file still follows the error.
    pub fn selections(&self) -> impl Iterator<Item = Result<Selection>> + Send {
        self.selections_of(Wanted::Instructions, |_| {})
    }

    /// `on_open` sees each file before its code comes.
    pub(super) fn selections_of<'a>(
        &'a self,
        wanted: Wanted,
        on_open: impl Fn(&Input) + Send + 'a,
    ) -> Stream<'a, Selection> {
        Box::new(self.chosen(self.read(wanted, on_open)).map(|job| Ok(job?.selection)))
    }

    /// Leaves the functions that [`ReadOptions::kernel`](super::ReadOptions::kernel) asks for.
    pub(super) fn chosen<'a>(&self, all: Stream<'a, Job>) -> Stream<'a, Job> {
        match &self.options.kernel {
            Some(pattern) => Box::new(pattern.narrow(all, self.options.threads).into_iter()),
            None => all,
        }
    }

    /// Opens each file when its turn comes.
    pub(super) fn read<'a>(&'a self, wanted: Wanted, on_open: impl Fn(&Input) + Send + 'a) -> Stream<'a, Job> {
        if self.items.is_empty() {
            return one(Err(Error::usage("no file or code was given")));
        }
        let mut bytes_read = 0;
        Box::new(self.items.iter().flat_map(move |item| -> Stream<Job> {
            let input = match item {
                Item::Read(job) => {
                    let object = &job.selection.object;
                    if self.options.target.is_some_and(|it| it.processor != object.target().processor) {
                        let mismatch = Error::usage(format_args!("this code is for {}", object.target()));
                        return one(Err(object.origin().blame(mismatch)));
                    }
                    return one(Ok(self.launched(job.clone(), object.launch_size())));
                }
                Item::Input(input) => input.clone(),
                Item::Path(path) => match Input::search(path) {
                    Ok(input) => input,
                    Err(error) => return one(Err(error)),
                },
            };
            on_open(&input);
            let start = bytes_read;
            bytes_read += input.bytes().len() as u64;
            let launched = move |job: Job| {
                let beside = (wanted != Wanted::Statements).then(|| LaunchSize::beside(&job.selection.object));
                self.launched(job, beside.flatten().unwrap_or_default())
            };
            Box::new(self.read_file(&input, wanted).map(move |job| job.map(launched)).inspect(move |job| {
                if let (Ok(job), Some(observer)) = (job, &self.options.observer) {
                    observer.progress(start + job.selection.object.origin().position());
                }
            }))
        }))
    }

    fn launched(&self, mut job: Job, known: LaunchSize) -> Job {
        job.selection.object = job.selection.object.launched_with(self.options.launch.or(known));
        job
    }

    fn read_file(&self, input: &Input, wanted: Wanted) -> Stream<'_, Job> {
        if let Some(folder) = input.folder().filter(|_| wanted == Wanted::Statements) {
            return self.read_folder(input, folder);
        }
        // A saved listing may have the name of source. Its words hold bits that its text does not show.
        let is_shown_by_its_words = || {
            wanted == Wanted::Instructions
                && Survey::of(input.bytes()).is_best_as_listing()
                && hex::parse(input.bytes()).is_ok()
        };
        match self.options.read_as == ReadAs::Anything && Source::is_in(input) && !is_shown_by_its_words() {
            true => self.read_source(input, wanted),
            false => whole(self.objects_in(input, wanted)),
        }
    }

    /// Its binaries, and then its source. A check must not pass a folder for what it has not looked at.
    fn read_folder(&self, input: &Input, folder: &Path) -> Stream<'_, Job> {
        let mut sources = container::sources_in(folder, self.options.target).peekable();
        let (has_sources, name) = (sources.peek().is_some(), input.name().to_owned());
        let is_absence = move |error: &Error| error.kind() == ErrorKind::Unsupported && error.file() == Some(&name);
        let binaries = self.objects_in(input, Wanted::Statements);
        let binaries = binaries.filter(move |object| !(has_sources && object.as_ref().is_err_and(&is_absence)));
        let read = |source: Result<Input>| {
            source.map_or_else(|error| one(Err(error)), |it| self.read_source(&it, Wanted::Statements))
        };
        Box::new(whole(Box::new(binaries)).chain(sources.flat_map(read)))
    }

    pub(super) fn objects_in(&self, input: &Input, wanted: Wanted) -> Stream<'static, CodeObject> {
        let options = self.options.for_objects();
        match self.options.read_as {
            ReadAs::Anything if wanted != Wanted::CodeObjects => {
                let told = self.options.clone();
                Box::new(input.as_found(options).inspect(move |object| {
                    object.iter().flat_map(warnings).for_each(|(_, warning)| told.warn(warning));
                }))
            }
            ReadAs::Anything => Box::new(input.code_objects(options)),
            ReadAs::Binary if is_recognised(input.bytes()) => Box::new(input.code_objects(options)),
            ReadAs::Binary | ReadAs::Raw => one(input.as_raw(options)),
            ReadAs::Hex => one(input.as_hex(options)),
        }
    }

    fn read_source(&self, input: &Input, wanted: Wanted) -> Stream<'static, Job> {
        match self.assemble(input) {
            Ok(source) if wanted == Wanted::Statements => one(Ok(job_of(source))),
            Ok(source) => whole(one(Ok(built(source)))),
            // Prose, another language or damaged hex gets one message, where the assembler has one for each line.
            Err(_) if !is_meant_as_source(input, wanted) => whole(self.objects_in(input, wanted)),
            // A disassembler's output may have headings that no assembler takes, and functions of both wave sizes.
            Err(_) if !Source::is_named(input) && Survey::of(input.bytes()).is_listing() => {
                whole(self.objects_in(input, wanted))
            }
            Err(refusal) if wanted == Wanted::Instructions && hex::parse(input.bytes()).is_ok() => {
                self.options.warn(format_args!("{refusal}; so it is read as a listing"));
                whole(self.objects_in(input, wanted))
            }
            Err(refusal) => one(Err(refusal)),
        }
    }

    pub(super) fn assemble(&self, input: &Input) -> Result<Source> {
        let source = Source::assemble(input, &self.options.for_assembler())
            .map_err(|assembly| refusal(*assembly).in_file(input.name()))?;
        // No error, since a file of macros may be among those that a pattern names.
        if source.object().functions().is_empty() {
            self.options.warn(Error::usage("it has no instructions").in_file(input.name()));
        }
        if Survey::of(input.bytes()).is_listing() {
            let options = Options { target: Some(source.object().target()), wave: self.options.wave };
            let all = pasted::shaders(input, options);
            if let Some(line) = all.iter().flatten().find_map(|object| object.origin().excerpt()?.stale_branch) {
                let why =
                    "lines were added or deleted, so this branch's number misses its destination; give it a label";
                return Err(Error::damaged(format_args!("line {line}: {why}")).in_file(input.name()));
            }
            let edits = all.iter().flatten().flat_map(warnings).filter(|(doubt, _)| *doubt == Doubt::Edited);
            edits.for_each(|(_, warning)| self.options.warn(warning));
        }
        Ok(source)
    }
}

/// What is to be said of how a pasted listing was read.
fn warnings(object: &CodeObject) -> impl Iterator<Item = (Doubt, Error)> {
    let all = object.origin().excerpt().into_iter().flat_map(Excerpt::warnings);
    all.map(|(doubt, message)| (doubt, Error::usage(message).in_file(&object.origin().file)))
}

pub(super) fn job_of(source: Source) -> Job {
    Job { selection: source.object().clone().into(), source: Some(Arc::new(source)) }
}

pub(super) fn whole(objects: Stream<'static, CodeObject>) -> Stream<'static, Job> {
    Box::new(objects.map(|object| Ok(Selection::from(object?).into())))
}

fn one<T: Send + 'static>(item: Result<T>) -> Stream<'static, T> {
    Box::new(iter::once(item))
}

/// What `asm` makes of source. A snippet with no kernel, and source that needs a linker, stay relocatable.
fn built(mut source: Source) -> CodeObject {
    let relocatable = source.object().clone();
    let has_kernels = relocatable.kernels().next().is_some();
    let linked = has_kernels.then(|| source.assembly.write(Format::Loadable)).flatten().and_then(|bytes| {
        let options = Options { target: Some(relocatable.target()), wave: None };
        CodeObject::parse(relocatable.origin().clone(), bytes.into(), options, &mut Vec::new()).ok()
    });
    linked.unwrap_or(relocatable)
}

/// Whether text that does not assemble was meant to. A check gives it the benefit of the doubt.
fn is_meant_as_source(input: &Input, wanted: Wanted) -> bool {
    let is_statement = |word: &str| {
        word.starts_with('.')
            || word.starts_with(char::is_alphabetic)
                && word.contains('_')
                && !word.contains('(')
                && !word.ends_with("_t")
    };
    Source::is_named(input)
        || wanted == Wanted::Statements && hex::has_instructions(input.bytes())
        || input.text().lines().filter_map(|line| line.split_whitespace().next()).any(is_statement)
}

/// Its one line names the first error, for those who show no more.
fn refusal(Assembly { sources, diagnostics, .. }: Assembly) -> Error {
    let first = diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error);
    let location = first.and_then(|first| match &first.place {
        Some(Place::Text(span)) => sources.locate(span.start),
        _ => None,
    });
    let place = location.map(|location| format!(" at {}:{}", location.file, location.line)).unwrap_or_default();
    let cause = first.map(|first| format!(": {}", first.message)).unwrap_or_default();
    Error::usage(format_args!("it does not assemble{place}{cause}")).with_diagnostics(sources, diagnostics)
}
