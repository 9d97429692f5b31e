//! The program binaries of AMD's OpenCL drivers from before ROCm. Each is an ELF file that wraps the code.

use object::elf::{ELFDATA2LSB, ELFMAG};
use object::{Object, ObjectSection, ObjectSymbol};
use wavelens_base::{Error, Result};
use wavelens_isa::Target;

use super::{Contents, Part, Piece, number};
use crate::code_object::is_code_object;

enum Kind {
    /// For OpenCL 1.2. The machine's number names the chip, and each kernel is an ELF file of its own.
    Cal(u64),
    /// For OpenCL 2.0. It holds one code object of version 1; before late 2015, bare kernels.
    Hsail,
}

impl Kind {
    fn of(bytes: &[u8]) -> Option<Kind> {
        match number(bytes, 18, 2).filter(|_| bytes.starts_with(&ELFMAG) && bytes[5] == ELFDATA2LSB)? {
            machine @ 0x3e9..0x420 => Some(Kind::Cal(machine)),
            0xaf5a | 0xaf5b => Some(Kind::Hsail),
            _ => None,
        }
    }

    /// The processor of bare kernels.
    fn target(&self, file: &object::File) -> Result<Target> {
        let flags = if let object::FileFlags::Elf { e_flags, .. } = file.flags() { e_flags } else { 0 };
        let processor = match (self, flags) {
            (Kind::Cal(0x3fd), _) => "gfx600",
            (Kind::Cal(0x3fe | 0x3ff), _) => "gfx601",
            (Kind::Cal(0x402 | 0x407), _) => "gfx602",
            (Kind::Cal(0x404 | 0x405), _) | (Kind::Hsail, 1 | 2) => "gfx700",
            (Kind::Cal(0x408), _) | (Kind::Hsail, 7) => "gfx701",
            (Kind::Cal(0x406 | 0x40b), _) | (Kind::Hsail, 3 | 4) => "gfx703",
            (Kind::Cal(0x403), _) | (Kind::Hsail, 6) => "gfx704",
            (Kind::Cal(0x40d), _) | (Kind::Hsail, 15) => "gfx801",
            (Kind::Cal(0x409 | 0x40a), _) | (Kind::Hsail, 8 | 9) => "gfx802",
            (Kind::Cal(0x40c | 0x40e | 0x40f | 0x412), _) | (Kind::Hsail, 16) => "gfx803",
            (Kind::Cal(..0x402), _) => {
                return Err(Error::unsupported("its OpenCL kernels are for a GPU older than gfx6"));
            }
            _ => return Err(Error::unsupported("its OpenCL kernels are for a chip that is not known")),
        };
        Ok(processor.parse()?)
    }

    /// The kernel's name, if this is the symbol of one.
    fn kernel_name<'a>(&self, symbol: &'a str) -> Option<&'a str> {
        match self {
            Kind::Cal(_) => symbol.strip_prefix("__OpenCL_")?.strip_suffix("_kernel"),
            Kind::Hsail => symbol.strip_prefix("__ISA_&__OpenCL_")?.strip_suffix("_kernel_binary"),
        }
    }

    /// The instructions among the bytes of a kernel's symbol.
    fn code<'a>(&self, kernel: &'a [u8]) -> Option<&'a [u8]> {
        match self {
            // The AMD IL that it was compiled from may come first, under the same name.
            Kind::Cal(_) => {
                let file = object::File::parse(kernel).ok()?;
                file.sections().filter(|section| section.name() == Ok(".text")).last()?.data().ok()
            }
            // A record that starts with its own size, then a header that has the distance to the code.
            Kind::Hsail => {
                let header = number(kernel, 0, 4)?;
                kernel.get(usize::try_from(header + number(kernel, header + 16, 4)?).ok()?..)
            }
        }
    }
}

pub(super) fn is_binary(bytes: &[u8]) -> bool {
    Kind::of(bytes).is_some()
}

pub(super) fn code(binary: &Piece) -> Result<Contents> {
    let damaged = || Error::damaged("the OpenCL binary is cut short or damaged");
    let kind = Kind::of(&binary.bytes).ok_or_else(damaged)?;
    let file = object::File::parse(&binary.bytes[..]).map_err(|_| damaged())?;
    // One that was only compiled to an intermediate form has none.
    let Some(text) = file.section_by_name(".text") else { return Ok(Box::new(std::iter::empty())) };
    let data = text.data().ok().filter(|data| !data.is_empty()).ok_or_else(damaged)?;
    let part = |part, bytes: &[u8]| {
        let offset = (bytes.as_ptr().addr() - binary.bytes.as_ptr().addr()) as u64;
        binary.part(part, offset..offset + bytes.len() as u64)
    };
    if is_code_object(data) {
        return Ok(Box::new(std::iter::once(Ok(part(Part::Section(".text".into()), data)))));
    }

    let (mut kernels, mut unclaimed) = (Vec::new(), data.len());
    for symbol in file.symbols().filter(|symbol| symbol.section_index() == Some(text.index())) {
        let Some(name) = symbol.name().ok().and_then(|name| kind.kernel_name(name)) else { continue };
        let kernel = data.get(symbol.address() as usize..).and_then(|rest| rest.get(..symbol.size() as usize));
        let kernel = kernel.filter(|kernel| kernel.len() <= unclaimed).ok_or_else(damaged)?;
        unclaimed -= kernel.len();
        let code = kind.code(kernel).filter(|code| !code.is_empty()).ok_or_else(damaged)?;
        kernels.push(Ok(Piece { exact_target: Some(kind.target(&file)?), ..part(Part::Kernel(name.into()), code) }));
    }
    if kernels.is_empty() {
        return Err(Error::unsupported("the OpenCL binary has code, but no symbol says where its kernels are"));
    }
    Ok(Box::new(kernels.into_iter()))
}
