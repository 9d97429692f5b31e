//! Any file, down to the functions of its code objects, and back up with one of them grown.

#![no_main]

use wavelens::source::Source;
use wavelens::{Input, Options, patch};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = Input::from_bytes("file", bytes.to_vec());
    // Text needs a target to be read as hex, or as one of Mesa's listings.
    let target = "gfx1030".parse().ok().filter(|_| wavelens_object::input::hex::is_text(bytes));
    let mut last = None;
    for object in file.as_found(Options { target, wave: None }).flatten() {
        _ = (object.check_metadata(), object.lines());
        for function in object.functions() {
            _ = (object.resources(function), function.instructions().count());
        }
        last = Some(object);
    }
    let Some(object) = last else { return };
    if object.origin().steps.is_empty() {
        // Source is the one output that reads every table.
        _ = Source::default().render(object.into());
    } else {
        let grown = [object.bytes(), &[1; 5000][..]].concat();
        _ = patch::replace_objects(&file, vec![(object.origin().clone(), grown.into())]);
    }
});
