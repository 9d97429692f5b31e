//! Metadata as MessagePack and as YAML. What is written must be read again.

#![no_main]

use wavelens::isa::Text;
use wavelens::metadata::{Value, kernels};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = kernels(bytes);
    if let Ok(value) = Value::read(bytes) {
        _ = value.hsa_faults();
        value.write_yaml(&mut Text::new(), true);
    }
    if let Some(mut value) = str::from_utf8(bytes).ok().and_then(|text| Value::from_yaml(text).ok()) {
        let mut packed = Vec::new();
        value.number_pal_registers();
        value.write(&mut packed);
        Value::read(&packed).unwrap();
    }
});
