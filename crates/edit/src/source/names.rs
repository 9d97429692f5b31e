//! What source calls each symbol and each place.

use std::borrow::Cow;

use object::elf;
use rustc_hash::FxHashMap;
use wavelens_base::names::append_symbol;
use wavelens_isa::Text;
use wavelens_object::CodeObject;
use wavelens_object::code_object::{Section, Symbol, SymbolKind};

use super::Spot;
use super::outline::is_spelled_out;

/// The starts of words that an operand may mean something else by.
const RESERVED: [&str; 22] = [
    "vcc",
    "exec",
    "m0",
    "scc",
    "null",
    "off",
    "src_",
    "flat_scratch",
    "xnack_mask",
    "tba",
    "tma",
    "lds_direct",
    "shared_",
    "private_",
    "pops_",
    "pc",
    "lit",
    "abs",
    "neg",
    "sext",
    "inf",
    "nan",
];

pub struct Names {
    object: CodeObject,
    /// For each symbol, how many had its name before it; `None` if source leaves it out.
    repeats: Vec<Option<u32>>,
    /// The symbol that stands for a place in an operand.
    at: FxHashMap<Spot, usize>,
}

impl Names {
    pub fn new(object: &CodeObject) -> Names {
        let symbols = object.symbols();
        let mut names = Names { object: object.clone(), repeats: vec![None; symbols.len()], at: FxHashMap::default() };
        let mut counts = FxHashMap::<&[u8], u32>::with_capacity_and_hasher(symbols.len(), Default::default());
        // Other files know a global symbol by its name, so those have the first claim.
        for is_local in [false, true] {
            let wanted = |(_, symbol): &(usize, &Symbol)| symbol.is_local == is_local && is_listed(object, symbol);
            for (index, symbol) in symbols.iter().enumerate().filter(wanted) {
                let is_taken = symbol.name.starts_with(b".L") || symbol.name.starts_with(b"$") || symbol.name == ".";
                let count = counts.entry(&symbol.name).or_insert((is_taken && is_local).into());
                names.repeats[index] = Some(*count);
                *count += 1;
                // A linker refuses the distance to a symbol that another file may replace.
                let is_fixed = is_local || symbol.visibility != elf::STV_DEFAULT;
                if let Some(section) = symbol.section.filter(|_| is_fixed && !is_reserved(&symbol.name)) {
                    names.at.entry((section, symbol.address)).or_insert(index);
                }
            }
        }
        names
    }

    /// The indices of the symbols that source has.
    pub fn listed(&self) -> impl Iterator<Item = usize> {
        (0..self.repeats.len()).filter(|&index| self.repeats[index].is_some())
    }

    pub fn is_renamed(&self, symbol: usize) -> bool {
        self.repeats[symbol] > Some(0)
    }

    /// A symbol's name, made unique.
    pub fn spelling(&self, symbol: usize) -> Cow<'_, [u8]> {
        let name = &self.object.symbols()[symbol].name[..];
        match self.repeats[symbol] {
            Some(count @ 1..) => [format!("${count}.").as_bytes(), name].concat().into(),
            _ => name.into(),
        }
    }

    pub fn append_symbol(&self, symbol: usize, out: &mut Text) {
        match self.is_renamed(symbol) {
            true => wavelens_base::names::append_quoted(&self.spelling(symbol), out),
            false => append_symbol(&self.spelling(symbol), out),
        }
    }

    /// Appends the symbol or the label of a place, and says whether it is a label.
    pub fn append_place(&self, spot: Spot, out: &mut Text) -> bool {
        match self.at.get(&spot) {
            Some(&symbol) => self.append_symbol(symbol, out),
            None => {
                self.append_label(".L", spot, out);
                return true;
            }
        }
        false
    }

    /// The name of a place's symbol or label, without quotes.
    pub fn of_place(&self, spot: Spot) -> Vec<u8> {
        self.at.get(&spot).map_or_else(|| self.label(".L", spot), |&symbol| self.spelling(symbol).into_owned())
    }

    pub fn label(&self, prefix: &str, spot: Spot) -> Vec<u8> {
        let mut text = Text::new();
        self.append_label(prefix, spot, &mut text);
        text.as_bytes().to_vec()
    }

    /// Whether a name has the form of the labels that source is written with.
    pub fn is_label(name: &[u8]) -> bool {
        parse_label(name).is_some()
    }

    /// The place that such a label is named for.
    pub fn place_of(&self, label: &[u8]) -> Option<Spot> {
        let (section, address) = parse_label(label)?;
        let holds = |it: &Section| it.is_loaded() && is_spelled_out(it) && address.wrapping_sub(it.address) <= it.size;
        let section = section.or_else(|| self.object.sections().iter().rposition(holds))?;
        self.object.sections().get(section).is_some_and(is_spelled_out).then_some((section, address))
    }

    /// Stored source of one kernel meets the rest of its object by these names, so they never change.
    pub fn append_label(&self, prefix: &str, (section, address): Spot, out: &mut Text) {
        out.push(prefix);
        if !self.object.is_linked() {
            out.decimal(section as i64);
            out.byte(b'_');
        }
        out.hex_digits::<false>(address, 1);
    }
}

/// The section, if the label has one, and the address.
fn parse_label(label: &[u8]) -> Option<(Option<usize>, u64)> {
    let rest = str::from_utf8(label).ok()?;
    let rest = [".Lpc", ".Lend", ".L"].into_iter().find_map(|prefix| rest.strip_prefix(prefix))?;
    let (section, address) = rest.split_once('_').map_or((None, rest), |(section, address)| (Some(section), address));
    Some((section.map(str::parse).transpose().ok()?, u64::from_str_radix(address, 16).ok()?))
}

/// Symbols of files, of sections and of the linker's own tables are left to the assembler and the linker.
pub fn is_listed(object: &CodeObject, symbol: &Symbol) -> bool {
    !symbol.name.is_empty()
        && symbol.kind != SymbolKind::Section
        && symbol.info & 0xf != elf::STT_FILE
        && symbol.section.is_none_or(|section| is_spelled_out(&object.sections()[section]))
}

fn is_reserved(name: &[u8]) -> bool {
    let starts = |word: &&str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
    let is_register = |file: &&str| starts(file) && name[file.len()..].first().is_none_or(u8::is_ascii_digit);
    RESERVED.iter().any(starts) || ["v", "s", "a", "acc", "ttmp"].iter().any(is_register)
}
