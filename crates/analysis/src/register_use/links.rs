//! What a function calls, and whose addresses it takes.

use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_isa::Flow;
use wavelens_object::code_object::{Relocation, RelocationKind, SymbolKind};
use wavelens_object::{CodeObject, Function, Stream};

use crate::flow::{Block, Destination, Graph, Reach};

/// A section's index and an address. A function or a table goes by that of its start.
pub(crate) type Spot = (usize, u64);

/// Whether a block that can run may go on in another function.
pub(crate) fn leaves(graph: &Graph, block: &Block) -> bool {
    let is_away = matches!(block.destination, Some(Destination::Outside(_) | Destination::Unknown));
    block.reach != Reach::Never && (is_away || runs_on(graph, block))
}

/// Whether it runs past the function's end, as where a label among a kernel's code has the type of a function.
fn runs_on(graph: &Graph, block: &Block) -> bool {
    block.reach == Reach::Reached && block.falls_through() && block.next().is_none() && !graph.may_not_come_back(block)
}

#[derive(Default)]
pub(super) struct Links {
    /// The functions that it calls or jumps to, and whether it enters them at their start.
    pub calls: Vec<(Spot, bool)>,
    /// The functions and tables whose addresses it takes for any other purpose.
    pub takes: Vec<Spot>,
    /// Whether it jumps or calls to an address that is known only at run time.
    pub has_unknown_target: bool,
    /// Whether it calls such an address, and takes none itself.
    pub calls_foreign_address: bool,
}

/// The data that holds addresses, and the functions and tables that those lead to.
pub(super) struct Tables(pub FxHashMap<Spot, Vec<Spot>>);

impl Tables {
    pub fn of(object: &CodeObject) -> Tables {
        let mut pointers = Vec::new();
        for (index, section) in object.sections().iter().enumerate() {
            // Unwinders and the global offset table have addresses that the program does not take.
            let is_bookkeeping = section.name.starts_with(b".eh_frame") || section.name.starts_with(b".got");
            if section.is_loaded() && !section.is_code() && !is_bookkeeping {
                let loaded = object.relocations_in(0, section.address..section.address.saturating_add(section.size));
                for relocation in loaded.iter().cloned().chain(object.relocations(index)) {
                    let table = table_at(object, (index, relocation.address));
                    pointers.extend(target_of(object, &relocation).map(|target| (table, target)));
                }
            }
        }
        let mut tables = Tables(pointers.iter().map(|&(table, _)| (table, Vec::new())).collect());
        for (table, target) in pointers {
            let found = tables.function_or_table_at(object, target);
            tables.0.entry(table).or_default().extend(found);
        }
        tables
    }

    /// An address inside a function takes none: it is a label there, or an index with a bias.
    fn function_or_table_at(&self, object: &CodeObject, spot: Spot) -> Option<Spot> {
        match object.function_at(spot.0, spot.1) {
            Some(function) => (function.address == spot.1 && !function.is_entry()).then_some(spot),
            None => Some(table_at(object, spot)).filter(|table| self.0.contains_key(table)),
        }
    }
}

/// Those of some functions that a word of linked data is the distance to, as in a relative vtable. A distance counts from
/// its word, from its table, or from the first entry of a vtable.
pub(super) fn at_a_distance(object: &CodeObject, functions: &FxHashSet<Spot>) -> Vec<Spot> {
    let by_address: FxHashMap<_, _> = functions.iter().map(|&spot| (spot.1, spot)).collect();
    let is_searched = object.is_linked() && !functions.is_empty();
    let mut found = Vec::new();
    for table in object.symbols().iter().filter(|symbol| is_searched && symbol.kind == SymbolKind::Object) {
        let Some(section) = table.section.filter(|_| !table.name.ends_with(b".kd")) else { continue };
        let bytes = object.sections()[section].data_at(table.address, table.size);
        for (offset, word) in (0..).step_by(4).zip(bytes.as_chunks().0) {
            let end = table.address.wrapping_add_signed(i32::from_le_bytes(*word).into());
            found.extend([0, 8, offset].iter().filter_map(|base| by_address.get(&end.wrapping_add(*base))));
        }
    }
    found
}

/// The start of the symbol that holds an address, or else of the gap between symbols.
fn table_at(object: &CodeObject, (section, address): Spot) -> Spot {
    match object.symbols_in(section, 0..=address).next_back() {
        Some(symbol) if symbol.size == 0 || address - symbol.address < symbol.size => (section, symbol.address),
        Some(symbol) => (section, symbol.address + symbol.size),
        None => (section, 0),
    }
}

/// Where a relocation points; `None` if that is in another file.
fn target_of(object: &CodeObject, relocation: &Relocation) -> Option<Spot> {
    use RelocationKind::*;
    let addend = relocation.addend.unwrap_or(0);
    let Some(symbol) = &relocation.symbol else { return Some((object.section_at(addend as u64)?, addend as u64)) };
    // After `s_getpc_b64`, the addend also makes up for the distance from there to the literal.
    let offset = match relocation.known_kind()? {
        Rel32Hi | GotPcRel32Hi => return Option::None,
        Rel32Lo if symbol.kind == SymbolKind::Section => addend.wrapping_sub(4),
        Rel32Lo | GotPcRel32Lo | GotPcRel => 0,
        _ => addend,
    };
    Some((symbol.section?, symbol.address.wrapping_add_signed(offset)))
}

/// An address outside a function that its code makes.
pub(crate) struct Mention {
    target: Option<Spot>,
    /// The jump or call that goes straight there.
    transfer: Option<u64>,
}

impl Mention {
    /// Those that are made from the program counter, or left to a linker.
    pub fn all_in(object: &CodeObject, function: &Function) -> Vec<Mention> {
        Mention::all_of(object, &Stream::of(function))
    }

    /// The same from the function's stream.
    pub fn all_of(object: &CodeObject, stream: &Stream) -> Vec<Mention> {
        let function = stream.function();
        let relocations = |start: u64, end: u64| object.relocations_in(function.section, start..end).iter();
        let (mut mentions, mut followed) = (Vec::new(), FxHashSet::default());
        for reference in &stream.references {
            let low = reference.low.address;
            let pending = relocations(low, low.saturating_add(reference.low.instruction.size() as u64)).next();
            followed.extend(pending.map(|relocation| relocation.address));
            let target = pending.map_or_else(|| linked(object, function, reference.target), |it| target_of(object, it));
            mentions.push(Mention { target, transfer: reference.transfer });
        }
        for relocation in relocations(function.address, function.end()).filter(|it| !followed.contains(&it.address)) {
            let transfer = (relocation.known_kind() == Some(RelocationKind::Rel16)).then_some(relocation.address);
            mentions.push(Mention { target: target_of(object, relocation), transfer });
        }
        mentions
    }

    /// Where it leads, if it goes there at once.
    pub fn destination(&self) -> Option<Spot> {
        self.transfer.and(self.target)
    }

    /// The function or table whose address it takes without going there at once.
    pub(super) fn taken(&self, object: &CodeObject, tables: &Tables) -> Option<Spot> {
        tables.function_or_table_at(object, self.target.filter(|_| self.transfer.is_none())?)
    }
}

/// An address with its section. A slot of the global offset table stands for what the loader puts there.
fn linked(object: &CodeObject, function: &Function, address: u64) -> Option<Spot> {
    let section = object.section_at(address).unwrap_or(function.section);
    if !object.sections()[section].name.starts_with(b".got") {
        return Some((section, address));
    }
    target_of(object, object.relocations_in(0, address..address.saturating_add(1)).first()?)
}

impl Links {
    pub fn of(object: &CodeObject, tables: &Tables, function: &Function, graph: &Graph) -> Links {
        let mentions = Mention::all_in(object, function);
        let known: FxHashMap<_, _> = mentions.iter().filter_map(|it| Some((it.transfer?, it.target))).collect();
        let takes = mentions.iter().filter_map(|mention| mention.taken(object, tables)).collect();
        let mut links = Links { takes, ..Links::default() };
        let own = function.address..graph.address(graph.instructions().len());
        for block in graph.blocks().iter().filter(|block| block.reach != Reach::Never) {
            let target = match (known.get(&graph.address(block.last())), block.destination) {
                (Some(&target), _) => target,
                (None, Some(Destination::Outside(address))) => linked(object, function, address),
                (None, Some(Destination::Unknown)) => {
                    links.has_unknown_target = true;
                    links.calls_foreign_address |= block.flow == Flow::IndirectCall && links.takes.is_empty();
                    None
                }
                _ => None,
            };
            let outside = target.filter(|(section, address)| *section != function.section || !own.contains(address));
            links.calls.extend(outside.and_then(|(section, address)| {
                let callee = object.function_at(section, address)?;
                Some(((section, callee.address), callee.address == address && block.reach == Reach::Reached))
            }));
            if runs_on(graph, block) && own.end == function.end() {
                links.calls.push(((function.section, own.end.saturating_add(function.padding as u64)), true));
            }
        }
        links
    }
}
