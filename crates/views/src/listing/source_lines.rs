//! Source lines in a listing.

use std::fmt::Write;

use serde::Serialize;
use wavelens_base::names::{file_name, printable};
use wavelens_base::{Result, json};
use wavelens_isa::{Instruction, Text};
use wavelens_object::code_object::Frame;
use wavelens_object::{CodeObject, Function};

use super::annotations::{Annotations, Annotator};

/// Adds the file and line that DWARF gives for each instruction, with the calls that were inlined on the way there. Text
/// also has the line itself, if the file is there.
#[derive(Clone, Copy, Debug)]
pub struct SourceLines;

impl Annotator for SourceLines {
    fn function<'a>(&'a self, object: &'a CodeObject, function: &'a Function) -> Option<Box<dyn Annotations + 'a>> {
        object.lines().ok().filter(|lines| !lines.is_empty())?;
        Some(Box::new(FunctionLines { object, section: function.section, shown: Vec::new() }))
    }

    fn check(&self, object: &CodeObject) -> Result<()> {
        let has_lines = !object.lines()?.is_empty();
        let mut functions = object.functions().iter().filter(|_| has_lines);
        functions.try_for_each(|function| object.frames(function.section, function.address).map(drop))
    }
}

struct FunctionLines<'a> {
    object: &'a CodeObject,
    section: usize,
    shown: Vec<Frame>,
}

impl FunctionLines<'_> {
    fn at(&self, address: u64) -> Vec<Frame> {
        self.object.frames(self.section, address).unwrap_or_default()
    }
}

impl Annotations for FunctionLines<'_> {
    fn above(&mut self, address: u64, _: &Instruction, out: &mut Text) {
        let frames = self.at(address);
        let is_shown =
            frames.len() == self.shown.len() && frames.iter().zip(&self.shown).all(|(a, b)| a.has_line_of(b));
        let Some((innermost, callers)) = frames.split_first().filter(|(first, _)| first.line > 0 && !is_shown) else {
            return;
        };
        let comment = format!("; {}:{}  {}", innermost.path(), innermost.line, quoted(innermost));
        let _ = writeln!(out, "{}", printable(comment.trim_end().as_bytes()));
        if !callers.is_empty() {
            let place = |it: &Frame| format!("{}:{}", file_name(it.path()), it.line);
            let places = Vec::from_iter(callers.iter().map(place)).join(", at ");
            let _ = writeln!(out, ";   inlined at {}", printable(places.as_bytes()));
        }
        self.shown = frames;
    }

    fn json(&mut self, address: u64, _: &Instruction, out: &mut Text) {
        let frames = self.at(address);
        let Some(innermost) = frames.first() else { return };
        if innermost.line > 0 {
            json::member(out, "source", innermost.path());
            json::member(out, "line", &innermost.line);
        }
        let records = frames.iter().map(|it| FrameRecord {
            function: &it.function,
            source: it.path(),
            line: it.line,
            column: it.column,
        });
        json::member(out, "frames", &Vec::from_iter(records));
    }
}

/// The text of its line; empty if the file is not there.
pub(super) fn quoted(frame: &Frame) -> String {
    frame.text().unwrap_or_default().trim().replace('\t', " ")
}

#[derive(Serialize)]
struct FrameRecord<'a> {
    function: &'a str,
    source: &'a str,
    line: u32,
    column: u32,
}
