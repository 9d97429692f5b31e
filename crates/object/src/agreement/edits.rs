//! Carries an edit of a kernel over to the other places that state the same.

use wavelens_isa::Target;

use super::{Disagreement, Fact, Values};
use crate::descriptor::{Descriptor, KernelCode, RegisterCounts};
use crate::metadata::{Kind, Value};

/// Takes a kernel's descriptor and its entry of `amdhsa.kernels`, before and after an edit. Where the edit changed a
/// fact on one side, the other side follows. A disagreement that the edit did not touch stays.
///
/// Gives the conflicts: facts that were changed on both sides to differ, and those that a descriptor cannot take from
/// the metadata. The wave size is one, since the code was assembled for the descriptor's.
#[must_use]
pub fn reconcile(old: (&Descriptor, &Value), (descriptor, entry): (&mut Descriptor, &mut Value)) -> Vec<Disagreement> {
    let mut conflicts = Vec::new();
    for fact in Fact::ALL {
        let read =
            |descriptor, entry: &Value| (fact.in_descriptor(descriptor), fact.in_metadata(entry.get(fact.key())));
        let before = read(old.0, old.1);
        let (Some(in_descriptor), Some(in_metadata)) = read(descriptor, entry) else { continue };
        let is_settled = match (before.0 != Some(in_descriptor), before.1 != Some(in_metadata)) {
            _ if in_descriptor == in_metadata => true,
            (false, false) => true,
            (true, false) => {
                set_number(entry, fact.key(), in_descriptor);
                true
            }
            (false, true) => fact != Fact::Wave && descriptor.set_if_it_fits(fact.field(), in_metadata),
            (true, true) => false,
        };
        if !is_settled {
            let symbol = entry.get(".symbol").and_then(Value::as_str).unwrap_or_default().into();
            let values = Values { fact, descriptor: in_descriptor, metadata: in_metadata };
            conflicts.push(Disagreement { symbol, values: Some(values) });
        }
    }
    conflicts
}

/// Makes the register counts in a kernel's entry follow its code. Takes the descriptor and what the code uses, before
/// and after an edit.
pub fn follow_registers(
    entry: &mut Value,
    target: Target,
    old: (&Descriptor, RegisterCounts),
    new: (&Descriptor, RegisterCounts),
) {
    let (before, after) = (old.0.totals(old.1, target), new.0.totals(new.1, target));
    let counts = [
        (".vgpr_count", before.0, after.0),
        (".sgpr_count", before.1, after.1),
        (".agpr_count", old.1.agprs, new.1.agprs),
    ];
    for (key, before, after) in counts {
        // Older compilers do not count AGPRs.
        let stated = entry.get(key).map_or(Some(0), Value::as_u64);
        if let Some(count) = stated.and_then(|stated| followed(stated, before, after)) {
            set_number(entry, key, count);
        }
    }
}

/// The same for code object version 2, whose counts are in the header before the code.
pub fn follow_registers_in_header(header: &mut KernelCode, target: Target, old: RegisterCounts, new: RegisterCounts) {
    let [before, after] = [old, new].map(|counts| header.descriptor().totals(counts, target));
    for (name, before, after) in
        [("workitem_vgpr_count", before.0, after.0), ("wavefront_sgpr_count", before.1, after.1)]
    {
        if let Some(count) = header.get(name).and_then(|stated| followed(stated, before, after)) {
            header.set(name, count);
        }
    }
}

/// The new value of a count, if it changes. A count above what the old code named has a reason that the code does not
/// show, such as registers that are indexed at run time, so it never falls.
fn followed(stated: u64, before: u32, after: u32) -> Option<u64> {
    (before != after && (stated <= before.into() || stated < after.into())).then_some(after.into())
}

/// A truth value stays one.
fn set_number(entry: &mut Value, key: &'static str, number: u64) {
    let is_truth = matches!(entry.get(key), Some(Value { kind: Kind::Bool(_), .. }));
    entry.set(key, if is_truth { Kind::Bool(number != 0) } else { Kind::Unsigned(number) });
}
