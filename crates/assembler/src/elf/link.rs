//! Links one object by itself: merges its sections, gives them addresses, and resolves its relocations.

use object::elf::{self, SHF_ALLOC, SHF_WRITE};
use rustc_hash::FxHashMap;
use wavelens_isa::Diagnostic;

use super::file::{self, Part, RELOCATION_SIZE, SymbolTable, add_relocation};
use super::layout::{RELRO_PADDING, Rank, lay_out};
use super::{Written, dynamic};
use crate::cursor::shown;
use crate::object::{Home, Relocation, RelocationKind, Section, Symbol};
use crate::{Explain, Object, Outcome, SUGGESTIONS, error};

/// Sections that take in those whose names go on after a dot.
const MERGED: [&str; 7] = [".text", ".rodata", ".data.rel.ro", ".data", ".bss", ".init_array", ".fini_array"];

/// Writes a code object that a runtime loads, laid out as `ld.lld -shared` does it.
pub fn loadable(object: &Object) -> Written {
    let mut linker = Linker::new(object, |section| (merged_name(section), section.address))?;
    let tables = linker.add_tables();
    let (order, segments) = lay_out(&mut linker.parts, &linker.pins);
    linker.check_fixed_sections();
    linker.relocate();
    if !linker.errors.is_empty() {
        return Err(linker.errors);
    }

    let mut numbers = vec![0; order.len()];
    (1..).zip(&order).for_each(|(number, &index)| numbers[index] = number);
    linker.fill_tables(&tables, &numbers);
    let mut symbols = SymbolTable::new();
    let listed = (0..object.symbols.len()).filter(|&index| !object.symbols[index].is_temporary);
    let (locals, globals): (Vec<_>, Vec<_>) =
        listed.map(|index| linker.symbol(index, &numbers)).partition(|symbol| symbol.binding == elf::STB_LOCAL);
    locals.iter().chain(&globals).for_each(|symbol| _ = symbols.add(symbol));

    let mut parts: Vec<Part> = order.iter().map(|&index| std::mem::take(&mut linker.parts[index])).collect();
    symbols.append_to(&mut parts);
    file::write(object, elf::ET_DYN, parts, &segments)
}

/// The code sections alone, one after another, with what they say of each other resolved.
pub fn raw(object: &Object) -> Written {
    let mut linker = Linker::new(object, |section| (if section.is_code() { b".text" } else { &section.name }, None))?;
    for (index, section) in object.sections.iter().enumerate().filter(|(_, section)| section.is_code()) {
        for relocation in &section.relocations {
            let home = relocation.symbol.map(|symbol| object.symbols[symbol].home);
            let stays_in_code = matches!(home, Some(Home::Section(index)) if object.sections[index].is_code());
            let applied = match stays_in_code && relocation.kind.is_relative() && !relocation.kind.uses_got() {
                true => linker.apply(index, relocation),
                false => Err(linker.refusal(relocation, "bare code cannot hold the address of")),
            };
            linker.errors.extend(applied.err().map(|error| *error));
        }
    }
    let code = linker.parts.into_iter().find(|part| *part.name == *b".text").unwrap_or_default();
    if linker.errors.is_empty() { Ok(code.data.into_owned()) } else { Err(linker.errors) }
}

fn merged_name(section: &Section) -> &[u8] {
    let takes_it = |start: &&str| matches!(section.name.strip_prefix(start.as_bytes()), Some([b'.', ..] | []));
    MERGED.into_iter().find(takes_it).filter(|_| section.address.is_none()).map_or(&section.name, str::as_bytes)
}

/// Where something is: the index of a part, and an offset in it.
type Spot = (usize, u64);

struct Linker<'a> {
    object: &'a Object,
    parts: Vec<Part<'a>>,
    pins: Vec<Option<u64>>,
    /// Where each section went, unless it was dropped.
    sections: Vec<Option<Spot>>,
    /// Where each common symbol went.
    commons: FxHashMap<usize, Spot>,
    /// The entry of each symbol in the global offset table.
    got: FxHashMap<usize, Spot>,
    /// What is left to the loader.
    dynamic: Vec<Dynamic>,
    /// The symbols of `.dynsym`, in order.
    exported: Vec<usize>,
    errors: Vec<Diagnostic>,
}

struct Dynamic {
    spot: Spot,
    kind: RelocationKind,
    symbol: Option<usize>,
    addend: i64,
}

/// The indices of the parts that the linker makes.
struct Tables {
    symbols: usize,
    hashes: [usize; 2],
    names: usize,
    relocations: Option<usize>,
    dynamic: usize,
}

impl<'a> Linker<'a> {
    /// `home_of` gives the name of a section's part, and its address if the section is to have a part of its own there.
    fn new(object: &'a Object, home_of: fn(&Section) -> (&[u8], Option<u64>)) -> Result<Linker<'a>, Vec<Diagnostic>> {
        let mut linker = Linker {
            object,
            parts: Vec::new(),
            pins: Vec::new(),
            sections: vec![None; object.sections.len()],
            commons: FxHashMap::default(),
            got: FxHashMap::default(),
            dynamic: Vec::new(),
            exported: Vec::new(),
            errors: Vec::new(),
        };
        let is_dropped =
            |section: &Section| section.flags & elf::SHF_EXCLUDE != 0 || *section.name == *b".note.GNU-stack";
        let mut kept: Vec<_> = object.sections.iter().enumerate().filter(|(_, section)| !is_dropped(section)).collect();
        kept.sort_by_key(|(_, section)| constructor_priority(section));
        let padded = kept.iter().map(|(_, section)| section.data.len() as u64 + section.alignment).sum();
        // A part that is merged or relocated is copied, and may double as it grows.
        file::has_room(padded, 2)?;

        let mut by_name = FxHashMap::<&[u8], usize>::default();
        for (index, symbol) in object.symbols.iter().enumerate().filter(|(_, symbol)| symbol.home == Home::Common) {
            let empty = Part::table(".bss", elf::SHT_NOBITS, SHF_ALLOC | SHF_WRITE, Vec::new());
            let part = *by_name.entry(b".bss").or_insert_with(|| linker.add(empty.clone(), None));
            let spot = linker.append(part, Part { alignment: symbol.value, unstored: symbol.size, ..empty });
            linker.commons.insert(index, spot);
        }
        for (index, section) in kept {
            let (name, address) = home_of(section);
            let new = Part { name: name.into(), flags: section.flags & !elf::SHF_GROUP, ..Part::of(section) };
            linker.sections[index] = Some(match by_name.get(name).filter(|_| address.is_none()) {
                Some(&part) => linker.append(part, new),
                None => (*by_name.entry(name).insert_entry(linker.add(new, address)).get(), 0),
            });
        }
        Ok(linker)
    }

    fn add(&mut self, part: Part<'a>, pin: Option<u64>) -> usize {
        self.parts.push(part);
        self.pins.push(pin);
        self.parts.len() - 1
    }

    fn append(&mut self, index: usize, more: Part) -> Spot {
        let part = &mut self.parts[index];
        let start = part.size().next_multiple_of(more.alignment);
        if more.kind == elf::SHT_NOBITS {
            part.unstored = start + more.unstored - part.data.len() as u64;
        } else {
            (part.kind, part.unstored) = (more.kind, 0);
            part.data.to_mut().resize(start as usize, 0);
            part.data.to_mut().extend_from_slice(&more.data);
        }
        part.alignment = part.alignment.max(more.alignment);
        part.flags |= more.flags & (SHF_ALLOC | SHF_WRITE | elf::SHF_EXECINSTR);
        if part.entry_size != more.entry_size {
            (part.entry_size, part.flags) = (0, part.flags & !(elf::SHF_MERGE | elf::SHF_STRINGS));
        }
        (index, start)
    }

    /// Each relocation of a section that is kept, with that section's index.
    fn relocations(&self) -> Vec<(usize, &'a Relocation)> {
        let kept = self.object.sections.iter().enumerate().filter(|(index, _)| self.sections[*index].is_some());
        kept.flat_map(|(index, section)| section.relocations.iter().map(move |relocation| (index, relocation)))
            .collect()
    }

    /// Whether the loader, not the linker, decides what a symbol stands for.
    fn is_replaceable(symbol: &Symbol) -> bool {
        symbol.binding != elf::STB_LOCAL && (symbol.visibility == elf::STV_DEFAULT || symbol.home == Home::Undefined)
    }

    fn is_exported(symbol: &Symbol) -> bool {
        symbol.binding != elf::STB_LOCAL && matches!(symbol.visibility, elf::STV_DEFAULT | elf::STV_PROTECTED)
    }

    /// Leaves the address of `symbol` at `spot` to the loader.
    fn leave_to_loader(&mut self, spot: Spot, symbol: Option<usize>, addend: i64) {
        let by_name = symbol.is_some_and(|symbol| Self::is_replaceable(&self.object.symbols[symbol]));
        let kind = if by_name { RelocationKind::Abs64 } else { RelocationKind::Relative64 };
        self.dynamic.push(Dynamic { spot, kind, symbol, addend });
    }

    fn is_dynamic(&self, section: usize, relocation: &Relocation) -> bool {
        self.object.sections[section].is_loaded()
            && match relocation.kind {
                RelocationKind::Abs64 => relocation.symbol.is_some(),
                kind => kind == RelocationKind::Relative64,
            }
    }

    /// Adds the loader's tables at their final sizes.
    fn add_tables(&mut self) -> Tables {
        let mut got = Vec::new();
        for (section, relocation) in self.relocations() {
            let Relocation { kind, symbol, addend, .. } = *relocation;
            if self.is_dynamic(section, relocation) {
                let (part, start) = self.sections[section].unwrap_or_default();
                self.leave_to_loader((part, start + relocation.offset), symbol, addend);
                self.dynamic
                    .last_mut()
                    .filter(|_| kind == RelocationKind::Relative64)
                    .into_iter()
                    .for_each(|last| last.kind = kind);
            }
            got.extend(symbol.filter(|_| kind.uses_got()));
        }
        got.sort_by_key(|&symbol| (self.object.symbols[symbol].binding == elf::STB_LOCAL, symbol));
        got.dedup();

        let symbols = &self.object.symbols;
        let is_listed =
            |symbol: &Symbol| !symbol.is_temporary && (Self::is_exported(symbol) || symbol.home == Home::Undefined);
        let listed = (0..symbols.len()).filter(|&index| is_listed(&symbols[index]));
        let (undefined, mut defined): (Vec<_>, Vec<_>) =
            listed.partition(|&index| symbols[index].home == Home::Undefined);
        let count = defined.len();
        defined.sort_by_cached_key(|&index| dynamic::gnu_bucket(&symbols[index].name, count));
        self.exported = [&undefined[..], &defined].concat();
        let names: Vec<&[u8]> = self.exported.iter().map(|&index| &*symbols[index].name).collect();
        let table = self.dynamic_symbols(&vec![0; self.parts.len()]);

        let relocations = vec![0; (self.dynamic.len() + got.len()) * RELOCATION_SIZE as usize];
        let mut add = |name: &str, kind, flags, data| self.add(Part::table(name, kind, SHF_ALLOC | flags, data), None);
        let tables = Tables {
            symbols: add(".dynsym", elf::SHT_DYNSYM, 0, table.records),
            hashes: [
                add(
                    ".gnu.hash",
                    elf::SHT_GNU_HASH,
                    0,
                    dynamic::gnu_hash(&names[undefined.len()..], undefined.len() + 1),
                ),
                add(".hash", elf::SHT_HASH, 0, dynamic::hash(&names)),
            ],
            names: add(".dynstr", elf::SHT_STRTAB, 0, table.names.0),
            relocations: (!relocations.is_empty()).then(|| add(".rela.dyn", elf::SHT_RELA, 0, relocations)),
            dynamic: add(".dynamic", elf::SHT_DYNAMIC, SHF_WRITE, Vec::new()),
        };
        let got_part = (!got.is_empty()).then(|| add(".got", elf::SHT_PROGBITS, SHF_WRITE, vec![0; 8 * got.len()]));
        add(RELRO_PADDING, elf::SHT_NOBITS, SHF_WRITE, Vec::new());
        for (symbol, offset) in got.into_iter().zip((0..).step_by(8)) {
            let spot = (got_part.unwrap_or_default(), offset);
            self.got.insert(symbol, spot);
            self.leave_to_loader(spot, Some(symbol), 0);
        }
        self.parts[tables.dynamic].data = self.dynamic_table().into();
        tables
    }

    fn dynamic_symbols(&self, numbers: &[usize]) -> SymbolTable {
        let mut table = SymbolTable::new();
        self.exported.iter().for_each(|&index| _ = table.add(&self.symbol(index, numbers)));
        table
    }

    fn dynamic_table(&self) -> Vec<u8> {
        let relative = self.dynamic.iter().filter(|row| row.kind == RelocationKind::Relative64).count();
        dynamic::table(
            &self.parts,
            relative,
            self.dynamic.iter().any(|row| Rank::of(&self.parts[row.spot.0]) < Rank::Relro),
        )
    }

    /// Fills in the loader's tables, now that each part has its address and its number in the file.
    fn fill_tables(&mut self, tables: &Tables, numbers: &[usize]) {
        self.parts[tables.symbols].data = self.dynamic_symbols(numbers).records.into();
        self.parts[tables.symbols].info = 1;
        self.parts[tables.dynamic].data = self.dynamic_table().into();
        if let Some(part) = tables.relocations {
            let index_of: FxHashMap<usize, u32> = self.exported.iter().copied().zip(1..).collect();
            let mut rows: Vec<_> = (self.dynamic.iter())
                .map(|row| {
                    match row
                        .symbol
                        .and_then(|symbol| index_of.get(&symbol))
                        .filter(|_| row.kind == RelocationKind::Abs64)
                    {
                        Some(&symbol) => (symbol, self.address(row.spot), row.kind, row.addend),
                        None => (
                            0,
                            self.address(row.spot),
                            row.kind,
                            row.addend.wrapping_add_unsigned(self.value(row.symbol)),
                        ),
                    }
                })
                .collect();
            rows.sort_by_key(|&(symbol, place, ..)| (symbol, place));
            let table = self.parts[part].data.to_mut();
            table.clear();
            rows.into_iter()
                .for_each(|(symbol, place, kind, addend)| add_relocation(table, place, kind, symbol, addend));
        }
        for part in tables.hashes.into_iter().chain(tables.relocations) {
            self.parts[part].link = numbers[tables.symbols] as u32;
        }
        for part in [tables.symbols, tables.dynamic] {
            self.parts[part].link = numbers[tables.names] as u32;
        }
    }

    fn spot(&self, index: usize) -> Option<Spot> {
        match &self.object.symbols[index] {
            Symbol { home: Home::Section(section), value, .. } => {
                self.sections[*section].map(|(part, start)| (part, start.wrapping_add(*value)))
            }
            _ => self.commons.get(&index).copied(),
        }
    }

    fn address(&self, (part, offset): Spot) -> u64 {
        self.parts[part].address.wrapping_add(offset)
    }

    fn value(&self, symbol: Option<usize>) -> u64 {
        symbol.map_or(0, |index| self.spot(index).map_or(self.object.symbols[index].value, |spot| self.address(spot)))
    }

    /// A symbol as the linked file lists it.
    fn symbol(&self, index: usize, numbers: &[usize]) -> Symbol {
        let symbol = &self.object.symbols[index];
        let home = match (self.spot(index), symbol.home) {
            (Some((part, _)), _) => Home::Section(numbers[part]),
            (None, Home::Section(_)) => Home::Absolute,
            (None, home) => home,
        };
        let binding =
            if Self::is_exported(symbol) || home == Home::Undefined { symbol.binding } else { elf::STB_LOCAL };
        Symbol { home, binding, value: self.value(Some(index)), ..symbol.clone() }
    }

    fn check_fixed_sections(&mut self) {
        for (section, spot) in self.object.sections.iter().zip(&self.sections).filter(|(section, _)| section.is_fixed) {
            if let Some((wanted, spot)) = section.address.zip(*spot).filter(|&(wanted, at)| wanted != self.address(at))
            {
                let (name, address) = (shown(&section.name), self.address(spot));
                let message =
                    format!("`{name}` must stay at {wanted:#x}, but what lies before it pushes it to {address:#x}");
                let help = "code may reach its data by an address that lies outside it; `patch` makes room without moving data";
                self.errors.push(Diagnostic::error("fixed-data", message).with_help(help));
            }
        }
    }

    fn relocate(&mut self) {
        for (section, relocation) in self.relocations() {
            if !self.is_dynamic(section, relocation)
                && let Err(error) = self.apply(section, relocation)
            {
                self.errors.push(*error);
            }
        }
    }

    fn apply(&mut self, section: usize, relocation: &Relocation) -> Outcome {
        let Relocation { offset, kind, symbol, addend, ref span } = *relocation;
        let (part, start) = self.sections[section].unwrap_or_default();
        let is_placed = symbol.is_some_and(|symbol| self.spot(symbol).is_some());
        let target = match symbol.and_then(|symbol| self.got.get(&symbol)).filter(|_| kind.uses_got()) {
            Some(&entry) => self.address(entry),
            None if (is_placed && kind.is_relative()) || kind == RelocationKind::None => self.value(symbol),
            None if !self.object.sections[section].is_loaded() || (symbol.is_none() && !kind.is_relative()) => {
                self.value(symbol)
            }
            None => return Err(self.refusal(relocation, "only a linker or a driver can fill in the address of")),
        };
        let from = if kind.is_relative() { self.address((part, start + offset)) } else { 0 };
        let field = kind
            .field(addend.wrapping_add_unsigned(target.wrapping_sub(from)))
            .map_err(|fault| error("branch-range", span, fault))?;
        self.parts[part].store(start + offset, kind, field);
        Ok(())
    }

    fn refusal(&self, relocation: &Relocation, cause: &str) -> Box<Diagnostic> {
        let symbols = &self.object.symbols;
        let (symbol, span) = (relocation.symbol.map(|symbol| &symbols[symbol]), &relocation.span);
        match symbol {
            Some(Symbol { name, home: Home::Undefined, .. })
                if let [file @ (b'v' | b's' | b'a'), number @ ..] = &name[..]
                    && !number.is_empty()
                    && number.iter().all(u8::is_ascii_digit) =>
            {
                let (file, number) = (char::from(*file), shown(number));
                error(
                    "undefined-symbol",
                    span,
                    format!("`{}` is taken for a symbol, which is not defined", shown(name)),
                )
                .help(format!(
                    "a symbol can only hold a register's number: as in `acc = {number}`, used as `{file}[acc]`"
                ))
            }
            Some(Symbol { name, home: Home::Undefined, .. }) => {
                let defined = symbols
                    .iter()
                    .take_while(|_| self.errors.len() < SUGGESTIONS)
                    .filter(|symbol| symbol.home != Home::Undefined);
                error("undefined-symbol", span, format!("`{}` is not defined", shown(name)))
                    .help("`--format object` leaves it to a linker")
                    .suggest(name, defined.filter_map(|symbol| str::from_utf8(&symbol.name).ok()))
            }
            _ => error(
                "relocation",
                span,
                format!("{cause} `{}`", symbol.map_or("this".into(), |symbol| shown(&symbol.name))),
            )
            .help("reach data with `s_getpc_b64` and `@rel32@lo` in a code object, or write `--format object`"),
        }
    }
}

/// The number after `.init_array.` or `.fini_array.`: those with one come first, in order.
fn constructor_priority(section: &Section) -> u32 {
    let is_array = matches!(section.kind, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY);
    let digits = section.name.rsplit(|&byte| byte == b'.').next().filter(|_| is_array);
    digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()).unwrap_or(u32::MAX)
}
