//! Disassembly in the layout of `llvm-objdump`.
//!
//! ```
//! use wavelens::objdump::Objdump;
//! use wavelens::{parallel, Input};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.hsaco");
//! let objects = Input::open(path)?.code_objects(Default::default());
//! let objdump = Objdump { disassemble: true, demangle: true, ..Objdump::default() };
//! let text = parallel::to_string(|destination| objdump.write(objects, destination, |_| {}))?;
//! assert!(text.contains("<polynomial(float, int)>:"));
//! # Ok::<(), wavelens::Error>(())
//! ```

pub use wavelens_views::objdump::Objdump;
