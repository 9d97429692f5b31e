//! One side of a comparison.

use wavelens_analysis::Mix;
use wavelens_object::code_object::Resources;
use wavelens_object::descriptor::Settings;
use wavelens_object::{CodeObject, Function};

/// A function as one of the builds has it.
#[derive(Clone, Debug)]
pub struct Version {
    pub(super) object: CodeObject,
    pub(super) index: usize,
}

impl Version {
    /// The code object that holds it.
    pub fn object(&self) -> &CodeObject {
        &self.object
    }

    /// The function.
    pub fn function(&self) -> &Function {
        &self.object.functions()[self.index]
    }

    /// What it takes of the GPU.
    pub fn resources(&self) -> Resources {
        self.object.resources(self.function())
    }

    /// How many instructions of each kind it has.
    pub fn mix(&self) -> Mix {
        self.function().instructions().map(|(_, instruction)| instruction).collect()
    }

    pub(super) fn settings(&self) -> Option<Settings> {
        Some(Settings::of(&self.function().descriptor()?, self.function().target))
    }
}
