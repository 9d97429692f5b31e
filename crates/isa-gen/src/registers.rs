//! The text and the class of every operand code at every width.

use crate::description::Description;
use crate::interner::{Interner, PooledText};
use crate::kinds::class;
use crate::processors::ProcessorTree;
use crate::rows::{Error, Row};
use crate::words::Inherited;

/// The numbers of registers that have pages. The last stands for all that are larger.
const WIDTHS: [u32; 18] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 32];

pub struct Register {
    names: Vec<String>,
    shape: String,
    class: String,
    codes: Inherited,
}

impl Register {
    pub fn read(row: &Row, tree: &ProcessorTree) -> Result<Register, Error> {
        let [names, shape, kind, codes @ ..] = &row.words[..] else { return Err(row.error("expected four columns")) };
        class(kind).ok_or_else(|| row.error(format!("`{kind}` is no class")))?;
        let (names, codes) = (names.split(',').map(String::from).collect(), Inherited::read(codes, tree, row)?);
        Ok(Register { names, shape: shape.clone(), class: kind.clone(), codes })
    }

    /// Its first and last code on a processor.
    fn codes(&self, tree: &ProcessorTree, node: usize) -> Option<(u32, u32)> {
        let text = self.codes.at(tree, node)?;
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some((first.parse().ok()?, last.parse::<u32>().ok()? + u32::from(self.shape == "pair")))
    }
}

fn tuple(prefix: &str, first: u32, width: u32) -> String {
    if width == 1 { format!("{prefix}{first}") } else { format!("{prefix}[{first}:{}]", first + width - 1) }
}

fn scalar<'a>(present: &[(&'a Register, u32, u32)], code: u32, width: u32) -> (String, &'a str) {
    let holder = |code| present.iter().find(|&&(_, first, last)| (first..=last).contains(&code));
    let aligned = code.is_multiple_of(width.next_power_of_two().min(4));
    let fault = if aligned || code > 127 { "overrun" } else { "misaligned" };
    let Some(&(register, first, last)) = holder(code) else { return (format!("reserved{code}"), "reserved") };
    let (name, index, class) = (&register.names[0], code - first, register.class.as_str());
    match (register.shape.as_str(), width) {
        ("numbered", _) => {
            // The hardware sees vcc as the two SGPRs after s105.
            let into_vcc =
                (last + 1..code + width).all(|code| holder(code).is_some_and(|found| found.0.names[0] == "vcc"));
            (tuple(name, index, width), if aligned && into_vcc { class } else { fault })
        }
        ("pair", 1) if index == 1 => (format!("{name}_hi"), if class == "exec" { "exec_hi" } else { class }),
        ("pair", 1) => (format!("{name}_lo"), class),
        ("pair", 2) if index == 0 => (name.clone(), class),
        ("any", _) if class == "integer" => {
            (if name == "0" { index.to_string() } else { format!("-{}", index + 1) }, class)
        }
        ("single", 1) | ("value" | "any", _) => (name.clone(), class),
        _ if code > 127 => (name.clone(), fault),
        _ => (tuple("s", code, width), fault),
    }
}

/// For each width below 64, the start of its page of 768 codes.
pub fn pages(
    description: &Description,
    processor: usize,
    pool: &mut Interner<u8>,
    pages: &mut Interner<u32>,
) -> Vec<usize> {
    let tree = &description.tree;
    let codes = |register: &Register| register.codes(tree, processor);
    let present: Vec<_> =
        description.registers.iter().filter_map(|r| codes(r).map(|(first, last)| (r, first, last))).collect();
    let even_only = description.features.has("aligned_vgprs", tree, processor);
    let reaches_on = description.features.has("high_vgprs", tree, processor);
    let vector = |prefix, class, number: u32, width: u32| {
        let odd = even_only && width > 1 && number % 2 == 1;
        (
            tuple(prefix, number, width),
            if number + width > 256 && !reaches_on {
                "overrun"
            } else if odd {
                "odd_vgpr"
            } else {
                class
            },
        )
    };
    let mut page = |width: u32| {
        let entries = (0..768).map(|code| {
            let (text, kind) = match code / 256 {
                _ if width == 0 => ("off".to_owned(), "off"),
                0 => scalar(&present, code, width),
                1 => vector("v", "vgpr", code % 256, width),
                _ => vector("a", "agpr", code % 256, width),
            };
            pool.text(&text).0 | (class(kind).unwrap_or_default() as u32) << 7
        });
        pages.run(&entries.collect::<Vec<_>>()).0
    };
    let starts = WIDTHS.map(&mut page);
    (0..64).map(|width| starts[width.min(starts.len() - 1)]).collect()
}

#[derive(Debug)]
#[expect(dead_code, reason = "written out by Debug")]
struct RegisterName {
    key: u64,
    processors: u64,
    text: PooledText,
    code: u32,
    /// 0 if the operand decides.
    width: u32,
    /// How many numbers may follow the name.
    numbers: u32,
}

/// The last eight bytes of a name.
fn key(name: &str) -> u64 {
    name.bytes().fold(0, |key, byte| key << 8 | u64::from(byte))
}

/// The names that the assembler takes, in the order of their keys.
pub fn names_to_rust(description: &Description, pool: &mut Interner<u8>) -> String {
    let tree = &description.tree;
    let mut all = Vec::new();
    for register in
        description.registers.iter().filter(|r| !matches!(r.class.as_str(), "integer" | "float" | "literal"))
    {
        let mut places: Vec<_> = tree.processors().filter_map(|node| register.codes(tree, node)).collect();
        places.sort_unstable();
        places.dedup();
        for ((code, last), name) in
            places.into_iter().flat_map(|place| register.names.iter().map(move |name| (place, name)))
        {
            let processors = tree.processor_set(|node| register.codes(tree, node) == Some((code, last)));
            let spellings = match register.shape.as_str() {
                "numbered" => vec![("", code, 1, last - code + 1)],
                "pair" => vec![("", code, 2, 0), ("_lo", code, 1, 0), ("_hi", last, 1, 0)],
                "single" => vec![("", code, 1, 0)],
                _ => vec![("", code, 0, 0)],
            };
            all.extend(spellings.into_iter().map(|(end, code, width, numbers)| RegisterName {
                key: key(&format!("{name}{end}")),
                processors,
                text: pool.text(&format!("{name}{end}")),
                code,
                width,
                numbers,
            }));
        }
    }
    all.sort_by_key(|name| name.key);
    format!("static REGISTER_NAMES: [RegisterName; {}] = {all:?};\n", all.len())
}
