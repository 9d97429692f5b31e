//! Kernels on one self-contained page, and their flow graphs as DOT.
//!
//! The page is the files in `page/`, with JSON between them: a table of the functions, and the code of
//! each. All analysis is done here; the page only draws.

mod code;
mod dot;
mod entry;
mod registers;
mod table;

use std::cmp::Reverse;

use entry::Entry;

use serde::Serialize;
use wavelens_base::parallel::{self, Destination};
use wavelens_base::{Result, json, limits};
use wavelens_isa::Text;
use wavelens_object::select::Selection;
use wavelens_trace::Profile;

const SKELETON: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");

/// They share one scope, and the last one starts the page.
const SCRIPTS: [&str; 10] = [
    include_str!("page/elements.js"),
    include_str!("page/code.js"),
    include_str!("page/arrows.js"),
    include_str!("page/table.js"),
    include_str!("page/listing.js"),
    include_str!("page/graph.js"),
    include_str!("page/pressure.js"),
    include_str!("page/inspector.js"),
    include_str!("page/kernel.js"),
    include_str!("page/main.js"),
];

/// What to show.
#[derive(Clone)]
pub struct Report<'a> {
    /// The functions.
    pub selections: &'a [Selection],
    /// Where their hits and latency come from.
    pub profiles: Vec<&'a Profile>,
    /// The page has listings for this many bytes of code, traced functions first. The rest are only in its table.
    pub most_code: u64,
    /// Whether the page quotes the source files that DWARF names, where they are on this machine.
    pub quotes_source: bool,
}

impl<'a> Report<'a> {
    /// With no profile, and listings for as much code as a browser opens at once.
    pub fn new(selections: &'a [Selection]) -> Report<'a> {
        Report { selections, profiles: Vec::new(), most_code: limits::PAGE_FUNCTION_BYTES.most, quotes_source: true }
    }

    /// How many functions the page has no listing of.
    pub fn unlisted(&self) -> usize {
        self.entries().iter().filter(|entry| !entry.is_listed).count()
    }

    /// Writes the page. It fails only if writing does.
    pub fn write_page(&self, destination: Destination) -> Result<()> {
        enum Part<'a> {
            Head,
            Code(usize, &'a Entry<'a>),
            Tail,
        }
        let entries = self.entries();
        let table = table::of(&entries, destination.threads);
        let listed = entries.iter().enumerate().filter(|(_, entry)| entry.is_listed);
        let parts = [Part::Head].into_iter().chain(listed.map(|(at, entry)| Part::Code(at, entry))).chain([Part::Tail]);
        let (head, tail) = SKELETON.split_once("<!-- data and scripts -->").unwrap_or_default();
        parallel::ordered(parts.map(Ok), destination, |demangler, part, page| {
            let out = &mut page.text;
            match part {
                Part::Head => {
                    out.push(head.replace("<!-- style -->", &format!("<style>\n{STYLE}</style>")));
                    append_data("table", &table, out);
                }
                Part::Code(number, entry) => {
                    let (code, summary) = code::of(entry, self.quotes_source, demangler);
                    append_data(&format!("code-{number}"), &code, out);
                    append_data(&format!("summary-{number}"), &summary, out);
                }
                Part::Tail => out.push(format!("<script>\n'use strict';\n{}</script>{tail}", SCRIPTS.join("\n"))),
            }
            Ok(())
        })
    }

    /// Writes the flow graph of each function in Graphviz's language. It fails only if writing does.
    pub fn write_dot(&self, destination: Destination) -> Result<()> {
        parallel::ordered(self.entries().iter().map(Ok), destination, |demangler, entry, page| {
            dot::write(entry, demangler, &mut page.text);
            Ok(())
        })
    }

    fn entries(&self) -> Vec<Entry<'a>> {
        let mut entries = Vec::new();
        for selection in self.selections {
            entries.extend(selection.functions().map(|function| {
                let mut traced = self.profiles.iter().map(|profile| profile.within(&selection.object, function));
                let figures = traced.find(|figures| !figures.is_empty()).unwrap_or_default();
                Entry { object: &selection.object, function, figures, is_listed: false }
            }));
        }
        let mut by_interest: Vec<_> = entries.iter_mut().collect();
        by_interest.sort_by_cached_key(|entry| Reverse(entry.latency()));
        let mut room = self.most_code;
        for entry in by_interest {
            let size = entry.function.code.len() as u64;
            entry.is_listed = size <= room.min(limits::PAGE_FUNCTION_BYTES.most);
            room -= if entry.is_listed { size } else { 0 };
        }
        entries
    }
}

/// With no `<` in it, nothing in the data can end the element or open a comment.
fn append_data(id: &str, data: &impl Serialize, out: &mut Text) {
    out.push(format!("<script type=\"application/json\" id=\"{id}\">"));
    let start = out.len();
    json::value(out, data);
    if let Some(first) = memchr::memchr(b'<', &out.as_bytes()[start..]) {
        let rest = String::from_utf8_lossy(&out.as_bytes()[start + first..]).replace('<', "\\u003c");
        out.truncate(start + first);
        out.push(rest);
    }
    out.push("</script>\n");
}
