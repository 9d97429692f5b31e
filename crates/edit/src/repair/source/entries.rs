//! Finds the functions of source that gives no symbol a type, as a pasted listing does not.

use wavelens_analysis::flow::{Graph, Reach};
use wavelens_isa::Flow;
use wavelens_object::code_object::{FunctionKind, SymbolKind};
use wavelens_object::{CodeObject, Function};

use super::Statement;

/// The labels at which functions start: the first, unless it only starts a loop, and those that no earlier code leads to, with instructions
/// after them that end or return. Otherwise only the first function would be checked, and the rest taken as dead.
pub(super) fn labels<'a>(object: &'a CodeObject, statements: &[Statement]) -> Vec<&'a [u8]> {
    let is_untyped = object.functions().iter().all(|function| function.kind == FunctionKind::Unnamed);
    let all = object.functions().iter().filter(|function| is_untyped && function.check_size("checked").is_ok());
    all.flat_map(|function| labels_in(object, function, statements)).collect()
}

fn labels_in<'a>(object: &'a CodeObject, function: &Function, statements: &[Statement]) -> Vec<&'a [u8]> {
    let is_instruction = |address: u64| {
        let found = statements.binary_search_by_key(&(function.section, address), |it| (it.section, it.place.offset));
        found.is_ok_and(|index| statements[index].is_instruction)
    };
    let symbols = object.symbols_in(function.section, function.address..=function.end());
    let (first, later): (Vec<_>, Vec<_>) = symbols
        .filter(|symbol| symbol.kind == SymbolKind::Label && is_instruction(symbol.address))
        .partition(|symbol| symbol.address == function.address);
    if later.is_empty() && first.is_empty() {
        return Vec::new();
    }
    let graph = Graph::of(function);
    let mut seen: Vec<_> = graph.blocks().iter().map(|block| block.reach != Reach::Never).collect();
    let mut explore = |start: usize| {
        let (mut waiting, mut ends) = (vec![start], false);
        while let Some(number) = waiting.pop() {
            if !std::mem::replace(&mut seen[number], true) {
                let block = &graph.blocks()[number];
                ends |= matches!(block.flow, Flow::End | Flow::IndirectJump);
                waiting.extend(block.successors().chain(block.called()));
            }
        }
        ends
    };
    let mut starts = |address| graph.index_at(address).is_some_and(|index| explore(graph.block_of(index)));
    let found: Vec<_> = later.into_iter().filter(|symbol| starts(symbol.address)).collect();
    let first = first.first().filter(|_| !found.is_empty() || graph.predecessors(0).len() == 0);
    first.into_iter().chain(&found).map(|symbol| &symbol.name[..]).collect()
}
