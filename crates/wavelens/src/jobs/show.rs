//! The jobs that show code.

use std::iter;
use std::path::PathBuf;

use wavelens_base::parallel::{self, Destination};
use wavelens_base::{Error, Result};
use wavelens_edit::source::Source;
use wavelens_object::code_object::LaunchSize;
use wavelens_object::select::Selection;
use wavelens_object::{CodeObject, Input};
use wavelens_views::diff::{Comparison, Diff};
use wavelens_views::extract::Folder;
use wavelens_views::inventory::Inventory;
use wavelens_views::listing::Listing;
use wavelens_views::mesa;
use wavelens_views::report::Report;

use super::read::Wanted;
use super::traces::Profiles;
use super::{Code, Item};

/// What [`Code::report`] writes.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReportOptions {
    /// The form.
    pub format: ReportFormat,
    /// Whether the page lists every function, and not only as many as a browser opens at once.
    pub list_all: bool,
    /// Whether the page gives only the file and number of each source line, and not its text.
    pub omit_source: bool,
}

/// The form of a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReportFormat {
    /// One page that works offline.
    #[default]
    Html,
    /// A flow graph of each function, for Graphviz.
    Dot,
}

impl Code {
    /// Lists the instructions, with the figures of any traces. An input that cannot be read goes to the destination as
    /// an error, and the others follow.
    ///
    /// ```
    /// use wavelens::listing::Listing;
    /// use wavelens::{Code, ReadOptions, parallel};
    ///
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
    /// let code = Code::open(["examples/saxpy.hsaco"], ReadOptions::default());
    /// let text = parallel::to_string(|destination| code.list(Listing::default(), destination))?;
    /// assert!(text.contains("v_fmac_f32"));
    /// # Ok::<(), wavelens::Error>(())
    /// ```
    pub fn list(&self, listing: Listing, destination: Destination) -> Result<()> {
        let profiles = Profiles::for_files(self.items.len());
        let mut listing = Listing { ..listing };
        listing.annotators.insert(0, Box::new(&profiles));
        listing.write(self.profiled_selections(&profiles)?, destination)
    }

    /// Lists the instructions in the layout of Mesa's shader compiler.
    pub fn list_as_aco(&self, destination: Destination) -> Result<()> {
        mesa::write(self.selections(), destination)
    }

    /// Lists the kernels with their resources. The table names their files if there can be more than one.
    pub fn list_kernels(&self, inventory: Inventory, destination: Destination) -> Result<()> {
        let mut selections = self.selections_of(Wanted::CodeObjects, |_| {}).peekable();
        let errors = Vec::from_iter(iter::from_fn(|| selections.next_if(Result::is_err)));
        let first = selections.peek().and_then(|first| first.as_ref().ok());
        let file_column = inventory.file_column.or_else(|| self.file_column(first));
        Inventory { file_column, ..inventory }.write(errors.into_iter().chain(selections), destination)
    }

    /// Writes source that assembles back to the same bits, and that [`Code::patch`] puts back after an edit.
    pub fn write_source(&self, source: Source, destination: Destination) -> Result<()> {
        source.write(self.selections(), destination)
    }

    /// Compares this build with a newer one. What a damaged file lacks would pass for a change, so any error fails it.
    /// Where the comparison names no kernel, that of either side's options counts. It takes whole code objects only.
    pub fn compare(&self, new: &Code, comparison: Comparison) -> Result<Diff> {
        let read = |_: &mut (), code: &&Code| -> Result<Vec<CodeObject>> {
            let whole = |Selection { object, chosen }| match chosen {
                None => Ok(object),
                Some(_) => {
                    Err(Error::usage("give whole code objects to compare, and the name of a function as `kernel`"))
                }
            };
            code.read(Wanted::Instructions, |_| {}).map(|job| whole(job?.selection)).collect()
        };
        let threads = comparison.threads.or(self.options.threads);
        let mut builds = parallel::map(&[self, new], threads, read).into_iter().collect::<Result<Vec<_>>>()?;
        // A copy that has left Triton's cache is launched as before, though nothing beside it says so.
        if builds.iter().any(|build| build.iter().all(|object| object.launch_size() == LaunchSize::default())) {
            builds.iter_mut().flatten().for_each(|object| *object = object.launched_with(LaunchSize::default()));
        }
        if comparison.kernel.is_none()
            && self.options.kernel.iter().zip(&new.options.kernel).any(|(old, new)| old != new)
        {
            return Err(Error::usage("functions are matched by name, so both sides must choose the same ones"));
        }
        let kernel = comparison.kernel.or_else(|| self.options.kernel.clone()).or_else(|| new.options.kernel.clone());
        Comparison { kernel, threads, ..comparison }.compare(&builds[0], &builds[1])
    }

    /// Writes one page about the functions, or their flow graphs, and gives the number of functions that are only in the
    /// page's table. An input that cannot be read fails it.
    pub fn report(&self, options: ReportOptions, destination: Destination) -> Result<usize> {
        let profiles = Profiles::for_files(self.items.len());
        let selections = self.profiled_selections(&profiles)?.collect::<Result<Vec<_>>>()?;
        let mut report = Report::new(&selections);
        (report.profiles, report.quotes_source) = (profiles.iter().collect(), !options.omit_source);
        if options.list_all {
            report.most_code = u64::MAX;
        }
        match options.format {
            ReportFormat::Html => {
                let page = report.page(destination.threads);
                page.write(destination).map(|()| page.unlisted())
            }
            ReportFormat::Dot => report.write_dot(destination).map(|()| 0),
        }
    }

    /// Writes each code object to a file of its own in `folder`. `on_each` gets its path, or else why an input cannot be
    /// read. It fails only if writing does.
    pub fn extract(&self, folder: impl Into<PathBuf>, mut on_each: impl FnMut(Result<PathBuf>)) -> Result<()> {
        // One object is written before the next file is opened, and must not replace that file.
        for item in &self.items {
            if let Item::Path(path) = item {
                Input::announce(path)?;
            }
        }
        let mut folder = Folder::new(folder);
        for selection in self.selections_of(Wanted::CodeObjects, |_| {}) {
            match selection {
                Ok(selection) => on_each(Ok(folder.save(&selection.object)?)),
                Err(error) => on_each(Err(error)),
            }
        }
        Ok(())
    }

    /// The width of the column of file names, if kernels can come from more than one file.
    fn file_column(&self, first: Option<&Selection>) -> Option<usize> {
        const WIDEST: usize = 48;
        let width = |item: &Item| match item {
            Item::Path(path) => (!path.is_dir()).then(|| path.to_string_lossy().chars().count()),
            Item::Input(input) => input.folder().is_none().then(|| input.name().chars().count()),
            Item::Read(job) => Some(job.selection.object.origin().file.chars().count()),
        };
        let is_zipped = first.is_some_and(|first| first.object.origin().zipped().is_some());
        match self.items.iter().map(width).collect::<Option<Vec<_>>>() {
            Some(widths) if !is_zipped => {
                widths.iter().max().map(|&most| most.min(WIDEST)).filter(|_| widths.len() > 1)
            }
            _ => Some(WIDEST),
        }
    }
}
