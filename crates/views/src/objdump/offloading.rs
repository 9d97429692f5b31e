//! `--offloading`: describes a file's offload binaries, and writes each entry of its bundles beside it.

use std::io::Write;
use std::path::Path;

use object::{Architecture, BinaryFormat, Object};
use wavelens_base::names::printable;
use wavelens_base::{Output, Result};
use wavelens_isa::Text;
use wavelens_object::Input;
use wavelens_object::container::{Part, Pieces};

use crate::extract;

/// Does that for the entries whose names hold `arch`. The files are named `FILE.BUNDLE.ENTRY`.
pub fn dump(input: &Input, arch: &str, out: &mut dyn Write) -> Result<()> {
    if let Ok(file) = object::File::parse(&input.bytes()[..]) {
        let mut heading = Text::new();
        super::file_heading(input.name(), &format_name(&file, input), &mut heading);
        out.write_all(heading.as_bytes())?;
    }
    let (mut images, mut bundles, mut last_bundle) = (0, 0, None);
    for piece in Pieces::new(input, None) {
        let piece = piece?;
        let Some((last, outer)) = piece.origin.steps.split_last() else { continue };
        match (&last.part, outer.last().map(|step| &step.part)) {
            (Part::Image(image), _) => {
                writeln!(out, "\nOFFLOADING IMAGE [{images}]:")?;
                let facts = [
                    ("kind", image.kind),
                    ("arch", &image.arch),
                    ("triple", &image.triple),
                    ("producer", image.producer),
                ];
                facts.iter().try_for_each(|(key, value)| writeln!(out, "{key:16}{}", printable(value.as_bytes())))?;
                images += 1;
            }
            (Part::Entry(name), Some(Part::Bundle(_) | Part::CompressedBundle(_))) => {
                bundles += usize::from(last_bundle.replace(outer.to_vec()).is_some_and(|last| last != outer));
                if name.contains(arch) {
                    piece.check_whole()?;
                    let path = format!("{}.{bundles}.{}", input.name(), extract::file_name(name, ":"));
                    Output::save(Path::new(&path), &piece.bytes)?;
                    writeln!(out, "Extracting offload bundle: {}", printable(path.as_bytes()))?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn format_name(file: &object::File, input: &Input) -> String {
    let machine = match (file.architecture(), file.format()) {
        _ if wavelens_object::code_object::is_code_object(input.bytes()) => "amdgpu",
        (Architecture::X86_64, _) => "x86-64",
        (Architecture::Aarch64, BinaryFormat::Elf) => "littleaarch64",
        (Architecture::Aarch64, _) => "arm64",
        (Architecture::PowerPc64, _) => "powerpcle",
        _ => "unknown",
    };
    format!("{}-{machine}", if file.format() == BinaryFormat::Elf { "elf64" } else { "coff" })
}
