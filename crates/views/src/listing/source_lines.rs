//! Source lines in a listing.

use wavelens_base::names::printable;
use wavelens_base::{Result, json};
use wavelens_isa::{Instruction, Text};
use wavelens_object::code_object::{Line, Lines};
use wavelens_object::{CodeObject, Function};

use super::annotations::{Annotations, Annotator};

/// Adds the file and line that DWARF gives for each instruction, and in text the line itself if the file is there.
#[derive(Clone, Copy, Debug)]
pub struct SourceLines;

impl Annotator for SourceLines {
    fn function<'a>(&'a self, object: &'a CodeObject, function: &'a Function) -> Option<Box<dyn Annotations + 'a>> {
        let lines = object.lines().ok().filter(|lines| !lines.is_empty())?;
        Some(Box::new(FunctionLines { lines, section: function.section, shown: None }))
    }

    fn check(&self, object: &CodeObject) -> Result<()> {
        object.lines().map(drop)
    }
}

struct FunctionLines<'a> {
    lines: &'a Lines,
    section: usize,
    shown: Option<Line<'a>>,
}

impl<'a> FunctionLines<'a> {
    fn at(&self, address: u64) -> Option<Line<'a>> {
        self.lines.at(self.section, address).filter(|line| line.number > 0)
    }
}

impl Annotations for FunctionLines<'_> {
    fn above(&mut self, address: u64, _: &Instruction, out: &mut Text) {
        let Some(line) = self.at(address).filter(|&line| self.shown != Some(line)) else { return };
        self.shown = Some(line);
        let text = line.text().unwrap_or_default().trim().replace('\t', " ");
        let comment = format!("; {}:{}  {text}", line.path(), line.number);
        out.push(&*printable(comment.trim_end().as_bytes()));
        out.byte(b'\n');
    }

    fn json(&mut self, address: u64, _: &Instruction, out: &mut Text) {
        if let Some(line) = self.at(address) {
            json::member(out, "source", line.path());
            json::member(out, "line", &line.number);
        }
    }
}
