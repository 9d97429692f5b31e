//! One side of a comparison.

use wavelens_analysis::flow::Graph;
use wavelens_analysis::{Costs, Mix, Origins};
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
        let function = self.function();
        let uses_descriptor =
            self.resources().scratch != Some(0) && !function.target.processor.has_hardware_scratch_setup();
        if uses_descriptor && function.check_size("analysed").is_ok() {
            let graph = Graph::of(function);
            return Costs::of(&graph, &Origins::of(&self.object, function, &graph)).whole.mix;
        }
        function.instructions().map(|(_, instruction)| instruction).collect()
    }

    pub(super) fn settings(&self) -> Option<Settings> {
        Some(Settings::of(&self.function().descriptor()?, self.function().target))
    }
}
