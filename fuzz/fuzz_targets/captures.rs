//! A capture, with its traces walked through its code.

#![no_main]

use std::io::sink;
use std::num::NonZero;

use wavelens::listing::ListingFormat;
use wavelens::trace::{Profile, Summary};
use wavelens::{Input, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let capture = Input::from_bytes("capture.rgp", bytes.to_vec());
    let Ok(profile) = Profile::of_capture(&capture, Options::default(), NonZero::new(1)) else { return };
    _ = [ListingFormat::Text, ListingFormat::Json]
        .map(|format| Summary { format, top: 10, chosen: None }.write(&profile, sink()));
    _ = profile.write_timeline(sink());
});
