//! Functions.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use wavelens_base::Result;
use wavelens_base::names::append_symbol;
use wavelens_base::wording::byte_directive;
use wavelens_isa::{Instruction, Skimmer, Status, Text};
use wavelens_object::Function;
use wavelens_object::code_object::Abi;

use super::Spot;
use super::references::Remark;
use super::writer::{Sheet, Writer};
use crate::links::{Stretch, StretchKind};

/// Changes to the instructions at some places.
pub type Insertions = BTreeMap<Spot, Insertion>;

/// The lines that go around one instruction, or in its place.
#[derive(Clone, Debug, Default)]
pub struct Insertion {
    pub before: Vec<String>,
    pub instead: Option<Vec<String>>,
    pub after: Vec<String>,
}

impl Writer<'_> {
    pub(super) fn function(&mut self, function: &Function, sheet: &mut impl Sheet) -> Result<()> {
        let (outline, out) = (self.outline, sheet.text());
        if outline.object.abi() != Abi::Raw {
            out.byte(b'\n');
        }
        let shown = self.caches.demangler.show(&function.name);
        if shown.as_bytes() != function.name {
            _ = writeln!(out, "; {shown}");
        }
        if outline.wave.is_none() {
            self.wave(function.target.wave, out);
        }
        let stretches = outline.references.links.stretches_in(function);
        if self.is_exact() && function.preloads() && stretches.iter().all(|it| it.kind != StretchKind::EntryPadding) {
            out.push(".wavelens_second_entry ");
            append_symbol(&function.name, out);
            out.push(", none\n");
        }
        let mut at = function.address;
        for Stretch { range, kind, .. } in stretches {
            let is_plain = self.marks.iter().take_while(|mark| mark.0.1 < range.end).all(|mark| mark.0.1 < range.start);
            if *kind == StretchKind::EntryPadding && (!is_plain || self.is_edited(function.section, range.clone())) {
                self.instructions(function, at..range.end, sheet)?;
            } else {
                self.instructions(function, at..range.start, sheet)?;
            }
            match kind {
                StretchKind::Data => self.data(function.section, range.clone(), sheet)?,
                StretchKind::EntryPadding => self.second_entry(function, sheet.text()),
            }
            at = range.end;
        }
        self.instructions(function, at..function.end(), sheet)
    }

    fn second_entry(&self, function: &Function, out: &mut Text) {
        out.push(if self.is_exact() { ".wavelens_second_entry " } else { ".p2align 8" });
        if self.is_exact() {
            self.outline.names.append_place((function.section, function.address), out);
        }
        out.push(" ; a launch that has preloaded the arguments starts here\n");
    }

    fn is_edited(&self, section: usize, range: Range<u64>) -> bool {
        self.insertions.is_some_and(|all| all.range((section, range.start)..(section, range.end)).next().is_some())
    }

    /// A part of a function in which instructions follow each other.
    fn instructions(&mut self, function: &Function, range: Range<u64>, sheet: &mut impl Sheet) -> Result<()> {
        let remarks = &self.outline.references.remarks;
        let mut remarks = &remarks[remarks.partition_point(|remark| remark.0 < (function.section, range.start))..];
        let (lines, skimmer) = (self.lines(), Skimmer::new(function.target));
        let memo = usize::from(self.outline.fills_sources);
        let (mut line, is_plain) = (None, self.is_exact() && !self.is_edited(function.section, range.clone()));
        let [start, end] = [range.start, range.end].map(|address| address.wrapping_sub(function.address) as usize);
        let (mut code, mut address) = (function.code.get(start..end).unwrap_or_default(), range.start);
        while let Some(raw) = skimmer.skim(code) {
            let decode = || function.target.decode(code).expect("a word is there");
            let (out, spot) = (sheet.text(), (function.section, address));
            let next = address.saturating_add(raw.size() as u64);
            if self.next_mark() < next {
                self.marks_before(address, Some(address.saturating_add(1)), out);
            }
            if let Some(new) = lines.and_then(|lines| lines.at(spot.0, spot.1)).filter(|&new| line != Some(new)) {
                out.push("\t.loc ");
                out.decimal(i64::from(new.file_index) + 1);
                out.byte(b' ');
                out.decimal(new.number.into());
                out.byte(b'\n');
                line = Some(new);
            }
            if is_plain && self.next_mark() >= next && remarks.first().is_none_or(|remark| remark.0 > spot) {
                out.byte(b'\t');
                if self.caches.memos[memo].append(raw, out).is_none() {
                    let start = out.len();
                    self.print_exact(&decode(), None, out);
                    self.caches.memos[memo].keep(raw, out, start, ());
                }
                out.byte(b'\n');
            } else {
                let own = remarks.split_off(..remarks.iter().take_while(|remark| remark.0 <= spot).count());
                self.unusual(spot, &decode(), own.unwrap_or_default(), out);
            }
            sheet.release()?;
            (code, address) = (&code[raw.size()..], next);
        }
        if !code.is_empty() {
            self.marks_before(address, Some(range.end), sheet.text());
            _ = writeln!(sheet.text(), "\t{}", byte_directive(code));
        }
        Ok(())
    }

    /// An instruction with labels, an expression or edits, or one for LLVM.
    fn unusual(&mut self, spot: Spot, instruction: &Instruction, remarks: &[(Spot, Remark)], out: &mut Text) {
        let insertion = self.insertions.and_then(|insertions| insertions.get(&spot));
        let insert = |lines: &[String], out: &mut Text| lines.iter().for_each(|line| _ = writeln!(out, "\t{line}"));
        insert(insertion.map_or(&[], |insertion| &insertion.before), out);
        self.marks_before(spot.1, Some(spot.1.saturating_add(instruction.size() as u64)), out);
        let (names, references) = (&self.outline.names, &self.outline.references);
        let (mut operand, mut inline, mut is_base, mut comment) = (None, None, false, "");
        for (_, remark) in remarks {
            match remark {
                Remark::Base => is_base = true,
                Remark::Doubt => {
                    comment = " ; this cannot be followed, so `patch` will not move code that it may lead to"
                }
                Remark::Operand(expression) => operand = operand.or(Some(references.expression(expression))),
                Remark::Inline(expression, _) if !self.is_exact() => {
                    inline = Some((remark, references.expression(expression).to_vec()))
                }
                Remark::Inline(expression, _) => {
                    out.push(".wavelens_number .Loffset, ");
                    out.push(references.expression(expression));
                    out.byte(b'\n');
                    inline = Some((remark, b".Loffset".to_vec()));
                }
            }
        }
        // On one line, so that nothing gets between the label and the instruction.
        if is_base {
            names.append_label(".Lpc", spot, out);
            out.byte(b':');
        }
        if let Some(lines) = insertion.and_then(|insertion| insertion.instead.as_ref()) {
            insert(lines, out);
        } else {
            out.byte(b'\t');
            let start = out.len();
            self.instruction(instruction, operand, out);
            if let Some((Remark::Inline(_, value), name)) = inline {
                replace_operand(out, start, *value, &name);
            }
            out.push(comment);
            out.byte(b'\n');
        }
        insert(insertion.map_or(&[], |insertion| &insertion.after), out);
    }

    fn instruction(&self, instruction: &Instruction, operand: Option<&[u8]>, out: &mut Text) {
        let start = out.len();
        if self.is_exact() {
            self.print_exact(instruction, operand, out);
            // For a 64-bit operand, an expression would get a 64-bit literal.
            let is_narrow = operand.is_some() && instruction.literal().is_some_and(|literal| literal.size == 4);
            let line = &out.as_bytes()[start..];
            let has = |part: &str| memchr::memmem::find(line, part.as_bytes()).is_some();
            if is_narrow && instruction.target().processor.has_literal64() && has("64 ") && !has(" words:") {
                _ = write!(out, " words:{}", instruction.words().len());
            }
            return;
        }
        let bytes = instruction.padded_words().map(u32::to_le_bytes);
        let respelled = self.llvm_target().decode(&bytes.as_flattened()[..instruction.size()]).unwrap_or(*instruction);
        if respelled.print(out, operand).status >= Status::Illegal || names_sgprs_with_vcc(&out.as_bytes()[start..]) {
            out.truncate(start);
            let words: Vec<_> = instruction.words().iter().map(|word| format!("{word:#010x}")).collect();
            _ = write!(out, ".long {}", words.join(", "));
            if instruction.mnemonic().is_some() {
                _ = write!(out, " ; {instruction}");
            }
        }
    }
}

/// The hardware takes a tuple that runs from the last SGPRs into vcc, and LLVM does not.
fn names_sgprs_with_vcc(line: &[u8]) -> bool {
    memchr::memmem::find_iter(line, b":107]").any(|at| {
        line[..at].iter().rposition(|&byte| byte == b'[').is_some_and(|bracket| line[..bracket].ends_with(b"s"))
    })
}

/// Puts `name` in place of the last operand that is the number `value`, in the line that starts at `start`.
fn replace_operand(out: &mut Text, start: usize, value: i64, name: &[u8]) {
    let (line, number) = (out.as_bytes()[start..].to_vec(), format!(" {value}"));
    let is_whole = |at: &usize| matches!(line.get(at + number.len()), None | Some(b',' | b' '));
    if let Some(at) = memchr::memmem::rfind_iter(&line, &number).find(is_whole) {
        out.truncate(start + at + 1);
        out.push(name);
        out.push(&line[at + number.len()..]);
    }
}
