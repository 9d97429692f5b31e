//! Single ALU instructions, on a wave that the test sets up.

mod cases;
mod floats;
mod forms;
mod matrix;

use wavelens_emulator::alu;
use wavelens_emulator::wave::Wave;
use wavelens_isa::Target;

/// Denormals are allowed, and the IEEE and DX10 clamp bits are set, as compilers ask for.
const USUAL_MODE: u32 = 0x3f0;

/// A wave with every lane on.
fn wave(processor: &str) -> Wave {
    let mut wave = Wave::new(processor.parse::<Target>().unwrap(), 1024);
    wave.mode = USUAL_MODE;
    wave.set_mask(wavelens_isa::Registers::EXEC_LO, !0);
    wave
}

fn operation(wave: &Wave, text: &str) -> alu::Operation {
    let instruction = wave.target.assemble(text).unwrap_or_else(|fault| panic!("{text}: {fault:?}"));
    alu::decode(&instruction).unwrap_or_else(|| panic!("{text} has no meaning"))
}

fn run(wave: &mut Wave, text: &str) {
    let operation = operation(wave, text);
    if wave.is_indexing() { operation.run_indexed(wave) } else { operation.run(wave) }
}
