//! Repairs code objects, through [`patch`].

use bytes::Bytes;
use rustc_hash::FxHashSet;
use wavelens_analysis::check::{Checker, Edit, Routine};
use wavelens_base::{Error, Result, limits};
use wavelens_object::code_object::Abi;
use wavelens_object::select::Selection;
use wavelens_object::{CodeObject, Input, Options};

use crate::patch::{self, Patched, Position, Report};

/// A file after its repairs.
#[derive(Debug)]
pub struct FixedBinary {
    /// The whole file, with what patching has to say. Where nothing was repaired, it has the very same bytes.
    pub patched: Patched,
    /// How many instructions were added or changed.
    pub edits: usize,
}

/// Repairs every error and warning that can be repaired in some functions of a file. `options` are those that the
/// functions were read with.
pub fn fix_binary(
    checker: &Checker,
    file: &Input,
    selections: impl Iterator<Item = Result<Selection>>,
    options: Options,
) -> Result<FixedBinary> {
    let (mut objects, mut edits, mut reports) = (Vec::new(), 0, Vec::new());
    for selection in selections {
        let selection = selection?;
        let origin = selection.object.origin().clone();
        if selection.object.abi() == Abi::Raw && selection.object.bytes() != file.bytes() {
            return Err(origin.blame(Error::usage(
                    "hex and Mesa's listings are not repaired as they are; make source of it with `wavelens dis --format source`, and repair that",
                )));
        }
        let fixed = fix_object(checker, selection, options, &mut reports).map_err(|error| origin.blame(error))?;
        let Some((bytes, made)) = fixed else {
            return Ok(FixedBinary { patched: Patched { bytes: None, reports }, edits: 0 });
        };
        objects.extend((made > 0).then_some((origin, bytes)));
        edits += made;
    }
    let whole = patch::replace_objects(file, objects)?;
    reports.extend(whole.reports);
    Ok(FixedBinary { patched: Patched { bytes: whole.bytes, reports }, edits })
}

/// The new bytes and the number of edits; `None` if a report has an error.
fn fix_object(
    checker: &Checker,
    mut selection: Selection,
    options: Options,
    reports: &mut Vec<Report>,
) -> Result<Option<(Bytes, usize)>> {
    let (first, mut made, mut round) = (selection.object.clone(), 0, 0);
    loop {
        let mut edits = Vec::new();
        for routine in Routine::all_of(&selection, None) {
            edits.extend(next_edits(checker, &routine?));
        }
        // Two kernels may share their code.
        let place = |edit: &patch::Edit| (edit.section, edit.address, edit.position as u8);
        edits.sort_by_key(place);
        edits.dedup_by_key(|edit| place(edit));
        let object = &selection.object;
        if edits.is_empty() {
            return Ok(Some((object.bytes().clone(), made)));
        }
        round += 1;
        limits::REPAIR_ROUNDS.check(round)?;
        made += edits.iter().map(|edit| edit.lines.len()).sum::<usize>();
        let patched = patch::edit_again(&first, object, &edits)?;
        reports.extend(patched.reports);
        let Some(bytes) = patched.bytes else { return Ok(None) };
        let (bytes, origin) = (bytes.to_bytes()?, object.origin().clone());
        let edited = match object.abi() {
            Abi::Raw => CodeObject::raw(origin, bytes, object.target()),
            _ => {
                CodeObject::parse(origin, bytes, Options { target: Some(object.target()), ..options }, &mut Vec::new())?
            }
        };
        let names: Option<FxHashSet<_>> =
            selection.chosen.is_some().then(|| selection.functions().map(|function| &function.name).collect());
        let chosen = names.map(|names| {
            (0..edited.functions().len()).filter(|&index| names.contains(&edited.functions()[index].name)).collect()
        });
        selection = Selection { object: edited, chosen };
    }
}

fn next_edits(checker: &Checker, routine: &Routine) -> Vec<patch::Edit> {
    let placed = |edit: Edit| {
        let (section, address) = (routine.function.section, routine.graph.address(edit.instruction()));
        let (position, lines) = match edit {
            Edit::InsertBefore(_, lines) => (Position::Before, lines),
            Edit::InsertAfter(_, lines) => (Position::After, lines),
            Edit::Replace(_, lines) => (Position::Instead, lines),
        };
        patch::Edit { section, address, position, lines }
    };
    routine.repairs(checker).into_iter().take(1).flatten().map(placed).collect()
}
