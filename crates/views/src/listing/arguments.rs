//! A kernel's arguments in a listing: in its heading, and beside each load from them.

use std::fmt::Write;
use std::ops::Range;

use serde::Serialize;
use wavelens_analysis::ArgumentLoad;
use wavelens_base::json;
use wavelens_base::names::printable;
use wavelens_base::wording::counted;
use wavelens_isa::{Registers, Target, Text};
use wavelens_object::code_object::KernelArgument;
use wavelens_object::descriptor::{Field, InitialValue};
use wavelens_object::{CodeObject, Function};

pub(super) struct Arguments {
    target: Target,
    /// By offset.
    all: Vec<KernelArgument>,
    initial: Vec<InitialValue>,
    /// Where the preloaded ones start.
    preload_offset: u32,
    loads: Vec<ArgumentLoad>,
}

/// Registers that hold an argument, or a part of one.
#[derive(Serialize)]
struct Holding<'a> {
    registers: String,
    position: Option<usize>,
    name: Option<&'a str>,
    kind: Option<&'a str>,
    /// From the start of all arguments.
    offset: u32,
    #[serde(skip)]
    text: String,
}

impl Arguments {
    pub fn of(object: &CodeObject, function: &Function, loads: Vec<ArgumentLoad>) -> Arguments {
        let (descriptor, mut all) = (function.descriptor(), object.arguments(function));
        all.sort_by_key(|argument| argument.offset);
        Arguments {
            target: function.target,
            all,
            initial: descriptor.map_or(Vec::new(), |descriptor| descriptor.initial_values()),
            preload_offset: descriptor.map_or(0, |descriptor| 4 * descriptor.get(Field::PreloadOffset)),
            loads,
        }
    }

    /// The hidden arguments are many, and are named only where they are loaded.
    pub fn heading(&self, out: &mut Text) {
        for (position, argument) in self.all.iter().filter_map(|it| Some((it.position?, it))) {
            let kind = match &*argument.kind {
                "global_buffer" => "a pointer".into(),
                "dynamic_shared_pointer" => "a pointer to LDS".into(),
                "by_value" => counted(argument.size, "byte"),
                other => other.into(),
            };
            let declared =
                Vec::from_iter(argument.type_name.iter().chain(&argument.name).map(String::as_str)).join(" ");
            let line = format!("; argument {position} at {:#x}: {kind}, {declared}", argument.offset);
            let _ = writeln!(out, "{}", printable(line.strip_suffix(", ").unwrap_or(&line).as_bytes()));
        }
        for InitialValue { registers, field, meaning } in &self.initial {
            let _ = write!(out, "; starts with {} = {meaning}", registers.name(self.target));
            if *field == Field::PreloadLength {
                let bytes = self.preload_offset..self.preload_offset + 4 * u32::from(registers.count);
                let _ = write!(out, ": {}", named(&self.holdings(bytes, *registers)));
            }
            out.byte(b'\n');
        }
    }

    pub fn remark(&self, index: usize, out: &mut Text) {
        match self.loaded_by(index).as_deref() {
            Some([only]) if self.load(index).is_some_and(|it| it.registers.name(self.target) == only.registers) => {
                _ = write!(out, " ; {}", only.text)
            }
            Some(several) => _ = write!(out, " ; {}", named(several)),
            None => {}
        }
    }

    pub fn json(&self, index: usize, out: &mut Text) {
        self.loaded_by(index).iter().for_each(|holdings| json::member(out, "arguments", holdings));
        if index == 0 && !self.initial.is_empty() {
            let value = |it: &InitialValue| serde_json::json!({"registers": it.registers.name(self.target), "meaning": it.meaning});
            json::member(out, "starts_with", &Vec::from_iter(self.initial.iter().map(value)));
        }
    }

    fn load(&self, index: usize) -> Option<&ArgumentLoad> {
        Some(&self.loads[self.loads.binary_search_by_key(&index, |load| load.instruction).ok()?])
    }

    fn loaded_by(&self, index: usize) -> Option<Vec<Holding<'_>>> {
        self.load(index).map(|load| self.holdings(load.bytes.clone(), load.registers))
    }

    /// What registers hold that have got these bytes. Bytes that no metadata describes go by their offset.
    fn holdings(&self, bytes: Range<u32>, registers: Registers) -> Vec<Holding<'_>> {
        let end_of = |argument: &KernelArgument| argument.offset.saturating_add(argument.size);
        let from = self.all.partition_point(|argument| end_of(argument) <= bytes.start);
        let within = self.all[from..].iter().take_while(|it| it.offset < bytes.end);
        let mut holdings =
            Vec::from_iter(within.filter(|it| it.size > 0 && end_of(it) > bytes.start).map(|argument| {
                let (start, end) = (argument.offset.max(bytes.start), end_of(argument).min(bytes.end));
                let (first, last) = ((start - bytes.start) / 4, (end - bytes.start - 1) / 4);
                let held =
                    Registers { first: registers.first + first as u16, count: (last - first + 1) as u16, ..registers };
                let mut text = printable(argument.to_string().as_bytes()).into_owned();
                let _ = if start == argument.offset { Ok(()) } else { write!(text, "+{:#x}", start - argument.offset) };
                let KernelArgument { position, name, kind, .. } = argument;
                Holding {
                    registers: held.name(self.target),
                    position: *position,
                    name: name.as_deref(),
                    kind: Some(kind),
                    offset: start,
                    text,
                }
            }));
        if holdings.is_empty() {
            let (registers, text) = (registers.name(self.target), format!("arguments+{:#x}", bytes.start));
            holdings.push(Holding { registers, position: None, name: None, kind: None, offset: bytes.start, text });
        }
        holdings
    }
}

/// Such as `s[0:1] = argument 0, s2 = argument 1`.
fn named(holdings: &[Holding]) -> String {
    Vec::from_iter(holdings.iter().map(|it| format!("{} = {}", it.registers, it.text))).join(", ")
}
