//! The code object that is being patched.

use wavelens_object::code_object::Abi;
use wavelens_object::{CodeObject, Function};

use crate::links::{Links, Spot, start_of};
use crate::source::{Outline, Source, is_debug};

pub struct Original {
    pub outline: Outline,
    /// The object whose debug information the result gets. Repairs take several rounds, and this is the first one's.
    pub described: CodeObject,
    has_dwarf: bool,
}

impl Original {
    pub fn new(object: &CodeObject, described: &CodeObject) -> Original {
        let outline = Outline::new(object.clone().into(), Source::default());
        Original { outline, described: described.clone(), has_dwarf: described.sections().iter().any(is_debug) }
    }

    pub fn object(&self) -> &CodeObject {
        &self.outline.object
    }

    pub fn links(&self) -> &Links {
        &self.outline.references.links
    }

    pub fn has_dwarf(&self) -> bool {
        self.has_dwarf
    }

    /// Whether the DWARF speaks of an address in one of the object's sections, or past its end.
    pub fn is_described(&self, (section, address): Spot) -> bool {
        let named = self.described.sections_named(&self.object().sections()[section].name);
        self.has_dwarf && named.iter().any(|&index| self.described.sections()[index].has_code_at(address))
    }

    /// Whether a function that is not edited keeps its very bytes, whatever else moves. Only others are assembled again.
    pub fn can_copy(&self, function: &Function) -> bool {
        let (object, start) = (self.object(), start_of(function));
        let relocated = if object.is_linked() { 0 } else { function.section };
        object.abi() != Abi::Raw
            && !self.links().tied.contains(&start)
            && object.relocations_in(relocated, function.address..function.end()).is_empty()
            && (!self.has_dwarf() || self.is_described(start))
    }

    /// What messages call the text that is made from it.
    pub fn own_name(&self) -> String {
        format!("<source of {}>", self.object().origin())
    }
}
