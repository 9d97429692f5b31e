//! Targets and single instructions: decode, print, assemble, legality, reads and writes.
//!
//! These come from the crate `wavelens-isa`, which needs no `std`.
//!
//! ```
//! use wavelens::isa::{Status, Target};
//!
//! let target: Target = "gfx942".parse()?;
//! let instruction = target.decode(&0x3200_0401_u32.to_le_bytes()).unwrap();
//! assert_eq!(instruction.to_string(), "v_add_co_u32_e32 v0, vcc, s1, v2");
//! assert_eq!(instruction.status(), Status::Legal);
//! # Ok::<(), wavelens::isa::TargetError>(())
//! ```

pub use wavelens_isa::{
    Access, Constant, Content, Diagnostic, Field as EncodingField, File, Flow, Form, FormOperand, Halves, Instruction,
    Instructions, Label, Literal, MatrixShape, Mnemonic, Number as NumberKind, Opcode, Part, Piece, Place, Printed,
    Processor, Purpose, Registers, Role, Setting, Severity, Status, Target, TargetError, Text, Traits, Triple, Type,
    TypedOperand, Unit, Variant, Wave,
};
