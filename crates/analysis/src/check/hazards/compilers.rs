//! Where another compiler follows a narrower rule than LLVM. In that compiler's own code, a pair that only LLVM would
//! separate is less severe: the two sources differ, and the driver runs such code every day.

use wavelens_isa::{Role, Severity};

use super::row::{Need, Pattern, Row};
use crate::check::class::*;
use crate::check::rules::*;
use crate::check::subject::Compiler;

/// ACO takes a SALU write to be done after this many scalar instructions.
const SALU_WRITE_LASTS: u32 = 10;

/// The rows for a compiler's code that stand for one of LLVM's.
pub(super) fn rows(compiler: Compiler, llvm: Row) -> Vec<Row> {
    match compiler {
        Compiler::Clang if *llvm.rule == VMEM_SGPR_OVERWRITE => vec![Row { disputed: Severity::Note, ..llvm }],
        Compiler::Any | Compiler::Clang => vec![llvm],
        Compiler::Aco => match narrowed(llvm.clone()) {
            Some(agreed) => vec![agreed, llvm.warning()],
            None => vec![llvm],
        },
        Compiler::Pal => vec![for_pal(llvm)],
    }
}

/// AMD has not published the rules of its closed compiler. These are the ones that the shaders within PAL break.
fn for_pal(mut row: Row) -> Row {
    match &mut row.then {
        Some((_, last)) if *row.rule == MASK_SGPR_WRITE && last.severity == Severity::Warning => {
            last.severity = Severity::Note
        }
        _ if *row.rule == SGPR_WAIT_ALU => row.severity = Severity::Warning,
        _ => {}
    }
    row
}

/// The part of a row that ACO obeys too, if that is not all of it.
fn narrowed(row: Row) -> Option<Row> {
    let cleared = row.cleared_by.any_of;
    if *row.rule == SALU_SGPR_SMEM {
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
