//! The findings of the checker: which are reported, and how they look as text, JSON Lines, SARIF or a summary.

mod baseline;
mod json;
mod key;
mod located;
mod observed;
mod sarif;
mod sieve;
mod summary;
mod text;
mod writer;

pub use baseline::{Baseline, Moves};
pub use key::Pattern;
pub use located::{Located, Location};
pub use sarif::SarifLog;
pub use sieve::{Sieve, Sifted};
pub use summary::{Group, Order, Summary};
pub(crate) use text::Styles;
use wavelens_isa::Severity;
use wavelens_object::container::Origin;
pub use writer::Writer;

/// The form in which findings are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FindingFormat {
    /// For a person.
    #[default]
    Text,
    /// The same, with terminal colours.
    ColouredText,
    /// One JSON object on a line for each finding.
    Json,
    /// A SARIF 2.1.0 log.
    Sarif,
}

/// The severity that is called `error`, `warning` or `note`, in any letter case.
pub fn severity_named(name: &str) -> Option<Severity> {
    [Severity::Note, Severity::Warning, Severity::Error].into_iter().find(|it| it.name().eq_ignore_ascii_case(name))
}

/// The file that code comes from, spelled alike on every system.
fn file_of(origin: &Origin) -> String {
    Vec::from_iter(origin.file.split(['/', '\\']).filter(|&step| step != ".")).join("/")
}

/// The same, with its member if it is a zip file.
fn unit_of(origin: &Origin) -> String {
    origin.zipped().into_iter().fold(file_of(origin), |path, member| format!("{path}/{member}"))
}
