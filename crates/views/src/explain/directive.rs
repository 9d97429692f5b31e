//! What a directive does.

use wavelens_base::{Error, Result};
use wavelens_isa::{Processor, name_processors, nearest};
use wavelens_object::descriptor::FieldPlace;
use wildmatch::WildMatch;

/// A directive of the assembler.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Directive {
    /// Such as `.p2align`.
    pub name: String,
    /// How its operands are written.
    pub operands: &'static str,
    /// What it does, in a sentence or two.
    pub summary: &'static str,
    pub(super) places: Vec<FieldPlace>,
}

/// The names, the operands and the summary of each line of the table.
fn table() -> impl Iterator<Item = [&'static str; 3]> {
    let cells = |line: &'static str| Vec::from_iter(line.splitn(3, '|').map(str::trim)).try_into().ok();
    include_str!("directives.txt").lines().filter_map(cells)
}

/// Every name, without the families that only the table has.
fn names() -> Vec<&'static str> {
    let listed = table().flat_map(|[names, ..]| names.split(' ')).filter(|name| !name.contains('*'));
    let mut all = Vec::from_iter(listed.chain(FieldPlace::all().map(|place| place.directive)));
    all.sort_unstable();
    all.dedup();
    all
}

impl Directive {
    /// The directive with this name, or those that fit a pattern. With a processor, a descriptor's must exist on it.
    pub(super) fn find(name: &str, processor: Option<Processor>) -> Result<Vec<Directive>> {
        let (name, known) = (name.to_ascii_lowercase(), names());
        let pattern = WildMatch::new(&name);
        let mut all =
            Vec::from_iter(known.iter().filter(|known| pattern.matches(known)).filter_map(|it| Directive::named(it)));
        all.extend(Directive::named(&name).filter(|_| all.is_empty() && name.starts_with(".cfi_")));
        let Some(first) = all.first().cloned() else {
            let near = nearest(&name, known, 3).join(" or ");
            let advice = if near.is_empty() { near } else { format!("; did you mean {near}?") };
            return Err(Error::usage(format_args!("there is no directive `{name:.60}`{advice}")));
        };
        let Some(processor) = processor else { return Ok(all) };
        all.retain_mut(|it| {
            it.places.is_empty() || {
                it.places.retain(|place| (place.exists)(processor));
                !it.places.is_empty()
            }
        });
        if all.is_empty() {
            let others =
                name_processors(|other| first.places.iter().any(|place| (place.exists)(other))).unwrap_or_default();
            return Err(Error::usage(format_args!("{processor} has no `{}`; it is on {others}", first.name)));
        }
        Ok(all)
    }

    fn named(name: &str) -> Option<Directive> {
        let [_, operands, summary] =
            table().find(|[names, ..]| names.split(' ').any(|it| WildMatch::new(it).matches(name)))?;
        let places = FieldPlace::all().filter(|place| place.directive == name).collect();
        Some(Directive { name: name.into(), operands, summary, places })
    }
}

/// Such as `bit 23 of compute_pgm_rsrc1, 1 by default, on gfx6, gfx7`.
pub(super) fn describe(place: &FieldPlace) -> String {
    let word = match place.offset {
        44 => "compute_pgm_rsrc3".into(),
        48 => "compute_pgm_rsrc1".into(),
        52 => "compute_pgm_rsrc2".into(),
        offset => format!("the word at byte {offset}"),
    };
    let bits = place.bits.map(|bits| match bits {
        (_, 32) => word,
        (bit, 1) => format!("bit {bit} of {word}"),
        (low, width) => format!("bits {}:{low} of {word}", low + width - 1),
    });
    let default = place.default.map(|default| format!("{default} by default"));
    let on =
        if Processor::all().all(place.exists) { Some("every processor".into()) } else { name_processors(place.exists) };
    Vec::from_iter(bits.into_iter().chain(default).chain(on.map(|on| format!("on {on}")))).join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_directive_of_a_descriptor_has_a_line() {
        let missing = Vec::from_iter(names().into_iter().filter(|name| Directive::named(name).is_none()));
        assert_eq!(missing, [""; 0]);
    }
}
