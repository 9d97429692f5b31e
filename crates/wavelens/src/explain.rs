//! What an instruction does and what its bits mean, which forms a mnemonic has, and what a rule or a directive is.
//!
//! [`Explanation`] gives all that the command prints. [`Instruction::pieces`](crate::isa::Instruction::pieces) and
//! [`Mnemonic::forms`](crate::isa::Mnemonic::forms) give the raw facts.
//!
//! ```
//! use wavelens::Options;
//! use wavelens::explain::Explanation;
//!
//! let options = Options { target: Some("gfx1030".parse()?), wave: None };
//! let explanations = Explanation::of("d761000b 042d4001", options)?;
//! let Explanation::Instruction(instruction) = &explanations[0] else { panic!() };
//! assert!(instruction.pieces().iter().any(|piece| piece.stray != 0));
//! assert!(explanations[0].to_text(false).starts_with("v_writelane_b32 v11, s1, 32\n"));
//! # Ok::<(), wavelens::Error>(())
//! ```

pub use wavelens_views::explain::{Directive, Explanation, Reading, Shared};
