//! From files to code: inputs, the containers in them, and their code objects with descriptors and metadata.

pub mod agreement;
pub mod code_object;
pub mod container;
pub mod descriptor;
pub mod features;
pub mod input;
pub mod metadata;
pub mod pasted;
pub mod select;
pub mod stream;

pub use code_object::{CodeObject, Function, Options};
pub use input::Input;
pub use stream::Stream;
