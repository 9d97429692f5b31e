//! What changed in the kernels and their data between two builds.
//!
//! [`Code::compare`](crate::Code::compare) takes any two inputs, and [`Comparison::compare`] the code objects of two builds.
//! Each of a [`Diff`]'s changes has the two versions, [`settings`](Change::settings) for the descriptor,
//! [`metadata`](Change::metadata) for the metadata, and [`lines`](Change::lines) for the instructions.
//! [`Diff::data`] has the changes to data.
//!
//! ```
//! use wavelens::diff::{Comparison, LineKind};
//! use wavelens::{Input, Options};
//!
//! let options = Options { target: Some("gfx90a".parse()?), wave: None };
//! let build = |words: &'static str| Input::from_bytes("dump", words).as_hex(options);
//! // A branch over one `s_nop`, and over two.
//! let (old, new) = (build("bf820001 bf800000 bf810000")?, build("bf820002 bf800000 bf800003 bf810000")?);
//! let diff = Comparison::default().compare(&[old], &[new])?;
//! let lines = diff.changes[0].lines();
//! let edits: Vec<_> = lines.iter().filter(|line| line.edit() != LineKind::Same).collect();
//! assert_eq!((edits.len(), edits[0].edit(), edits[0].text.as_str()), (1, LineKind::Added, "s_nop 3"));
//! # Ok::<(), wavelens::Error>(())
//! ```

pub use wavelens_views::diff::{
    Change, Comparison, Data, DataChange, Diff, DiffLine, DiffStyle, LineKind, MetadataChange, SettingChange, Version,
};
