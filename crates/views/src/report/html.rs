//! Puts the page together: the files in `page/`, with a table of the functions and the code of each between them.

use std::io::Write;

use base64::Engine;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use rustc_hash::FxHashMap;
use serde::Serialize;
use wavelens_base::parallel::{self, Destination};
use wavelens_base::{Result, json};
use wavelens_isa::Text;

use super::entry::Entry;
use super::{code, table};

const SKELETON: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");

/// They share one scope, and the last one starts the page.
const SCRIPTS: [&str; 13] = [
    include_str!("page/elements.js"),
    include_str!("page/link.js"),
    include_str!("page/code.js"),
    include_str!("page/arrows.js"),
    include_str!("page/table.js"),
    include_str!("page/listing.js"),
    include_str!("page/copying.js"),
    include_str!("page/find.js"),
    include_str!("page/graph.js"),
    include_str!("page/pressure.js"),
    include_str!("page/inspector.js"),
    include_str!("page/kernel.js"),
    include_str!("page/main.js"),
];

/// A page whose functions have been checked, and chosen for listing.
pub struct Page<'a> {
    pub(super) entries: Vec<Entry<'a>>,
    pub(super) quotes_source: bool,
}

impl Page<'_> {
    /// How many functions it has no listing of.
    pub fn unlisted(&self) -> usize {
        self.entries.iter().filter(|entry| !entry.is_listed).count()
    }

    /// Writes it. It fails only if writing does.
    pub fn write(&self, destination: Destination) -> Result<()> {
        enum Part<'a> {
            Head,
            Code(usize, &'a Entry<'a>),
            Tail,
        }
        let table = table::of(&self.entries, destination.threads);
        let numbered = || self.entries.iter().enumerate();
        let by_name = FxHashMap::from_iter(numbered().map(|(row, it)| ((it.selection, &it.function.name[..]), row)));
        let listed = numbered().filter(|(_, entry)| entry.is_listed).map(|(row, entry)| Part::Code(row, entry));
        let parts = [Part::Head].into_iter().chain(listed).chain([Part::Tail]);
        let (head, tail) = SKELETON.split_once("<!-- data and scripts -->").unwrap_or_default();
        parallel::ordered(parts.map(Ok), destination, |demangler, part, page| {
            let out = &mut page.text;
            match part {
                Part::Head => {
                    out.push(head.replace("<!-- style -->", &format!("<style>\n{STYLE}</style>")));
                    // With no `<` in it, nothing in the data can end the element or open a comment.
                    let table = json::line(&table).replace('<', "\\u003c");
                    out.push(format!("<script type=\"application/json\" id=\"table\">{table}</script>\n"));
                }
                Part::Code(row, entry) => {
                    let row_of = |name: &[u8]| by_name.get(&(entry.selection, name)).copied();
                    let code = packed(&code::of(entry, self.quotes_source, row_of, demangler))?;
                    out.push(format!("<script type=\"text/plain\" id=\"code-{row}\">{code}</script>\n"));
                }
                Part::Tail => out.push(format!("<script>\n'use strict';\n{}</script>{tail}", SCRIPTS.join("\n"))),
            }
            Ok(())
        })
    }
}

/// JSON, compressed and in Base64. The page unpacks a function's when it is opened.
fn packed(data: &impl Serialize) -> Result<String> {
    // The default level takes twice as long, and saves a tenth.
    let (mut text, mut packer) = (Text::new(), ZlibEncoder::new(Vec::new(), Compression::new(3)));
    json::value(&mut text, data);
    packer.write_all(text.as_bytes())?;
    Ok(base64::engine::general_purpose::STANDARD.encode(packer.finish()?))
}
