//! The native part of the Python package `wavelens`. Plain records and exceptions are defined in Python, beside it.

mod answers;
mod arguments;
mod assemble;
mod check;
mod code;
mod diff;
mod failure;
mod function;
mod instruction;
mod long_text;
mod metadata;
mod records;
mod run;
mod sequence;

#[pyo3::pymodule]
mod _wavelens {
    #[pymodule_export]
    use crate::{
        answers::explain,
        assemble::{assemble, patch},
        check::{check, fix, save_baseline},
        code::{Code, CodeObject, File, open},
        diff::{Change, Diff, diff},
        function::Function,
        instruction::Instruction,
        run::run,
        sequence::{Instructions, disassemble},
    };

    #[pymodule_init]
    fn start(_module: &pyo3::Bound<pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        wavelens::Input::copy_files();
        Ok(())
    }

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
