//! Tells the copies of a kernel from others of the same name.

use std::collections::BTreeSet;

use wavelens_object::descriptor::Settings;
use wavelens_object::{CodeObject, Function, Stream};

use super::Kernel;

/// A library has a template's kernel once for each of its files that uses it, and for each setting of xnack.
pub(super) fn is_copy(known: &Kernel, object: &CodeObject, function: &Function) -> bool {
    let (first, is_same_file) = (&known.function, known.object.origin().file == object.origin().file);
    (&first.name, first.target.processor) == (&function.name, function.target.processor)
        && (is_same_file && first.target != function.target
            || Essence::of(&known.object, first) == Essence::of(object, function))
}

/// A function without the distances to what it uses, in which its copies differ.
#[derive(PartialEq)]
struct Essence<'a> {
    settings: Option<Settings>,
    /// Its own, and those of each function that it reaches, however indirectly.
    words: Vec<Vec<u32>>,
    /// The name and size of each symbol that those reach, with the bytes of a variable.
    reached: Vec<(&'a [u8], u64, &'a [u8])>,
}

impl<'a> Essence<'a> {
    fn of(object: &'a CodeObject, kernel: &Function) -> Essence<'a> {
        let settings = kernel.descriptor().map(|descriptor| Settings::of(&descriptor, kernel.target));
        let mut essence = Essence { settings, words: Vec::new(), reached: Vec::new() };
        let (mut due, mut seen) = (vec![kernel], BTreeSet::from([(kernel.section, kernel.address)]));
        while let Some(function) = due.pop() {
            let stream = Stream::of(function);
            let carriers = stream.references.iter().flat_map(|it| [Some(it.low), it.high]).flatten();
            let carriers = BTreeSet::from_iter(carriers.map(|carrier| carrier.address));
            let others = stream.instructions().filter(|(address, _)| !carriers.contains(address));
            essence.words.push(others.flat_map(|(_, instruction)| instruction.words().to_vec()).collect());
            for reference in &stream.references {
                essence.reached.extend(symbol_at(object, reference.target));
                let section = object.section_at(reference.target).unwrap_or(function.section);
                let callee = object.function_at(section, reference.target);
                due.extend(callee.filter(|callee| seen.insert((callee.section, callee.address))));
            }
        }
        essence
    }
}

fn symbol_at(object: &CodeObject, address: u64) -> Option<(&[u8], u64, &[u8])> {
    let symbol = object.symbols().iter().find(|symbol| address.wrapping_sub(symbol.address) < symbol.size)?;
    let section = Some(&object.sections()[symbol.section?]).filter(|section| !section.is_code());
    let bytes = section
        .and_then(|it| it.data.get(symbol.address.checked_sub(it.address)? as usize..)?.get(..symbol.size as usize));
    Some((&symbol.name[..], symbol.size, bytes.unwrap_or_default()))
}
