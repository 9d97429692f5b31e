//! The control flow of a function: its blocks and loops, and what each instruction reads and writes.
//!
//! Instructions and blocks go by their index, in the order of their addresses.
//!
//! ```
//! use wavelens::flow::Graph;
//! use wavelens::isa::Target;
//!
//! let target: Target = "gfx90a".parse()?;
//! let lines = ["s_mov_b32 s0, 4", "s_sub_u32 s0, s0, 1", "s_cbranch_scc0 -2", "s_endpgm"];
//! let graph = Graph::of_instructions(target, lines.map(|line| target.assemble(line).unwrap()));
//! assert_eq!(graph.blocks().len(), 3);
//! assert_eq!(graph.loops().depth(graph.block_of(1)), 1);
//! let written = graph.operands(0).iter().find(|operand| operand.writes()).unwrap();
//! assert_eq!(written.registers().name(target), "s0");
//! # Ok::<(), wavelens::isa::TargetError>(())
//! ```

pub use wavelens_analysis::flow::{Block, Destination as JumpTarget, Graph, Loop, Loops, Operand, Reach};
