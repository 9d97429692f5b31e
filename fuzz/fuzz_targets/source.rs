//! Assembly source, to each kind of output, to rendered messages, and through the checker.

#![no_main]

use libfuzzer_sys::Corpus;
use wavelens::Input;
use wavelens::check::{Checker, Source};
use wavelens::source_map::Style;
use wavelens_assembler::{Format, Options, Transcript, assemble};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> Corpus {
    // `.include` and `.incbin` would read whichever files of the machine the fuzzer spells.
    if bytes.windows(4).any(|word| word.eq_ignore_ascii_case(b".inc")) {
        return Corpus::Reject;
    }
    let target = ["gfx700", "gfx90a", "gfx1030", "gfx1100", "gfx1250"][bytes.len() % 5];
    let names_its_own = bytes.windows(14).any(|word| word == b".amdgcn_target");
    let options = Options {
        target: target.parse().ok().filter(|_| !names_its_own),
        record_instructions: true,
        transcript: (bytes.len() % 7 == 0).then_some(Transcript { show_encoding: true }),
        ..Options::default()
    };
    let mut assembly = assemble(&Input::from_bytes("source.s", bytes.to_vec()), &options);
    _ = [Format::Relocatable, Format::Loadable, Format::Raw].map(|format| assembly.write(format));
    for diagnostic in assembly.diagnostics.iter().take(2) {
        _ = [Style::Plain, Style::Llvm].map(|style| assembly.sources.render(diagnostic, style));
    }
    // The checker is no parser, and would take all the time on what `.fill` makes.
    if assembly.instructions.len() < 200
        && let Ok(source) = Source::new("source.s", assembly)
        && source.object().bytes().len() < 8192
    {
        source.check(&Checker::default());
    }
    Corpus::Keep
});
