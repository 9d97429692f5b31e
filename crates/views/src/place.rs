//! Where a code object lies, for JSON.

use serde::Serialize;
use wavelens_base::json;
use wavelens_isa::Text;
use wavelens_object::CodeObject;

#[derive(Serialize)]
pub(crate) struct Place<'a> {
    file: &'a str,
    object: String,
    object_offset: Option<u64>,
    object_size: usize,
    uri: Option<String>,
}

impl Place<'_> {
    pub fn of(object: &CodeObject) -> Place<'_> {
        let origin = object.origin();
        Place {
            file: &origin.file,
            object: origin.to_string(),
            object_offset: origin.file_offset(),
            object_size: object.bytes().len(),
            uri: object.uri(),
        }
    }

    /// Appends its members, each with a comma before it.
    pub fn append_members(&self, out: &mut Text) {
        let whole = json::line(self);
        out.byte(b',');
        out.push(&whole[1..whole.len() - 1]);
    }
}
