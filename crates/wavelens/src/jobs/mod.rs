//! [`Code`], and one call on it for each job.

mod change;
mod check;
mod locate;
mod options;
mod read;
mod run;
mod show;
mod traces;

use std::path::PathBuf;

pub use change::Repaired;
pub use locate::Address;
pub use options::{Observer, ReadAs, ReadOptions};
pub use run::{Compared, Kernel, Run};
pub use show::{ReportFormat, ReportOptions};
use wavelens_object::Input;
use wavelens_object::select::Selection;

use crate::check::report::Job;

/// GPU code in any form: code objects, libraries, archives, wheels, captures, folders, assembly, pasted listings, hex
/// or bare instructions. Each job is one call, and reads the files as it gets to them.
///
/// | Job | Call | Command |
/// |---|---|---|
/// | List | [`list`](Code::list), [`list_kernels`](Code::list_kernels) | `dis`, `ls` |
/// | Find an address | [`locate`](Code::locate), then [`CodeSite::write`](crate::listing::CodeSite::write) | `dis --at` |
/// | Check | [`check`](Code::check), [`write_findings`](Code::write_findings), [`baseline`](Code::baseline) | `check` |
/// | Fix | [`fix`](Code::fix) | `check --fix` |
/// | Patch | [`write_source`](Code::write_source), then [`patch`](Code::patch) | `dis --format source`, `patch` |
/// | Run | [`run`](Code::run), or [`kernel`](Code::kernel) for many runs | `run` |
/// | Compare | [`compare`](Code::compare) | `diff` |
/// | Report | [`report`](Code::report) | `report` |
/// | Profile | [`profile`](Code::profile) | `profile` |
/// | Extract | [`extract`](Code::extract) | `extract` |
///
/// ```
/// use wavelens::check::Checker;
/// use wavelens::{Code, Input, ReadOptions};
///
/// let source = Input::from_bytes("k.s", "ds_read_b32 v1, v0\nv_not_b32 v2, v1\ns_endpgm\n");
/// let code = Code::of_input(source, ReadOptions { target: Some("gfx942".parse()?), ..ReadOptions::default() });
///
/// let (finding, _text) = &code.check(&Checker::default())?[0];
/// assert_eq!((finding.diagnostic.rule, finding.location.position), ("missing-wait", Some((2, 1))));
///
/// let repaired = code.fix(&Checker::default())?;
/// assert_eq!(repaired.edits, 1);
/// assert!(repaired.code()?.check(&Checker::default())?.is_empty());
/// # Ok::<(), wavelens::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Code {
    items: Vec<Item>,
    options: ReadOptions,
}

/// One thing that a caller has handed over.
#[derive(Clone, Debug)]
enum Item {
    Path(PathBuf),
    Input(Input),
    Read(Job),
}

impl Code {
    /// The code in files and folders; `-` is standard input. One that cannot be read is an error of the job.
    pub fn open(paths: impl IntoIterator<Item: Into<PathBuf>>, options: ReadOptions) -> Code {
        Code { items: paths.into_iter().map(|path| Item::Path(path.into())).collect(), options }
    }

    /// The code in a file that is open, or in memory.
    pub fn of_input(input: Input, options: ReadOptions) -> Code {
        Code { items: vec![Item::Input(input)], options }
    }

    /// Functions that have been read already, and so have their target and wave size.
    pub fn of_selections(selections: impl IntoIterator<Item = Selection>, options: ReadOptions) -> Code {
        Code { items: selections.into_iter().map(|selection| Item::Read(selection.into())).collect(), options }
    }
}
