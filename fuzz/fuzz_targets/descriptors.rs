//! A byte that picks the processor, then a kernel descriptor of either version. Its directives must give it back.

#![no_main]

use wavelens::isa::{Processor, Target};
use wavelens_object::descriptor::{Descriptor, Field, KernelCode, Settings};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&number, bytes)) = bytes.split_first() else { return };
    let Some(processor) = Processor::all().nth(number.into()) else { return };
    if let Some(code) = KernelCode::read(bytes, processor) {
        _ = (code.assignments(), code.descriptor());
    }
    let Some(descriptor) = Descriptor::read(bytes, processor) else { return };
    _ = (descriptor.wave(), descriptor.vgprs(), descriptor.sgprs(), descriptor.accum_offset());
    let mut settings = Settings::new(Target::new(processor));
    for (directive, value) in Settings::of(&descriptor, Target::new(processor)).directives() {
        settings.set(Field::find(directive, processor).unwrap(), value.into()).unwrap();
    }
    // The entry's offset is left to the linker.
    let (built, read) = (settings.build().unwrap().to_bytes(), descriptor.to_bytes());
    assert_eq!((&built[..16], &built[24..]), (&read[..16], &read[24..]));
});
