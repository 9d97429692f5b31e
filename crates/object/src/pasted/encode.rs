//! Makes code of a listing: of each line's words, unless its text says something else.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use wavelens_base::{Error, Result, limits};
use wavelens_isa::{
    Assembled, Diagnostic, Expressions, Field, FixupKind, Halves, Instruction, NoSymbols, Role, Status, Target, Value,
};

use super::divide::{Listing, Statement};
use super::excerpt::Doubt;
use super::shape::mnemonic;
use crate::input::hex;

/// Stands for every symbol in a line, since a listing has no table of them.
struct AnySymbol;

impl Expressions for AnySymbol {
    fn evaluate(&mut self, text: &[u8], primary_only: bool) -> Result<(Value, usize), Box<Diagnostic>> {
        let length = text.iter().position(|byte| b", \t".contains(byte)).unwrap_or(text.len());
        match text {
            [b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'.' | b'"', ..] => Ok((Value::Later(0), length)),
            _ => NoSymbols.evaluate(text, primary_only),
        }
    }
}

impl Statement<'_> {
    fn text(&self) -> Cow<'_, str> {
        if self.row.operands.is_empty() {
            self.row.text.into()
        } else {
            [self.row.text, self.row.operands].join(" ").into()
        }
    }

    pub fn assemble(&self, target: Target) -> Result<Assembled, Box<Diagnostic>> {
        target.assemble_with(self.text().as_bytes(), &mut AnySymbol)
    }

    /// Its code, and why that may not be what its words say.
    fn code<'w>(&self, words: &'w [u8], target: Target) -> Result<(Cow<'w, [u8]>, Option<Doubt>)> {
        let (listed, text) = (target.decode(words), self.text());
        if listed.is_some_and(|listed| has_text(listed, &text)) {
            return Ok((words.into(), None));
        }
        let written = match self.assemble(target) {
            Ok(written) if listed.is_some_and(|listed| is_same(listed, &written)) => words.to_vec(),
            Ok(written) if listed.is_some_and(|listed| lacks_halves(&text, written.instruction, listed)) => {
                return Ok((words.into(), Some(Doubt::Halves)));
            }
            Ok(written) => written.instruction.words().iter().flat_map(|word| word.to_le_bytes()).collect(),
            Err(_)
                if text.starts_with(".long")
                    && let Ok(data) = hex::parse(text.as_bytes()) =>
            {
                data
            }
            Err(refusal) if words.is_empty() => return Err(self.refusal(&refusal.message)),
            Err(_) => return Ok((words.into(), (!text.is_empty()).then_some(Doubt::Unreadable))),
        };
        let doubt = (!words.is_empty() && written != words).then_some(Doubt::Edited);
        Ok((written.into(), doubt))
    }

    fn refusal(&self, why: &str) -> Error {
        Error::damaged(format_args!("line {}: {why}", self.line))
    }
}

/// Whether it prints as `text`, with register halves or without, whatever the suffix of its mnemonic.
fn has_text(instruction: Instruction, text: &str) -> bool {
    let is_printed = |instruction: Instruction| {
        instruction.to_string().split_whitespace().skip(1).eq(text.split_whitespace().skip(1))
    };
    let whole = || {
        let bytes: Vec<u8> = instruction.words().iter().flat_map(|word| word.to_le_bytes()).collect();
        Target { halves: Halves::Whole, ..instruction.target() }.decode(&bytes)
    };
    instruction.mnemonic().is_some_and(|own| mnemonic(text) == Some(own))
        && (is_printed(instruction) || whole().is_some_and(is_printed))
}

/// Whether two instructions differ only in what a disassembler may leave unsaid.
fn is_same(listed: Instruction, written: &Assembled) -> bool {
    let mut words = listed.words().to_vec();
    match written.fixup {
        Some(fixup) if fixup.kind == FixupKind::Branch => words[0] &= !0xffff,
        Some(fixup) => words.iter_mut().skip(fixup.offset / 4).for_each(|word| *word = 0),
        None if has_text(listed, &written.instruction.to_string()) => return true,
        None if is_inlined(listed, written.instruction) => return true,
        // LLVM prints the low half of some literals.
        None if listed.literal().is_some() && words != written.instruction.words() => {
            words.last_mut().into_iter().for_each(|literal| *literal &= 0xffff)
        }
        None => {}
    }
    words == written.instruction.words()
}

/// Whether they differ only in that a literal has become an inline constant. Earlier LLVM prints both alike.
fn is_inlined(listed: Instruction, written: Instruction) -> bool {
    let [long, short] = [listed, written].map(|instruction| instruction.to_string());
    let [long, short] = [&long, &short].map(|text| Vec::from_iter(text.split(' ')));
    long.len() == short.len()
        && long.iter().zip(short).all(|(long, short)| *long == short || long.contains("lit("))
        && [Role::Src0, Role::Src1, Role::Src2].into_iter().all(|role| listed.constant(role) == written.constant(role))
}

/// Whether text says all but which halves of registers are meant, as earlier LLVM's does outside packed math.
fn lacks_halves(text: &str, written: Instruction, listed: Instruction) -> bool {
    let without = |text: &str| {
        let kept = text.split(' ').filter(|word| !word.starts_with("op_sel:"));
        Vec::from_iter(kept).join(" ").replace(".l", "").replace(".h", "")
    };
    listed.field(Field::OpSelHi).is_none()
        && without(text) == text
        && without(&written.to_string()) == without(&listed.to_string())
}

/// A listing's code.
pub(super) struct Encoded {
    pub code: Vec<u8>,
    /// Where each statement starts, and where the last one ends.
    pub starts: Vec<usize>,
}

impl Listing<'_> {
    pub fn encode(&mut self, target: Target) -> Result<Encoded> {
        // After an instruction that the driver's disassembler did not know, text and labels are out of step.
        let is_astray = self.excerpt.is_from_aco && self.statements.iter().any(|it| mnemonic(it.row.text).is_none());
        let (mut code, mut starts, mut expected, mut repeated) = (Vec::new(), Vec::new(), None, 0);
        for statement in &self.statements {
            let words = &self.listed[statement.bytes.clone()];
            let (own, doubt) =
                if is_astray && !words.is_empty() { (words.into(), None) } else { statement.code(words, target)? };
            if let Some(address) = statement.row.address {
                // Text alone does not show a literal that could have been an inline constant.
                let size = if words.is_empty() { own.len() + 4 } else { words.len() };
                let next = address..=address.saturating_add(size as u64);
                if expected.replace(next).is_some_and(|expected| !expected.contains(&address)) {
                    self.excerpt.doubt(Doubt::Gap, statement.line);
                }
            }
            doubt.inspect(|&doubt| self.excerpt.doubt(doubt, statement.line));
            self.excerpt.lines.push((code.len() as u64, statement.line));
            starts.push(code.len());
            repeated += own.len() as u64 * statement.repeats as u64;
            limits::REPEATED_BYTES.check(repeated)?;
            (0..=statement.repeats).for_each(|_| code.extend(&*own));
        }
        starts.push(code.len());
        let mut encoded = Encoded { code, starts };
        if !self.excerpt.is_from_aco {
            self.keep_in_step(&encoded, target);
        }
        if !is_astray {
            self.excerpt.stale_branch = self.aim_branches(&mut encoded, target)?;
        }
        Ok(encoded)
    }

    /// A tool that does not know a word goes on with the next, which that word's encoding may claim. The tool is right
    /// unless the two make an instruction that runs. Its first line may be the end of any instruction.
    fn keep_in_step(&mut self, Encoded { code, starts }: &Encoded, target: Target) {
        for (number, pair) in
            self.statements.windows(2).enumerate().filter(|(_, it)| mnemonic(it[0].row.text).is_none())
        {
            let (start, next) = (starts[number], starts[number + 1]);
            let Some(joined) = target.decode(&code[start..]).filter(|it| start + it.size() > next) else { continue };
            match mnemonic(pair[1].row.text) {
                None => {}
                Some(_) if number == 0 || joined.status() > Status::Stray => self.excerpt.restarts.push(next as u64),
                Some(_) => self.excerpt.doubt(Doubt::Continued, pair[1].line),
            }
        }
    }

    /// Makes each branch reach the label that it names, or else the line that had the address of its destination.
    /// Gives the line of the first whose number has to change for that.
    fn aim_branches(&self, Encoded { code, starts }: &mut Encoded, target: Target) -> Result<Option<usize>> {
        let mut stale = None;
        let labels: FxHashMap<_, _> = self.labels.iter().map(|&(index, name)| (name, starts[index])).collect();
        let mut listed: Vec<_> =
            self.statements.iter().zip(&*starts).filter_map(|(it, &start)| Some((it.row.address?, start))).collect();
        listed.sort_by_key(|&(address, _)| address);
        let has_moved = listed.windows(2).any(|pair| pair[1].0 - pair[0].0 != pair[1].1.wrapping_sub(pair[0].1) as u64);
        let is_unedited = self
            .statements
            .iter()
            .zip(&*starts)
            .all(|(it, &start)| !it.bytes.is_empty() && code[start..].starts_with(&self.listed[it.bytes.clone()]));
        for (statement, &start) in self.statements.iter().zip(&*starts) {
            let Some(branch) = target.decode(&code[start..]) else { continue };
            let Some(reached) = branch.branch_target(start as u64) else { continue };
            let text = statement.text();
            let name = text.rsplit([' ', '\t', ',']).next().unwrap_or_default();
            let destination = match (labels.get(name), statement.row.address) {
                (Some(&label), None) if is_unedited && reached != label as u64 => {
                    let why = format!(
                        "the words of this branch do not lead to {name}; lines between them were lost or added"
                    );
                    return Err(statement.refusal(&why));
                }
                (Some(&label), _) => label,
                (None, _)
                    if statement.bytes.is_empty() && statement.assemble(target).is_ok_and(|it| it.fixup.is_some()) =>
                {
                    return Err(statement.refusal(&format!("the listing has no label `{name}`")));
                }
                // A number that was edited counts in the code as it now is.
                (None, Some(address))
                    if has_moved && code[start..].starts_with(&self.listed[statement.bytes.clone()]) =>
                {
                    let Some(wanted) = branch.branch_target(address) else { continue };
                    let after = listed.get(listed.partition_point(|&(address, _)| address < wanted));
                    let Some(&(_, start)) = after.filter(|_| wanted >= listed[0].0) else { continue };
                    stale = stale.or((reached != start as u64).then_some(statement.line));
                    start
                }
                (None, _) => continue,
            };
            if reached != destination as u64 {
                let words = (destination as i64 - (start + branch.size()) as i64) / 4;
                let field = i16::try_from(words).ok().filter(|_| branch.size() == 4);
                let field = field.ok_or_else(|| statement.refusal("this branch no longer reaches its destination"))?;
                code[start..start + 2].copy_from_slice(&field.to_le_bytes());
            }
        }
        Ok(stale)
    }
}
