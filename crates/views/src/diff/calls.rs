//! Which registers a call takes values from, and which it leaves with others.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use wavelens_analysis::flow::{Block, Destination, Graph};
use wavelens_isa::File;
use wavelens_object::{CodeObject, Function};

use super::values::{PASSED, Register, Values, is_among, numbered};

/// How deep calls within calls are looked into.
pub(super) const NESTING: u8 = 4;

#[derive(Clone, Default)]
pub(super) struct Effects {
    pub reads: BTreeSet<Register>,
    pub changes: BTreeSet<Register>,
}

/// By the index of the call.
pub(super) type Calls = FxHashMap<usize, Arc<Effects>>;

/// Those of the functions of one code object, by section, address and depth.
#[derive(Default)]
struct Known(Mutex<FxHashMap<(usize, u64, u8), Arc<Effects>>>);

/// Whether the calling convention lets a function overwrite a register: from v32 on, every other block of eight.
fn is_scratch((file, number): Register) -> bool {
    match file {
        File::Scalar => number < 30,
        File::Vector => number < 32 || number % 16 < 8,
        File::Accumulator => number < 32,
    }
}

impl Effects {
    /// Notes that a function reads what it was entered with. Other registers than those of arguments are only saved.
    pub fn read(&mut self, register: Register) {
        self.reads.extend(is_among(PASSED, register).then_some(register));
    }

    /// Notes a write. A function restores the registers that it may not overwrite.
    pub fn change(&mut self, register: Register) {
        self.changes.extend(is_scratch(register).then_some(register));
    }

    pub fn of_calls(object: &CodeObject, function: &Function, graph: &Graph, depth: u8) -> Calls {
        let known = object.remembered(|_| Known::default());
        let all = || known.0.lock().unwrap_or_else(PoisonError::into_inner);
        let of_callee = |block: &Block| {
            let Some(Destination::Outside(address)) = block.destination else { return None };
            let callee = object.function_at(object.section_at(address).unwrap_or(function.section), address)?;
            let key = (callee.section, address, depth.checked_sub(1)?);
            (callee.address == address && callee.check_size("compared").is_ok()).then_some(())?;
            let earlier = all().get(&key).cloned();
            let effects = earlier.unwrap_or_else(|| Arc::new(Values::nested(object, callee, key.2).effects));
            all().insert(key, effects.clone());
            Some(effects)
        };
        let [unknown, subroutine] =
            [false, true].map(|is_own| std::cell::LazyCell::new(move || Effects::of_any(graph, is_own)));
        let effects = |block: &Block| match block.called() {
            Some(_) => Arc::clone(&subroutine),
            None => of_callee(block).unwrap_or_else(|| Arc::clone(&unknown)),
        };
        graph.blocks().iter().filter(|block| block.calls()).map(|block| (block.last(), effects(block))).collect()
    }

    /// Code that is not known may read or keep whatever it may overwrite. A subroutine of the function's own follows no
    /// convention.
    fn of_any(graph: &Graph, is_own: bool) -> Arc<Effects> {
        let named = (0..graph.instructions().len()).flat_map(|index| numbered(graph, index, |_| true));
        let passed = PASSED.into_iter().flat_map(|(file, end)| (0..end).map(move |number| (file, number)));
        let reads = BTreeSet::from_iter(named.filter(|&register| is_own || is_scratch(register)).chain(passed));
        let changes = reads.iter().copied().filter(|&register| is_own || is_scratch(register)).collect();
        Arc::new(Effects { reads, changes })
    }
}
