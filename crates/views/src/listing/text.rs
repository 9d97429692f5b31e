//! The listing for a person. All but the labels and instructions is a comment, so that lines of it assemble.

use std::fmt::Write;
use std::ops::Range;

use wavelens_base::Result;
use wavelens_base::names::{append_symbol, printable};
use wavelens_base::parallel::Page;
use wavelens_isa::Text;
use wavelens_object::code_object::{Abi, FunctionKind};
use wavelens_object::select::JOB_BYTES;
use wavelens_object::{CodeObject, Function};

use super::annotations::Annotations;
use super::comment::Comment;
use super::marks::{self, Mark, Marks};
use super::notes::{LEFTOVER, append_notes, leftover};
use super::plain::{Margins, PlainLines};
use super::subject::{Caches, Subject};

/// Where the comment with address and words starts, counted from the tab.
const COMMENT_COLUMN: u8 = 56;

/// The widest margin of [`Annotations::margins`].
const MARGIN: usize = 32;

/// Whether bare code comes from a paste that may hold other functions too.
fn is_one_of_several(object: &CodeObject) -> bool {
    let is_named = || object.functions().iter().any(|function| !function.name.is_empty());
    object.origin().excerpt().is_some_and(|excerpt| excerpt.is_from_aco || is_named())
}

pub(super) fn object_heading(object: &CodeObject, out: &mut Text) {
    let kind = match object.abi() {
        Abi::Raw if is_one_of_several(object) => format!("wave{}", object.target().wave.lanes()),
        Abi::Raw => return,
        Abi::None => "code object".into(),
        Abi::Mesa => "Mesa code object".into(),
        Abi::Pal => "PAL code object".into(),
        Abi::Hsa(version) => format!("code object version {version}"),
    };
    let linked = if object.is_linked() { "" } else { ", relocatable" };
    let address = object.origin().pipeline().and_then(|pipeline| pipeline.load_addresses.first());
    let loaded = address.map_or(String::new(), |address| format!(", loaded at {address:#x}"));
    let _ = writeln!(
        out,
        "; {}: {}, {kind}{linked}{loaded}\n",
        printable(object.origin().to_string().as_bytes()),
        object.target()
    );
}

fn function_heading(subject: &mut Subject, caches: &mut Caches, out: &mut Text) {
    let Subject { object, function, annotations, .. } = subject;
    if object.abi() != Abi::Raw {
        let shown = caches.demangler.show(&function.name);
        if shown.as_bytes() != function.name {
            out.push("; ");
            out.push(shown);
            out.byte(b'\n');
        }
        out.push(match function.kind {
            FunctionKind::Kernel { .. } => "; kernel, wave",
            FunctionKind::Shader => "; shader, wave",
            FunctionKind::Callee => "; function, wave",
            FunctionKind::Unnamed => "; code with no name, wave",
        });
        out.decimal(function.target.wave.lanes().into());
        let resources = object.resources(function);
        let if_any = |count: Option<u32>| count.filter(|&count| count > 0);
        let facts = [
            (u32::try_from(function.code.len()).ok(), " bytes"),
            (resources.vgprs, " VGPRs"),
            (if_any(resources.agprs), " AGPRs"),
            (resources.sgprs, " SGPRs"),
            (if_any(resources.lds), " bytes of LDS"),
            (if_any(resources.launch.lds), " bytes of LDS at launch"),
            (resources.launch.block, " lanes in a work-group"),
            (if_any(resources.scratch), " bytes of scratch"),
            (if_any(resources.vgpr_spills), " VGPR spills"),
            (if_any(resources.sgpr_spills), " SGPR spills"),
        ];
        for (count, unit) in facts.into_iter().filter_map(|(count, unit)| Some((count?, unit))) {
            out.push(", ");
            out.decimal(count.into());
            out.push(unit);
        }
        out.byte(b'\n');
    }
    annotations.iter_mut().for_each(|annotations| annotations.heading(out));
    if !function.name.is_empty() {
        append_symbol(&function.name, out);
        out.push(":\n");
    }
}

pub(super) fn function(subject: &mut Subject, caches: &mut Caches, page: &mut Page) -> Result<()> {
    function_heading(subject, caches, &mut page.text);
    let Subject { object, function, annotations, .. } = subject;
    let marks = Marks::of(object, function);
    let size = function.code.len();
    let mut is_skipping = false;
    // The stream knows where instructions start in the relocated code, but the stored code is listed.
    if annotations.is_empty() && page.is_worth_sharing(size / JOB_BYTES) && *function.relocated_code() == *function.code
    {
        let cut = |offset: usize| match marks.stream.instruction_around(function.address.wrapping_add(offset as u64)) {
            _ if offset >= size => size,
            start => start.wrapping_sub(function.address) as usize,
        };
        let parts = (0..size).step_by(JOB_BYTES).map(|offset| cut(offset)..cut(offset + JOB_BYTES));
        page.share(parts, |caches, part, page| code(&marks, part, &mut [], caches, page).map(drop))?;
    } else {
        is_skipping = code(&marks, 0..size, annotations, caches, page)?;
    }
    let out = &mut page.text;
    if let Some((address, text)) = leftover(function).filter(|_| !is_skipping) {
        let _ = writeln!(
            out,
            "\t{text:width$}; {address:0digits$x}: ; error: {}",
            LEFTOVER,
            width = COMMENT_COLUMN.into(),
            digits = digits_of(function) as usize
        );
    }
    if object.abi() != Abi::Raw || is_one_of_several(object) {
        out.byte(b'\n');
    }
    Ok(())
}

fn digits_of(function: &Function) -> u32 {
    function.end().max(0x1000).ilog2() / 4 + 1
}

/// Lists the instructions that start at some offsets of the function. Returns whether the last one was left out.
fn code<'a>(
    marks: &Marks,
    part: Range<usize>,
    annotations: &mut [Box<dyn Annotations + 'a>],
    caches: &mut Caches,
    page: &mut Page,
) -> Result<bool> {
    let function = marks.stream.function();
    let offset_of = |address: u64| address.wrapping_sub(function.address) as usize;
    let mut ahead = &marks.all[marks.all.partition_point(|&(at, _)| offset_of(at) < part.start)..];
    let (mut operand, mut margins) = (Text::new(), Text::new());
    let comment = Comment::new(COMMENT_COLUMN, " ; ", digits_of(function));
    let mut lines = PlainLines::<false>::new(function.target, comment);
    let mut runs = marks.stream.runs().filter_map(|(start, run)| {
        Some((start.wrapping_add(run.len() as u64), run.get(part.start.saturating_sub(offset_of(start))..)?))
    });
    let (mut end, mut rest, mut is_skipping) = (function.address, &[][..], false);
    loop {
        page.release()?;
        let address_of = |rest: &[u8]| end.wrapping_sub(rest.len() as u64);
        let (out, address, mut next) = (&mut page.text, address_of(rest), None);
        let stop = ahead.first().map_or(part.end, |&(at, _)| offset_of(at).min(part.end));
        let (memo, unmarked) = (&mut caches.memo, stop.saturating_sub(offset_of(address)) as u64);
        let passed = match annotations {
            _ if unmarked == 0 => 0,
            [] => lines.append(memo, rest, unmarked, address, Margins::NONE, &mut next, out),
            [only] => {
                let (size, width) = only.margins(address, address.saturating_add(unmarked), &mut margins);
                margins.push([0; MARGIN]);
                let margins = Margins::<MARGIN> { text: margins.as_bytes(), width };
                if size == 0 { 0 } else { lines.append(memo, rest, size, address, margins, &mut next, out) }
            }
            _ => 0,
        };
        margins.clear();
        rest = &rest[passed..];
        let address = address_of(rest);
        if offset_of(address) >= part.end {
            return Ok(is_skipping);
        }
        let Some(instruction) = &next.or_else(|| function.target.decode(rest)) else {
            let Some(run) = runs.next() else { return Ok(is_skipping) };
            (end, rest) = run;
            continue;
        };
        if !annotations.is_empty() {
            lines.look_ahead(&caches.memo, rest);
        }
        rest = &rest[instruction.size()..];
        if !annotations.iter_mut().all(|annotations| annotations.shows(address)) {
            ahead = &ahead[ahead.iter().take_while(|(at, _)| *at == address).count()..];
            out.push(if std::mem::replace(&mut is_skipping, true) { "" } else { "; …\n" });
            continue;
        }
        is_skipping = false;
        let mut reach = None;
        operand.clear();
        while let Some((_, mark)) = ahead.first().filter(|(at, _)| *at == address) {
            match mark {
                Mark::Label(name) => {
                    marks::append_label(address, *name, out);
                    out.push(":\n");
                }
                Mark::Branch(target) => marks::append_label(*target, marks.name_at(*target), &mut operand),
                Mark::Relocation(relocation) if operand.is_empty() => marks.append_expression(relocation, &mut operand),
                Mark::Relocation(_) => {}
                Mark::Reach(target) => reach = Some(*target),
            }
            ahead = &ahead[1..];
        }
        annotations.iter_mut().for_each(|annotations| annotations.above(address, instruction, out));
        annotations.iter_mut().for_each(|annotations| annotations.margin(address, instruction, out));
        let start = out.len();
        out.byte(b'\t');
        let symbol = (!operand.is_empty()).then(|| operand.as_bytes());
        let printed = caches.memo.print(instruction, out, symbol);
        lines.comment.append(start, address, instruction, out);
        if let Some(target) = reach {
            out.push(" ; ");
            out.push(marks.describe(target, &mut caches.demangler));
        }
        if printed.noted {
            append_notes(instruction, out);
        }
        annotations.iter_mut().for_each(|annotations| annotations.remark(address, instruction, out));
        out.byte(b'\n');
    }
}
