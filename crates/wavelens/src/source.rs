//! Code objects as source text that assembles back to the same bits, and that stays right when it is edited.
//!
//! [`Source::write`] uses every core, and [`Source::render`] gives a string.
//!
//! ```
//! use wavelens::assembler::{Format, assemble};
//! use wavelens::source::Source;
//! use wavelens::{Input, Options};
//!
//! let options = Options { target: Some("gfx1030".parse()?), wave: None };
//! let code = Input::from_bytes("dump", "d761000b 042d4001 bf82fffd").as_hex(options)?;
//! let text = Source::default().render(code.clone().into())?;
//! assert!(text.ends_with(".L0:\n\tv_writelane_b32 v11, s1, 32 stray:0x10b<<50\n\ts_branch .L0\n"));
//! let mut assembly = assemble(&Input::from_bytes("dump.s", text), &Default::default());
//! assert_eq!(assembly.write(Format::Raw).unwrap(), code.bytes()[..]);
//! # Ok::<(), wavelens::Error>(())
//! ```

pub use wavelens_edit::source::{Dialect, Source};
