//! Listings of code, for a person or as JSON Lines.
//!
//! ```
//! use wavelens::listing::Listing;
//! use wavelens::{Input, Options};
//!
//! let options = Options { target: Some("gfx1030".parse()?), wave: None };
//! let object = Input::from_bytes("dump", "d761000b 042d4001").as_hex(options)?;
//! assert!(Listing::default().render(object.into())?.contains("v_writelane_b32 v11, s1, 32"));
//! # Ok::<(), wavelens::Error>(())
//! ```
//!
//! To add columns, remarks or JSON keys, implement [`Annotator`]:
//!
//! ```
//! use wavelens::isa::{Instruction, Text};
//! use wavelens::listing::{Annotations, Annotator, Listing};
//! use wavelens::{CodeObject, Function, Input, Options};
//!
//! struct Sizes;
//!
//! impl Annotator for Sizes {
//!     fn function<'a>(&'a self, _: &'a CodeObject, _: &'a Function) -> Option<Box<dyn Annotations + 'a>> {
//!         Some(Box::new(Sizes))
//!     }
//! }
//!
//! impl Annotations for Sizes {
//!     fn remark(&mut self, _address: u64, instruction: &Instruction, out: &mut Text) {
//!         out.push(format!(" ; {} bytes", instruction.size()));
//!     }
//! }
//!
//! let options = Options { target: Some("gfx1030".parse()?), wave: None };
//! let object = Input::from_bytes("dump", "d761000b 042d4001").as_hex(options)?;
//! let listing = Listing { annotators: vec![Box::new(Sizes)], ..Listing::default() };
//! assert!(listing.render(object.into())?.contains("042d4001 ; 8 bytes"));
//! # Ok::<(), wavelens::Error>(())
//! ```

pub use wavelens_views::listing::{
    Annotations, Annotator, Listing, ListingFormat, OneLoop, Site as CodeSite, SourceLines,
};
