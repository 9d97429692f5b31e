//! What keeps code from moving, and what to tell the user who moves it.

use wavelens_base::names::printable;
use wavelens_isa::Diagnostic;
use wavelens_object::{CodeObject, Function};

use super::Spot;

/// An instruction or a word of data that may hold a distance which cannot be followed.
#[derive(Clone, Copy, Debug)]
pub struct Doubt {
    pub spot: Spot,
    pub cause: Cause,
    pub concern: Concern,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    LostPc,
    PastReturn,
    UnclearAddress,
    UnknownJump,
    /// A word of data.
    Distance,
    /// A distance whose sign the code relies on.
    OneWay,
    /// A distance that is known, but that the instruction cannot take as an expression.
    Number,
}

/// The change that it may not survive. Functions go by their start.
#[derive(Clone, Copy, Debug)]
pub enum Concern {
    /// Any instruction of this function moves.
    Function(Spot),
    /// The same, or any instruction of a function that is no kernel.
    FunctionAndCallees(Spot),
    /// Any instruction at all moves.
    Anything,
    /// This function gets another address.
    Address(Spot),
    /// These two places change their order.
    Order(Spot, Spot),
}

impl Doubt {
    /// The instruction with its address, or the word's address.
    pub fn subject(&self, object: &CodeObject) -> String {
        let (section, address) = self.spot;
        let is_data = self.cause == Cause::Distance || !object.sections()[section].is_code();
        let function = object.function_at(section, address).filter(|_| !is_data);
        let instruction = function.and_then(|it| it.target.decode(&object.sections()[section].data_at(address, 32)));
        let place = object.place(section, address).filter(|place| !place.name.is_empty());
        let place = place.map_or(String::new(), |place| format!(" in `{}`", printable(place.name)));
        match instruction {
            Some(instruction) => format!("`{instruction}` at {address:#x}{place}"),
            None => format!("the word at {address:#x}{place}"),
        }
    }

    /// Says why a function cannot be moved. `subject` names what is in doubt.
    pub fn refusal(&self, subject: &str, moved: &Function) -> Diagnostic {
        let code = if moved.name.is_empty() {
            format!("the code at {:#x}", moved.address)
        } else {
            format!("code of `{}`", printable(&moved.name))
        };
        let cause = match self.cause {
            Cause::LostPc => "reads the program counter for an address that cannot be worked out",
            Cause::PastReturn => "makes another address from the return address",
            Cause::UnclearAddress => "makes an address that may be meant for that code, or for data far from it",
            Cause::UnknownJump => "jumps to a place that cannot be worked out",
            Cause::Distance => "may be a distance to that code",
            Cause::OneWay => "holds a distance that works in one direction only",
            Cause::Number => "holds a distance that cannot be written with labels",
        };
        Diagnostic::error("pc-relative", format!("{code} would move, and {subject} {cause}")).with_help(
            "either leave every instruction at its address; or, in source, write each distance that is involved as a \
             difference of labels, and add a line with `.wavelens_movable` to say that you have",
        )
    }
}
