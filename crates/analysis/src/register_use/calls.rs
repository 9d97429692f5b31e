//! Who calls whom.

use bytes::Bytes;
use wavelens_object::{CodeObject, Function, Stream};

use super::links::{Links, Spot, Tables};
use crate::flow::Graph;

/// One function's use of another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    /// Its index in [`CodeObject::functions`].
    pub caller: usize,
    /// Where it leads.
    pub callee: Callee,
}

/// Where a [`Call`] leads. A number is an index into [`CodeObject::functions`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callee {
    /// To this function, by a call or a jump.
    Direct(usize),
    /// To the function of this name, which a linker has yet to supply.
    External(Bytes),
    /// To an address in a register.
    Unknown,
    /// The caller takes this function's address, or that of a table which holds it.
    Taken(usize),
}

impl Call {
    /// All those of a code object, by caller, each once.
    pub fn all_in(object: &CodeObject) -> Vec<Call> {
        let (tables, functions, mut calls) = (Tables::of(object), object.functions(), Vec::new());
        let index_of = |&(section, address): &Spot| {
            let index = functions.partition_point(|one| (one.section, one.address) < (section, address));
            functions.get(index).filter(|one| (one.section, one.address) == (section, address)).map(|_| index)
        };
        for (caller, function) in functions.iter().enumerate().filter(|(_, it)| it.check_size("analysed").is_ok()) {
            let links = Links::of(object, &tables, function, &Graph::of(function));
            let direct = links.calls.iter().filter_map(|(spot, _)| index_of(spot)).map(Callee::Direct);
            let in_tables = links.takes.iter().filter_map(|spot| tables.0.get(spot)).flatten();
            let taken = links.takes.iter().chain(in_tables).filter_map(index_of).map(Callee::Taken);
            let unknown = links.has_unknown_target.then_some(Callee::Unknown);
            let recursion = is_recursive(function).then_some(Callee::Direct(caller));
            let callees = direct.chain(taken).chain(unknown).chain(recursion).chain(external(object, function));
            calls.extend(callees.map(|callee| Call { caller, callee }));
        }
        calls.sort();
        calls.dedup();
        calls
    }
}

fn is_recursive(function: &Function) -> bool {
    Stream::of(function).transfers.iter().any(|it| it.is_call() && it.target == Some(function.address))
}

fn external(object: &CodeObject, function: &Function) -> impl Iterator<Item = Callee> {
    let called = Stream::of(function).references.into_iter().filter(|made| made.transfer.is_some());
    called.filter_map(|made| {
        let words = made.low.address..made.low.address.saturating_add(made.low.instruction.size() as u64);
        let symbol = object.relocations_in(function.section, words).first()?.symbol.as_ref()?;
        symbol.section.is_none().then(|| Callee::External(symbol.name.clone()))
    })
}
