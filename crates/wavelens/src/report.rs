//! Kernels on one self-contained page, and their flow graphs as DOT.
//!
//! [`Code::report`](crate::Code::report) does the whole job on any input.
//!
//! ```
//! use wavelens::report::Report;
//! use wavelens::select::Selection;
//! use wavelens::{parallel, Input, Options};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.hsaco");
//! let objects = Input::open(path)?.code_objects(Options::default());
//! let selections = objects.map(|object| object.map(Selection::from)).collect::<wavelens::Result<Vec<_>>>()?;
//! let page = parallel::to_string(|destination| Report::new(&selections).write_page(destination))?;
//! assert!(page.starts_with("<!doctype html>") && page.contains("saxpy"));
//! # Ok::<(), wavelens::Error>(())
//! ```

pub use wavelens_views::report::{Page, Report};
