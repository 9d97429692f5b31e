//! Where Mesa's ACO follows a narrower rule than LLVM. In ACO's own code, a pair that only LLVM would separate is a
//! warning: the two sources differ, and the driver runs such code every day.

use wavelens_isa::Role;

use super::row::{Need, Pair, Pattern, Row};
use crate::check::class::*;
use crate::check::rules::*;
use crate::flow::Operand;

/// ACO takes a SALU write to be done after this many scalar instructions.
const SALU_WRITE_LASTS: u32 = 10;

/// The rows for ACO's code that stand for one of LLVM's.
pub(super) fn rows(llvm: Row) -> Vec<Row> {
    match narrowed(llvm.clone()) {
        Some(agreed) => vec![agreed, llvm.warning()],
        None => vec![llvm],
    }
}

/// The part of a row that ACO obeys too, if that is not all of it.
fn narrowed(row: Row) -> Option<Row> {
    let cleared = row.cleared_by.any_of;
    if *row.rule == VALU_SGPR_VMEM {
        Some(row.until_rewritten().needs(names_the_register))
    } else if *row.rule == SALU_SGPR_SMEM {
        Some(row.needs(|pair| Need::when(pair.role() != Some(Role::Offset))))
    } else if *row.rule == EXEC_READ_CMPX {
        Some(Row { first: Pattern { any_of: SALU | SMEM, ..row.first }, ..row })
    } else if *row.rule == SGPR_WAIT_ALU && cleared & SA_SDST_0 != 0 {
        // ACO counts on these instructions to wait for earlier writes by themselves.
        Some(row.until(cleared | VALU_WRITES_SCALAR | BRANCH | VMEM).states(SALU_WRITE_LASTS))
    } else if *row.rule == SGPR_WAIT_ALU {
        Some(row.until(cleared | SALU | VCC_BRANCH | VMEM))
    } else {
        None
    }
}

fn names_the_register(pair: &Pair) -> Need {
    Need::when(!pair.operand.is_some_and(Operand::is_implicit))
}
