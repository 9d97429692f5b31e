//! The instruction at an address: what `dis --at` shows.

use std::fmt::Write;
use std::ops::RangeInclusive;

use wavelens_base::names::{Demangler, printable};
use wavelens_base::parallel::{self, Destination};
use wavelens_base::{Result, json};
use wavelens_isa::{Instruction, Text};
use wavelens_object::code_object::Frame;
use wavelens_object::select::Selection;
use wavelens_object::{CodeObject, Function};

use super::annotations::{Annotations, Annotator};
use super::{Listing, ListingFormat, source_lines};

/// An instruction that holds an address, with its function and its place in the source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Site {
    /// The code object.
    pub object: CodeObject,
    /// The function's index in [`CodeObject::functions`].
    pub index: usize,
    /// Where the instruction starts, as a listing counts.
    pub address: u64,
    /// How many bytes into the instruction the address lies.
    pub inside: u64,
    /// The instruction.
    pub instruction: Instruction,
    /// Its source line and the calls that were inlined, from the innermost outwards. Empty without DWARF.
    pub frames: Vec<Frame>,
}

impl Site {
    /// The instructions of a selection that hold an address, as a listing counts. There can be several in a relocatable
    /// object, and where kernels share their code. It fails if the DWARF is damaged.
    pub fn all_at(selection: &Selection, address: u64) -> Result<Vec<Site>> {
        let (object, mut sites) = (&selection.object, Vec::new());
        for (index, function) in selection.indices().zip(selection.functions()) {
            let instructions = (function.address..function.end()).contains(&address).then(|| function.instructions());
            let found = instructions.into_iter().flatten().take_while(|&(start, _)| start <= address).last();
            if let Some((start, instruction)) = found {
                let (frames, inside) = (object.frames(function.section, start)?, address - start);
                sites.push(Site { object: object.clone(), index, address: start, inside, instruction, frames });
            }
        }
        Ok(sites)
    }

    /// The function.
    pub fn function(&self) -> &Function {
        &self.object.functions()[self.index]
    }

    /// Writes one site in text with `context` instructions on either side, and several as a list. JSON has a line for each.
    pub fn write(sites: &[Site], listing: Listing, context: usize, destination: Destination) -> Result<()> {
        let is_text = listing.format == ListingFormat::Text;
        if is_text && sites.len() > 1 {
            return parallel::ordered([Ok(())].into_iter(), destination, |demangler, (), page| {
                list(sites, demangler, &mut page.text);
                Ok(())
            });
        }
        let mut listing = Listing { ..listing };
        listing.annotators.push(Box::new(Pointers { sites, context: if is_text { context } else { 0 } }));
        let alone = |site: &Site| Ok(Selection { object: site.object.clone(), chosen: Some(vec![site.index]) });
        listing.write(sites.iter().map(alone), destination)
    }

    /// Such as `gather+0x2c`.
    fn place(&self, demangler: &mut Demangler) -> String {
        let function = self.function();
        format!("{}+{:#x}", demangler.show_short(&function.name), self.address - function.address)
    }
}

fn list(sites: &[Site], demangler: &mut Demangler, out: &mut Text) {
    let _ = writeln!(
        out,
        "; {} places have this address. Choose with `-t` or `-k`, or name one object as below.",
        sites.len()
    );
    for site in sites {
        let object = site.object.uri().unwrap_or_else(|| site.object.origin().to_string());
        let _ = writeln!(
            out,
            "\n; {}\n; {}, {}",
            printable(object.as_bytes()),
            site.object.target(),
            site.place(demangler)
        );
        append_frames(&site.frames, demangler, out);
        let _ = writeln!(out, "\t{}", site.instruction);
    }
}

fn append_frames(frames: &[Frame], demangler: &mut Demangler, out: &mut Text) {
    for (depth, frame) in frames.iter().enumerate() {
        let (how, function) =
            (if depth == 0 { "at" } else { "inlined at" }, demangler.show_short(frame.function.as_bytes()));
        let column = if frame.column > 0 { format!(":{}", frame.column) } else { String::new() };
        let _ = writeln!(out, ";   {how} {}:{}{column} in {function}", printable(frame.path().as_bytes()), frame.line);
        let text = source_lines::quoted(frame);
        if !text.is_empty() {
            let _ = writeln!(out, ";       {}", printable(text.as_bytes()));
        }
    }
}

/// Leaves only the code around each site, and points at it.
struct Pointers<'a> {
    sites: &'a [Site],
    context: usize,
}

impl Annotator for Pointers<'_> {
    fn function<'a>(&'a self, _: &'a CodeObject, function: &'a Function) -> Option<Box<dyn Annotations + 'a>> {
        let site = self.sites.iter().find(|site| std::ptr::eq(site.function(), function))?;
        let addresses = Vec::from_iter(function.instructions().map(|(address, _)| address));
        let at = addresses.partition_point(|&address| address < site.address);
        let last = at.saturating_add(self.context).min(addresses.len() - 1);
        Some(Box::new(Pointer { site, shown: addresses[at.saturating_sub(self.context)]..=addresses[last] }))
    }
}

struct Pointer<'a> {
    site: &'a Site,
    shown: RangeInclusive<u64>,
}

impl Annotations for Pointer<'_> {
    fn shows(&mut self, address: u64) -> bool {
        self.shown.contains(&address)
    }

    fn heading(&mut self, out: &mut Text) {
        let (Site { address, inside, frames, .. }, demangler) = (self.site, &mut Demangler::default());
        let _ = write!(out, "; {address:#x} is {}", self.site.place(demangler));
        let _ =
            if *inside == 0 { Ok(()) } else { write!(out, "; the address lies at byte {inside} of that instruction") };
        out.push(if frames.is_empty() {
            "; it has no source line, which takes code compiled with `-g`\n"
        } else {
            "\n"
        });
        append_frames(frames, demangler, out);
    }

    fn remark(&mut self, address: u64, _: &Instruction, out: &mut Text) {
        out.push(if address == self.site.address { " ; <== here" } else { "" });
    }

    fn json(&mut self, _: u64, _: &Instruction, out: &mut Text) {
        json::member(out, "function_offset", &(self.site.address - self.site.function().address));
    }
}
