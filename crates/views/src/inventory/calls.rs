//! Who calls whom.

use std::borrow::Cow;

use serde::Serialize;
use wavelens_analysis::{Call, Callee};
use wavelens_base::names::Demangler;
use wavelens_object::CodeObject;

/// The calls of some functions and of all that they reach, and the calls that lead straight to one of them.
pub(super) fn around(object: &CodeObject, chosen: Vec<usize>) -> Vec<Call> {
    let mut calls = Call::all_in(object);
    let index_of =
        |call: &Call| if let Callee::Direct(index) | Callee::Taken(index) = call.callee { Some(index) } else { None };
    let (mut is_reached, mut due) = (vec![false; object.functions().len()], chosen.clone());
    while let Some(caller) = due.pop() {
        if !std::mem::replace(&mut is_reached[caller], true) {
            let own = calls[calls.partition_point(|call| call.caller < caller)..].iter();
            due.extend(own.take_while(|call| call.caller == caller).filter_map(index_of));
        }
    }
    calls.retain(|call| {
        is_reached[call.caller] || index_of(call).is_some_and(|index| chosen.binary_search(&index).is_ok())
    });
    calls
}

/// What a caller does, in words, and the symbol that it does it to.
pub(super) fn describe<'a>(object: &'a CodeObject, callee: &'a Callee) -> (&'static str, Option<&'a [u8]>) {
    let name = |index: usize| Some(&object.functions()[index].name[..]);
    match callee {
        Callee::Direct(index) => ("calls", name(*index)),
        Callee::External(name) => ("calls the undefined", Some(name)),
        Callee::Unknown => ("calls or jumps through a register", None),
        Callee::Taken(index) => ("takes the address of", name(*index)),
    }
}

#[derive(Serialize)]
pub(super) struct CallRecord<'a> {
    how: &'static str,
    callee: Option<Cow<'a, str>>,
    callee_demangled: Option<String>,
}

impl<'a> CallRecord<'a> {
    pub fn new(object: &'a CodeObject, callee: &'a Callee, demangler: &mut Demangler) -> CallRecord<'a> {
        let how = match callee {
            Callee::Direct(_) => "direct",
            Callee::External(_) => "undefined",
            Callee::Unknown => "register",
            Callee::Taken(_) => "address",
        };
        let (_, name) = describe(object, callee);
        CallRecord {
            how,
            callee: name.map(String::from_utf8_lossy),
            callee_demangled: name.map(|it| demangler.show(it).into()),
        }
    }
}
