//! Kernel descriptors: what the hardware is told about a kernel, and the directives that spell it.
//!
//! ```
//! use wavelens::descriptor::{Field, Settings};
//!
//! let mut settings = Settings::new("gfx1100".parse()?);
//! settings.set(Field::VgprBlocks, 30)?; // .amdhsa_next_free_vgpr 30
//! settings.set(Field::NextFreeSgpr, 8)?;
//! assert_eq!(settings.build()?.vgprs(), 32);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use wavelens_object::descriptor::{Descriptor, Fault, Field, InitialValue, Settings};
