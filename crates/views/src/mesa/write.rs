//! Lists code in ACO's layout.

use std::fmt::Write;

use wavelens_base::Result;
use wavelens_base::parallel::{self, Destination, Page};
use wavelens_isa::{Flow, Text};
use wavelens_object::select::{JOB_BYTES, Selection};
use wavelens_object::{CodeObject, Function, Stream};

use crate::listing::{self, Caches, append_words};

/// The width of an instruction's text, of which the tab is one character.
const TEXT_WIDTH: usize = 60;

const DATA_WORDS_IN_A_LINE: usize = 8;

/// Lists the selections in ACO's layout, on all the destination's threads. It fails only if writing does.
pub fn write(selections: impl Iterator<Item = Result<Selection>> + Send, destination: Destination) -> Result<()> {
    let split = |selection: Selection| selection.split(JOB_BYTES);
    parallel::ordered_parts(selections, split, destination, |caches, selection, page| {
        selection.functions().try_for_each(|function| list(&selection.object, function, caches, page))
    })
}

/// The listing as a string. Any error fails it.
pub fn render(selection: Selection) -> Result<String> {
    parallel::to_string(|destination| write(std::iter::once(Ok(selection)), destination))
}

fn list(object: &CodeObject, function: &Function, caches: &mut Caches, page: &mut Page) -> Result<()> {
    let has_heading = !function.name.is_empty();
    if has_heading {
        // Only an instruction's line may have a `;`.
        page.text.push(caches.demangler.show(&function.name).replace(';', r"\u{3b}"));
        page.text.push("\ndisasm:\n");
    }
    let stream = Stream::of(function);
    let blocks = blocks(object, &stream);
    let label_at = |address: u64| {
        let first = blocks.get(blocks.partition_point(|&(start, _)| start < address));
        first.filter(|(start, _)| *start == address).map(|(_, name)| name.as_bytes())
    };
    let mut ahead = &blocks[..];
    let mut instructions = stream.instructions().peekable();
    while let Some((address, instruction)) = instructions.next() {
        let out = &mut page.text;
        append_labels(&mut ahead, address, out);
        let start = out.len();
        if instruction.mnemonic().is_some() {
            out.byte(b'\t');
            let label = instruction.branch_target(address).and_then(label_at);
            super::append_text(&instruction, out, |out| caches.memo.print(&instruction, out, label));
        } else {
            out.push("(invalid instruction)");
        }
        out.pad_to(start + TEXT_WIDTH);
        out.push(" ;");
        append_words::<false>(&instruction, &mut out.appender());
        out.byte(b'\n');
        let block_end = ahead.first().map_or(u64::MAX, |&(start, _)| start);
        let copies = std::iter::from_fn(|| instructions.next_if(|(at, next)| *next == instruction && *at < block_end));
        if let repeats @ 1.. = copies.count() {
            _ = writeln!(out, "\t(then repeated {repeats} times)");
        }
        page.release()?;
    }
    let out = &mut page.text;
    append_labels(&mut ahead, function.end(), out);
    if let Some((_, bytes)) = listing::leftover(function) {
        _ = writeln!(out, "/* {}: {bytes} */", listing::LEFTOVER);
    }
    object.origin().excerpt().into_iter().for_each(|excerpt| append_constants(&excerpt.constants, out));
    if has_heading {
        out.byte(b'\n');
    }
    Ok(())
}

/// The address and the name of each block, in order. A pasted listing keeps its own; else they are numbered from 0.
fn blocks(object: &CodeObject, stream: &Stream) -> Vec<(u64, String)> {
    if object.origin().excerpt().is_some_and(|excerpt| excerpt.is_from_aco) && !object.symbols().is_empty() {
        return object
            .symbols()
            .iter()
            .map(|label| (label.address, String::from_utf8_lossy(&label.name).into()))
            .collect();
    }
    let branches = stream.transfers.iter().filter(|transfer| matches!(transfer.instruction.flow(), Flow::Branch(_)));
    let after_branches = branches.map(|branch| branch.end());
    let starts = stream.labels_at(stream.function().entries().chain(stream.branch_targets()).chain(after_branches));
    starts.into_iter().enumerate().map(|(number, start)| (start, format!("BB{number}"))).collect()
}

/// Appends the labels up to `address`, and takes them off `ahead`.
#[inline]
fn append_labels(ahead: &mut &[(u64, String)], address: u64, out: &mut Text) {
    while let [(start, name), rest @ ..] = ahead
        && *start <= address
    {
        out.push(name);
        out.push(":\n");
        *ahead = rest;
    }
}

fn append_constants(words: &[u32], out: &mut Text) {
    if !words.is_empty() {
        out.push("\n/* constant data */\n");
    }
    for (line, words) in words.chunks(DATA_WORDS_IN_A_LINE).enumerate() {
        _ = write!(out, "[{:06}]", 4 * DATA_WORDS_IN_A_LINE * line);
        words.iter().for_each(|word| _ = write!(out, " {word:08x}"));
        out.byte(b'\n');
    }
}
