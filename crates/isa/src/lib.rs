//! The AMD GPU instruction sets, gfx6 to gfx12 and CDNA: decode, print, parse, encode, legality, reads and writes.
//!
//! ```
//! use wavelens_isa::{Status, Target};
//!
//! let target: Target = "gfx1100".parse()?;
//! let instruction = target.assemble("v_add_f32 v0, 1.0, v1")?;
//! assert_eq!(instruction.words(), [0x0600_02f2]);
//! assert_eq!(instruction.to_string(), "v_add_f32_e32 v0, 1.0, v1");
//! assert_eq!(instruction.status(), Status::Legal);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! All of it is driven by tables that `build.rs` makes from the text files of `description/`.

#![no_std]
#![warn(missing_docs)]

extern crate alloc;

mod access;
mod anatomy;
mod assemble;
mod constants;
mod decode;
mod diagnostic;
mod image;
mod instruction;
mod legality;
mod memory_counter;
mod mnemonic;
mod notes;
mod opcode;
mod print;
mod processor;
mod skim;
mod source;
mod spelling;
mod syntax;
mod tables;
mod target;
mod text;
mod traits;
mod triple;
mod typed_operand;
mod types;
mod view;

pub use access::{Access, File, Part, Registers, Role};
pub use anatomy::{Form, FormOperand, Piece, Purpose};
pub use assemble::{Assembled, Expressions, Fixup, FixupKind, NoSymbols, Value, hex_float};
pub use decode::Instructions;
pub use diagnostic::{Diagnostic, Label, Place, Severity};
pub use instruction::{Flow, Instruction, Literal, Unit, Variant};
pub use legality::Status;
pub use memory_counter::MemoryCounter;
pub use mnemonic::Mnemonic;
pub use notes::name_processors;
pub use opcode::Opcode;
pub use print::Printed;
pub use processor::Processor;
pub use skim::{RawInstruction, Skimmer};
pub use spelling::nearest;
pub use syntax::Counter;
pub use tables::Field;
pub use target::{Halves, Setting, Target, TargetError, Wave};
pub use text::{Appender, Text};
pub use traits::{Atomic, Components, MatrixShape, TraceClass, Traits, Wait};
pub use triple::Triple;
pub use typed_operand::{Constant, Content, TypedOperand};
pub use types::{Number, Type};
