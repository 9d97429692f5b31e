//! A byte that picks the processor and the wave size, then code or a code object, which is run. It must end, and a
//! buffer that is not reported as written must be as it was.

#![no_main]

use wavelens::isa::{Processor, Target, Wave};
use wavelens::run::{Buffer, Launch};
use wavelens::{Code, Input, ReadAs, ReadOptions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, code)) = bytes.split_first() else { return };
    let Some(processor) = Processor::all().nth(usize::from(choice & 127)) else { return };
    let (target, wave) = (Some(Target::new(processor)), (choice > 127).then_some(Wave::W64));
    let options =
        ReadOptions { target, wave, read_as: ReadAs::Binary, threads: 1.try_into().ok(), ..Default::default() };

    let mut launch = Launch::new(&[2], &[70]);
    (launch.lds, launch.stack, launch.most_steps) = (1024, 256, 2000);
    for size in [1024, 7] {
        launch.push_buffer(Buffer::of(&vec![0x5au8; size]).unwrap());
    }
    _ = Code::of_input(Input::from_bytes("fuzz", code.to_vec()), options).run(&mut launch);
    for (_, buffer) in launch.buffers.iter().filter(|(_, buffer)| !buffer.is_written()) {
        assert!(buffer.bytes().iter().all(|&byte| byte == 0x5a));
    }
});
