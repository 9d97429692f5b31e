//! Assembles source in LLVM's syntax to a code object, an object for a linker, or bare code.
//!
//! ```
//! use wavelens::Input;
//! use wavelens::assembler::{Format, Options, assemble};
//!
//! let source = Input::from_bytes("table.s", "start: .long 7\n.long . - start\n");
//! let options = Options { target: Some("gfx1100".parse()?), ..Options::default() };
//! assert_eq!(assemble(&source, &options).write(Format::Raw), Some(vec![7, 0, 0, 0, 4, 0, 0, 0]));
//! # Ok::<(), wavelens::isa::TargetError>(())
//! ```

pub use wavelens_assembler::{Assembly, Format, Options, assemble, parse_definition};
