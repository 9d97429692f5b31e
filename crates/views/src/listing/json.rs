//! The listing as JSON Lines.

use std::fmt::Write;

use wavelens_base::names::Demangler;
use wavelens_base::parallel::Page;
use wavelens_base::{Result, json};
use wavelens_isa::{Status, Text, Unit};

use super::marks::{Mark, Marks};
use super::notes::{LEFTOVER, leftover};
use super::subject::{Caches, Subject};

pub(super) fn function(subject: &mut Subject, caches: &mut Caches, page: &mut Page) -> Result<()> {
    let Subject { object, function, annotations, place } = subject;
    let mut ending = Text::new();
    json::member(&mut ending, "target", &function.target.to_string());
    if !function.name.is_empty() {
        json::member(&mut ending, "function", &String::from_utf8_lossy(&function.name));
    }
    ending.push("}\n");
    let marks = Marks::of(object, function);
    let (mut ahead, mut place, mut is_shown) = (&marks.all[..], place.as_bytes(), true);
    for (address, ref instruction) in marks.stream.instructions() {
        let here = ahead.split_off(..ahead.iter().take_while(|(at, _)| *at == address).count()).unwrap_or_default();
        is_shown = annotations.iter_mut().all(|annotations| annotations.shows(address));
        if !is_shown {
            continue;
        }
        let out = &mut page.text;
        out.push("{\"address\":");
        json::value(out, &address);
        out.push(",\"words\":[\"");
        for (index, &word) in instruction.words().iter().enumerate() {
            out.padded(b"\",\"", if index == 0 { 0 } else { 3 });
            out.word::<false>(word);
        }
        out.push("\"],\"text\":\"");
        let start = out.len();
        let printed = caches.memo.print(instruction, out, None);
        // Only the masks of `ds_swizzle_b32` have anything that needs an escape.
        if instruction.unit() == Unit::Lds && out.as_bytes()[start..].contains(&b'"') {
            out.truncate(start);
            out.push(instruction.to_string().replace('"', "\\\""));
        }
        out.push("\",\"status\":\"");
        out.push(printed.status.name());
        out.push("\",\"notes\":[");
        if printed.noted || printed.status != Status::Legal {
            for (index, note) in instruction.notes().iter().enumerate() {
                out.padded(b",", index.min(1));
                json::value(out, &note.to_string());
            }
        }
        out.byte(b']');
        if !here.is_empty() {
            append_marks(&marks, here, &mut caches.demangler, out);
        }
        annotations.iter_mut().for_each(|annotations| annotations.json(address, instruction, out));
        if !place.is_empty() {
            out.push(std::mem::take(&mut place));
        }
        out.push(ending.as_bytes());
        page.release()?;
    }
    if let Some((address, text)) = leftover(function).filter(|_| is_shown) {
        let (out, note) = (&mut page.text, LEFTOVER);
        let _ = write!(
            out,
            r#"{{"address":{address},"words":[],"text":"{text}","status":"unknown","notes":["{note}"]{ending}"#
        );
    }
    Ok(())
}

fn append_marks(marks: &Marks, here: &[(u64, Mark)], demangler: &mut Demangler, out: &mut Text) {
    let mut name = Text::new();
    if marks.append_label(here[0].0, &mut name) {
        json::member(out, "label", &name.to_string());
    }
    match here.last() {
        Some((_, Mark::Branch(target) | Mark::Reach(target))) => {
            json::member(out, "reaches", target);
            json::member(out, "symbol", &marks.describe(*target, demangler));
        }
        Some((_, Mark::Relocation(relocation))) => {
            name.clear();
            marks.append_expression(relocation, &mut name);
            json::member(out, "symbol", &name.to_string());
        }
        _ => {}
    }
}
