//! The table of kernels that `wavelens ls` prints.
//!
//! ```
//! use wavelens::inventory::Inventory;
//! use wavelens::{Code, ReadOptions, parallel};
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
//! let code = Code::open(["examples/saxpy.hsaco"], ReadOptions::default());
//! let table = parallel::to_string(|destination| code.list_kernels(Inventory::default(), destination))?;
//! assert!(table.contains("saxpy(float, float const*, float*, unsigned int)"));
//! # Ok::<(), wavelens::Error>(())
//! ```

pub use wavelens_views::inventory::{Filter, Inventory, Order, Rows};
