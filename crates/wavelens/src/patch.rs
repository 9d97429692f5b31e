//! Puts edited code back into the file that it came from.
//!
//! | Function | Takes | Gives |
//! |---|---|---|
//! | [`with_source`] | A file and sources | The whole patched file |
//! | [`with_edits`] | A file, and [`Edit`]s for some of its code objects: lines before, after or instead of an instruction | The whole patched file |
//! | [`edit_object`] | One code object or bare code, and [`Edit`]s | That object alone |
//! | [`replace_objects`] | A file, and new bytes for some of its code objects | The whole patched file |
//!
//! Each gives a [`Patched`], with the bytes and the diagnostics. [`Patched::into_bytes`] turns the first error into an
//! [`Error`](crate::Error). [`Patched::into_rope`] does the same without holding a large file in memory.
//!
//! ```
//! use wavelens::patch::{self, Edit, Position};
//! use wavelens::{Input, Options};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.hsaco");
//! let file = Input::open(path)?;
//! let object = file.code_objects(Options::default()).next().unwrap()?;
//! let kernel = &object.functions()[0];
//! let lines = vec!["s_setprio 3".into()];
//! let edit = Edit { section: kernel.section, address: kernel.address, position: Position::Before, lines };
//! let patched = patch::with_edits(&file, &[(object.clone(), vec![edit])])?.into_bytes()?;
//!
//! let patched = Input::from_bytes("patched", patched).code_objects(Options::default()).next().unwrap()?;
//! let edited = patched.functions().iter().find(|function| function.name == kernel.name).unwrap();
//! assert_eq!(edited.code.len(), kernel.code.len() + 4);
//! # Ok::<(), wavelens::Error>(())
//! ```

pub use wavelens_edit::patch::{
    Edit, Patched, Position, Report as Messages, archive_for, edit_object, replace_objects, with_edits, with_source,
};
