//! Any file, down to the functions of its code objects.

#![no_main]

use wavelens::{Input, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for object in Input::from_bytes("file", bytes.to_vec()).as_found(Options::default()).flatten() {
        _ = (object.check_metadata(), object.lines());
        for function in object.functions() {
            _ = (object.resources(function), function.instructions().count());
        }
    }
});
