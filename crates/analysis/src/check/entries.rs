//! The places inside a function that other functions lead to, as hand-written code may.

use wavelens_object::{CodeObject, Function, Stream};

use crate::flow::Graph;
use crate::register_use::{Mention, Spot};

/// Each address that a function of a code object leads to outside itself, with where that function starts; sorted.
struct Crossings(Vec<(Spot, Spot)>);

impl Crossings {
    fn of(object: &CodeObject) -> Crossings {
        let mut all = Vec::new();
        for function in object.functions() {
            let (stream, section) = (Stream::of(function), function.section);
            let direct =
                stream.transfers.iter().filter(|it| it.is_direct()).filter_map(|it| Some((section, it.target?)));
            let made = Mention::all_of(object, &stream).into_iter().filter_map(|mention| mention.destination());
            let is_outside = |spot: &Spot| spot.0 != section || !(function.address..function.end()).contains(&spot.1);
            all.extend(direct.chain(made).filter(is_outside).map(|spot| (spot, (section, function.address))));
        }
        all.sort_unstable();
        Crossings(all)
    }
}

/// The instructions of a function's graph, but for the first, that code outside the graph branches, jumps or calls to.
///
/// The first call reads every function of the code object, so ask only where the answer matters.
pub(super) fn side_entries(object: &CodeObject, function: &Function, graph: &Graph) -> Vec<usize> {
    if object.functions().len() < 2 {
        return Vec::new();
    }
    let own = (function.section, function.address)..(function.section, graph.address(graph.instructions().len()));
    let Crossings(all) = &*object.remembered(Crossings::of);
    let inside = all[all.partition_point(|&(to, _)| to <= own.start)..].iter().take_while(|&&(to, _)| to < own.end);
    inside.filter(|(_, from)| !own.contains(from)).filter_map(|&((_, address), _)| graph.index_at(address)).collect()
}
