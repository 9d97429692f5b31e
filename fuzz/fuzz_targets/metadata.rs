//! Metadata as MessagePack and as YAML. MessagePack must come back from its YAML, and what is written must be read again.

#![no_main]

use wavelens::isa::Text;
use wavelens_object::metadata::{Value, kernels};

fn packed(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.write(&mut bytes);
    bytes
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = kernels(bytes);
    if let Ok(value) = Value::read(bytes) {
        _ = value.hsa_faults();
        let mut yaml = Text::new();
        value.write_yaml(&mut yaml, true);
        let back = packed(&Value::from_yaml(str::from_utf8(yaml.as_bytes()).unwrap()).unwrap());
        assert_eq!(Some(&back[..]), bytes.get(..back.len()));
    }
    if let Some(mut value) = str::from_utf8(bytes).ok().and_then(|text| Value::from_yaml(text).ok()) {
        value.number_pal_registers();
        Value::read(&packed(&value)).unwrap();
    }
});
