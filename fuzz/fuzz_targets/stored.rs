//! What users keep beside their code: a buffer's file and a baseline. Each that is read must survive being saved.

#![no_main]

use std::fs;

use wavelens::check::report::Baseline;
use wavelens::run::Buffer;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(buffer) = Buffer::of_file(bytes) {
        let mut saved = Vec::new();
        if buffer.write_npy(&mut saved).is_ok() {
            assert_eq!(Buffer::of_file(&saved).unwrap().bytes(), buffer.bytes());
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    if let Ok(baseline) = Baseline::open(&file) {
        baseline.save(&file).unwrap();
        assert_eq!(Baseline::open(&file).unwrap().count(), baseline.count());
    }
});
