//! Prints blocks: their labels and their instructions.

use std::ops::Range;

use wavelens_base::Result;
use wavelens_base::names::{append_symbol, printable};
use wavelens_base::parallel::Page;
use wavelens_base::wording::byte_directive;
use wavelens_isa::{Instruction, Skimmer, Target, Text, Unit};
use wavelens_object::code_object::{Line, Lines, Section, SymbolKind};
use wavelens_object::select::JOB_BYTES;

use super::data;
use super::flags::Objdump;
use super::layout::{Block, Label, Layout};
use crate::listing::{Caches, Comment, Margins, PlainLines, append_notes, is_plain};

/// Where the comment with address and words starts, counted from the tab.
const COMMENT_COLUMN: u8 = 60;

/// Fewer zero bytes than this are printed as instructions.
const FEWEST_SKIPPED: usize = 8;

pub(super) struct Printer<'a> {
    flags: &'a Objdump,
    layout: &'a Layout,
    caches: &'a mut Caches,
    lines: Option<&'a Lines>,
    shown_line: Option<Line<'a>>,
    shown_function: &'a [u8],
    operand: Text,
    /// The label that the last branch went past, and its name as printed: most go past the same one.
    landmark: (&'a [u8], Text),
    /// That of the last block, with its section. It has looked into the next.
    plain: Option<(usize, Box<PlainLines<true>>)>,
}

impl<'a> Printer<'a> {
    pub fn new(flags: &'a Objdump, layout: &'a Layout, caches: &'a mut Caches) -> Printer<'a> {
        let lines = (flags.line_numbers || flags.source).then(|| layout.object.lines().ok()).flatten();
        let (operand, landmark) = Default::default();
        Printer { flags, layout, caches, lines, shown_line: None, shown_function: &[], operand, landmark, plain: None }
    }

    pub fn block(&mut self, index: usize, page: &mut Page) -> Result<()> {
        let (layout, out) = (self.layout, &mut page.text);
        let Block { first, labels, range } = layout.block(index);
        let number = labels[0].section();
        let section = &layout.object.sections()[number];
        if index == 0 || layout.block(index - 1).labels[0].section() != number {
            out.push(format!("\nDisassembly of section {}:\n", printable(&section.name)));
        }
        let among_code = section.is_code() && !self.flags.all_sections;
        let shown = labels.iter().rposition(|label| !among_code || layout.kind(label) != SymbolKind::Object);
        self.headings(labels, shown.unwrap_or(labels.len() - 1), out);
        if section.kind == object::elf::SHT_NOBITS {
            out.push("...\n");
            return Ok(());
        }
        let end = range.end.min(section.address.saturating_add(section.data.len() as u64));
        let header = labels.iter().find_map(|label| data::kernel_header(layout, label, section, end, out));
        let start = range.start.saturating_add(header.unwrap_or(0)).max(self.flags.start.unwrap_or(0));
        match shown {
            _ if start >= end => Ok(()),
            Some(_) if self.lines.is_none() && page.is_worth_sharing((end - start) as usize / JOB_BYTES) => {
                let (flags, target) = (self.flags, self.target_at(number, start));
                page.share(parts(target, section, start..end), |caches, part, page| {
                    Printer::new(flags, layout, caches).code(first, section, target, part, page)
                })
            }
            Some(_) => self.code(first, section, self.target_at(number, start), start..end, page),
            None => data::bytes(section, start..end, page),
        }
    }

    fn headings(&mut self, labels: &[Label], shown: usize, out: &mut Text) {
        out.byte(b'\n');
        for (index, label) in labels.iter().enumerate() {
            let flags = self.flags;
            if flags.all_symbols
                || if flags.symbols.is_empty() {
                    index == shown
                } else {
                    self.layout.asked_name(label, flags).is_some()
                }
            {
                if !flags.no_leading_address {
                    out.hex_digits::<false>(label.address, 16);
                    out.byte(b' ');
                }
                out.byte(b'<');
                flags.append_name(self.layout.name(label), &mut self.caches.demangler, out);
                out.push(">:\n");
            }
        }
    }

    /// The target at `address`: LLVM reads all code with one wave size, but the hardware has one for each kernel.
    fn target_at(&self, section: usize, address: u64) -> Target {
        let object = &self.layout.object;
        let processor = object.target().processor;
        let function =
            (processor.has_wave32() && processor.has_wave64()).then(|| object.function_at(section, address)).flatten();
        Target { halves: self.flags.halves, ..function.map_or(object.target(), |function| function.target) }
    }

    /// Prints the code after the label with this index.
    #[inline(never)]
    fn code(
        &mut self,
        label: usize,
        section: &Section,
        target: Target,
        range: Range<u64>,
        page: &mut Page,
    ) -> Result<()> {
        let (object, number) = (&self.layout.object, self.layout.labels[label].section());
        let mut relocations =
            if self.flags.relocations { object.relocations_in(number, range.start..u64::MAX) } else { &[] };
        let mut plain = match self.plain.take() {
            Some((section, plain)) if (section, plain.target()) == (number, target) => plain,
            _ => Box::new(PlainLines::new(target, Comment::new(COMMENT_COLUMN, "// ", 12))),
        };
        let mut address = range.start;
        let code_at = |address: u64| section.data.get((address - section.address) as usize..).unwrap_or_default();
        while address < range.end {
            page.release()?;
            let (out, mut decoded) = (&mut page.text, None);
            if self.lines.is_none() {
                // What may hold a relocation is printed on its own.
                let longest = Instruction::MOST_BYTES as u64;
                let end = relocations.first().map_or(u64::MAX, |next| next.address.saturating_sub(longest));
                let (memo, len) = (&mut self.caches.memo, range.end.min(end).saturating_sub(address));
                let size = plain.append(memo, code_at(address), len, address, Margins::NONE, &mut decoded, out);
                address = address.saturating_add(size as u64);
                if address >= range.end {
                    break;
                }
            }
            let code = code_at(address);
            if code.starts_with(&[0; FEWEST_SKIPPED]) && !self.flags.zeroes {
                let end = relocations.first().map_or(range.end, |next| next.address.clamp(address, range.end));
                let zeros = code.iter().take((end - address) as usize).take_while(|&&byte| byte == 0).count();
                if zeros >= FEWEST_SKIPPED {
                    out.push("\t\t...\n");
                    address += zeros as u64 & !3;
                    continue;
                }
            }
            let Some(instruction) = &decoded.or_else(|| target.decode(code)) else {
                let bytes: String = code.iter().map(|byte| format!(" {byte:02X}")).collect();
                out.push(format!(
                    "\t{:1$}// {address:012X}:{bytes}\n",
                    byte_directive(code),
                    usize::from(COMMENT_COLUMN) - 1
                ));
                break;
            };
            if let Some(lines) = self.lines {
                self.source_line(lines, number, address, out);
            }
            self.line(label, address, instruction, &mut plain.comment, out);
            address = address.saturating_add(instruction.size() as u64);
            while let Some(relocation) = relocations.first().filter(|next| next.address < address) {
                data::inline_relocation(self.flags, object, relocation, self.caches, out);
                relocations = &relocations[1..];
            }
        }
        self.plain = Some((number, plain));
        Ok(())
    }

    /// Prints an instruction with all that may be said of it.
    #[inline(always)]
    fn line(
        &mut self,
        label: usize,
        address: u64,
        instruction: &Instruction,
        comment: &mut Comment<true>,
        out: &mut Text,
    ) {
        let (start, layout) = (out.len(), self.layout);
        out.byte(b'\t');
        let mut landmark = None;
        let printed = if let Some(target) = instruction.branch_target(address) {
            let before = layout.labels_up_to(label, target);
            let is_named = self.name_operand(before, target);
            // LLVM follows a branch only where the offset is its first operand.
            landmark = before.last().filter(|_| !is_named && instruction.unit() == Unit::Control).zip(Some(target));
            instruction.print(out, is_named.then(|| self.operand.as_bytes()))
        } else if is_plain(instruction) {
            self.caches.memo.print(instruction, out, None)
        } else {
            instruction.print(out, None)
        };
        comment.append(start, address, instruction, out);
        if let Some((label, target)) = landmark {
            self.landmark(label, target, out);
        }
        if printed.noted {
            append_notes(instruction, out);
        }
        out.byte(b'\n');
    }

    /// Puts the name of the plain label at `target` in `self.operand`, if there is one.
    #[inline(never)]
    fn name_operand(&mut self, before: &[Label], target: u64) -> bool {
        let is_plain_here = |label: &&Label| label.address == target && self.layout.kind(label) == SymbolKind::Label;
        let Some(label) = before.iter().find(is_plain_here) else { return false };
        self.operand.clear();
        append_symbol(self.layout.name(label), &mut self.operand);
        true
    }

    /// Appends ` <symbol+0x10>`.
    #[inline(never)]
    fn landmark(&mut self, label: &Label, target: u64, out: &mut Text) {
        let layout = self.layout;
        let (name, printed) = &mut self.landmark;
        if !std::ptr::eq(*name, layout.name(label)) {
            *name = layout.name(label);
            printed.clear();
            self.flags.append_name(name, &mut self.caches.demangler, printed);
        }
        out.push(" <");
        out.push(printed.as_bytes());
        if target != label.address {
            out.byte(b'+');
            out.hex(target - label.address);
        }
        out.byte(b'>');
    }

    #[inline(never)]
    fn source_line(&mut self, lines: &'a Lines, section: usize, address: u64, out: &mut Text) {
        let function = self.layout.object.function_at(section, address).filter(|function| address < function.end());
        let (function, line) = (function.map_or(&[][..], |function| &function.name), lines.at(section, address));
        let is_new_function = !function.is_empty() && function != self.shown_function;
        if self.flags.line_numbers && is_new_function {
            out.push("; ");
            self.flags.append_name(function, &mut self.caches.demangler, out);
            out.push(if out.as_bytes().ends_with(b"()") { ":\n" } else { "():\n" });
        }
        if let Some(line) = line.filter(|line| line.number > 0) {
            let is_new_line = self.shown_line != Some(line);
            if self.flags.line_numbers && (is_new_line || is_new_function) {
                out.push(format!("; {}:{}\n", printable(line.path().as_bytes()), line.number));
            }
            if let Some(text) =
                (self.flags.source && is_new_line).then(|| line.text()).flatten().filter(|text| !text.is_empty())
            {
                let cells: Vec<_> = text.split('\t').map(|cell| printable(cell.as_bytes())).collect();
                out.push(format!("; {}\n", cells.join("\t")));
            }
        }
        (self.shown_function, self.shown_line) = (function, line);
    }
}

/// Cuts code between instructions, and never within zeros, so that its parts print as the whole would.
fn parts(target: Target, section: &Section, mut range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let skimmer = Skimmer::new(target);
    std::iter::from_fn(move || {
        let start = (!range.is_empty()).then_some(range.start)?;
        let (code, mut size) = (&section.data[(start - section.address) as usize..], 0);
        range.start = loop {
            match skimmer.skim(&code[size..]).filter(|_| (size as u64) < range.end - start) {
                None => break range.end,
                Some(raw) if size >= JOB_BYTES && raw.words()[0] != 0 => break start + size as u64,
                Some(raw) => size += raw.size(),
            }
        };
        Some(start..range.start)
    })
}
