//! A function's flow graph in Graphviz's language: a node for each block, and a cluster for each loop.

use std::fmt::Write;

use wavelens_analysis::check::Routine;
use wavelens_analysis::flow::Reach;
use wavelens_analysis::{Costs, Origins};
use wavelens_base::names::Demangler;
use wavelens_isa::Text;
use wavelens_object::{CodeObject, Function};

use crate::spelling::Spelling;

/// Of a longer block, only the start and the end are shown, since Graphviz cannot lay out a huge node.
const MOST_LINES: usize = 60;

/// Graphviz refuses a string of 16,384 bytes.
const MOST_CHARACTERS: usize = 200;

pub(super) fn write(object: &CodeObject, function: &Function, demangler: &mut Demangler, out: &mut Text) {
    let function = function.trimmed();
    let routine = Routine::new(object, &function, None);
    let (graph, spelling) = (&routine.graph, Spelling::of(&routine));
    let title = escaped(&format!("{}: {}", object.target(), demangler.show(&function.name)));
    _ = writeln!(out, "digraph {{\n  graph [label=\"{title}\", labelloc=t, fontname=\"sans-serif\"];");
    out.push("  node [shape=box, fontname=\"monospace\", fontsize=10];\n");

    for (number, block) in graph.blocks().iter().enumerate() {
        let all = block.instructions();
        let hidden = if all.len() > MOST_LINES {
            all.start + MOST_LINES / 2..all.end - MOST_LINES / 2
        } else {
            all.end..all.end
        };
        _ = write!(out, "  b{number} [label=\"{}:\\l", escaped(&spelling.label(all.start)));
        for index in (all.start..hidden.start).chain(hidden.end..all.end) {
            if index == hidden.end {
                _ = write!(out, "  … {} more\\l", hidden.len());
            }
            _ = write!(out, "  {}\\l", escaped(&spelling.text(index)));
        }
        out.push(if block.reach == Reach::Never { "\", style=dashed];\n" } else { "\"];\n" });
    }

    // Each loop comes before those inside it, but not always just before.
    let (loops, costs) = (graph.loops().all(), Costs::of(graph, &Origins::of(object, &function, graph)));
    let mut inner = vec![Vec::new(); loops.len() + 1];
    for (number, each) in loops.iter().enumerate().rev() {
        inner[each.parent.unwrap_or(loops.len())].push(number);
    }
    let mut open = vec![loops.len()];
    while let Some(&outer) = open.last() {
        let Some(number) = inner[outer].pop() else {
            open.pop();
            out.push(if open.is_empty() { "" } else { "  }\n" });
            continue;
        };
        let (depth, mix) = (loops[number].depth, costs.loops[number].cost.mix);
        _ = writeln!(
            out,
            "  subgraph cluster_{number} {{\n    label=\"loop, depth {depth}: {mix}\"; style=rounded; color=purple;"
        );
        loops[number].blocks.iter().for_each(|block| _ = writeln!(out, "    b{block};"));
        open.push(number);
    }

    for (number, block) in graph.blocks().iter().enumerate() {
        let edges = [(block.next(), ""), (block.taken(), " [color=blue]"), (block.called(), " [style=dotted]")];
        for (to, style) in edges {
            to.into_iter().for_each(|to| _ = writeln!(out, "  b{number} -> b{to}{style};"));
        }
    }
    out.push("}\n");
}

/// Graphviz reads escapes and HTML entities in a label.
fn escaped(text: &str) -> String {
    let (shown, rest) = text.split_at(text.floor_char_boundary(MOST_CHARACTERS));
    shown.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;") + if rest.is_empty() { "" } else { "…" }
}
