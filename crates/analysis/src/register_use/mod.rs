//! The highest registers that a kernel uses, with all that it may call.
//!
//! A call through a register may lead to any function whose address is taken. But compilers also keep the address of an
//! ordinary callee in a register, and then count only that callee. So what such a call reaches depends on the code:
//!
//! - It reaches the functions whose addresses the kernel and its callees take, or find in the tables that they use.
//! - If the caller takes no address itself, it got one from elsewhere, and reaches every function whose address is taken.
//! - Any other caller may have got one from elsewhere too. Those functions are only [possible](RegisterUse::possible).

mod calls;
mod highest;
mod links;
mod program;

use wavelens_object::{CodeObject, Function};

pub use self::calls::{Call, Callee};
pub(crate) use self::highest::uses_vcc;
pub use self::highest::{Highest, RegisterMention, RegisterUse};
pub(crate) use self::links::{Mention, Spot, leaves};
use self::program::Program;
use crate::flow::Graph;

impl RegisterUse {
    /// Of a function, whose code is in `graph`, and of all that it may call. The other functions of a code object are
    /// looked at once, however many kernels are asked about.
    pub fn of(object: &CodeObject, function: &Function, graph: &Graph) -> RegisterUse {
        let mut all = RegisterUse::own(function.section, graph);
        all.raise(&RegisterUse::of_callees(object, function, graph));
        all
    }

    /// The same without the function's own code.
    pub fn of_callees(object: &CodeObject, function: &Function, graph: &Graph) -> RegisterUse {
        if !graph.blocks().iter().any(|block| leaves(graph, block)) {
            return RegisterUse::default();
        }
        object.remembered(Program::of).callees_of(object, function, graph)
    }
}
