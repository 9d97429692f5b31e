//! What the writers of a listing work on, and with.

use wavelens_base::Memo;
use wavelens_base::names::Demangler;
use wavelens_isa::Text;
use wavelens_object::{CodeObject, Function};

use super::annotations::Annotations;

/// What a thread keeps from job to job.
#[derive(Default)]
pub(crate) struct Caches {
    pub demangler: Demangler,
    pub memo: Memo,
}

/// One function on its way out.
pub(super) struct Subject<'a> {
    pub object: &'a CodeObject,
    pub function: &'a Function,
    pub annotations: Vec<Box<dyn Annotations + 'a>>,
    /// Where the object lies, as members of a JSON object.
    pub place: &'a Text,
}
