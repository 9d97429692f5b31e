//! What source of a code object states about itself, so that an edit cannot break it unnoticed.

use rustc_hash::FxHashSet;
use wavelens_object::code_object::NOP;
use wavelens_object::code_object::{PRELOAD_ENTRY, has_preload_prologue};
use wavelens_object::descriptor::Field;

use super::Statement;
use super::agreement::descriptors;
use crate::cursor::shown;
use crate::object::{Home, Object};
use crate::pass::Pass;
use crate::{Explain, Outcome, error};

impl Pass<'_> {
    /// `.wavelens_second_entry KERNEL[, none]`: pads to where a launch enters that has preloaded the kernel's arguments.
    pub(super) fn second_entry(&mut self, s: Statement) -> Outcome {
        let kernel = self.symbols.named(&s.cursor.name()?);
        self.second_entries.push(kernel);
        if s.cursor.eat(",") {
            return s.cursor.expect("none");
        }
        let used = self.symbols.point_of(kernel).and_then(|start| self.symbols.distance(start, self.sections.point()));
        let used = used.and_then(|used| u64::try_from(used).ok());
        let used = used.ok_or_else(|| error("second-entry", s.span, "this must follow the kernel's label"))?;
        let gap = PRELOAD_ENTRY.checked_sub(used).ok_or_else(|| {
            error(
                "second-entry",
                s.span,
                format!("the code before this has {used} bytes, and only {PRELOAD_ENTRY} fit"),
            )
            .help("a launch that preloads arguments skips that code; put what must always run after this line")
        })?;
        self.sections.repeat(&[0], gap % 4, s.span)?;
        self.sections.repeat(&NOP, gap / 4, s.span)
    }

    /// `.wavelens_fixed ADDRESS`
    pub(super) fn fixed_place(&mut self, s: Statement) -> Outcome {
        let wanted: u64 = self.constant(s.cursor)?;
        let (point, fragment) = (self.sections.point(), self.sections.current().fragment);
        let (index, start) = fragment.map_or((point.section, 0), |it| (it.section, it.offset));
        let section = &mut self.sections.all[index];
        let base = section.address.ok_or_else(|| error("section", s.span, "its section has no `.wavelens_address`"))?;
        section.is_fixed = true;
        match base.wrapping_add(start).wrapping_add(point.offset) {
            address if address == wanted => Ok(()),
            address => Err(error(
                "fixed-data",
                s.span,
                format!("this data must stay at {wanted:#x}, not move to {address:#x}"),
            )
            .help(
                "code may reach it by an address that lies outside it, as in `table[year - 2100]`. Add new data \
                         after it, and put `.skip` in the place of what you delete before it",
            )),
        }
    }

    /// Source of version 2 on declares each symbol of another file, and marks each second entry.
    pub fn check_guards(&mut self, object: &Object) {
        if self.format_version < Some(2) || self.has_errors() {
            return;
        }
        let mut told = FxHashSet::default();
        for relocation in object.sections.iter().flat_map(|section| &section.relocations) {
            let is_undeclared =
                |&it: &usize| object.symbols[it].home == Home::Undefined && self.symbols.entries[it].binding.is_none();
            if let Some(symbol) = relocation.symbol.filter(is_undeclared).filter(|&symbol| told.insert(symbol)) {
                let message = format!("`{}` is not defined", shown(&object.symbols[symbol].name));
                let refusal = error("undefined-symbol", &relocation.span, message);
                self.report(refusal.help("if another file defines it, declare it with `.globl`"));
            }
        }
        // `patch` has the original to compare with.
        if self.options.pins.is_none() && object.target.processor.has_preload_prologue() {
            self.check_second_entries(object);
        }
    }

    fn check_second_entries(&mut self, object: &Object) {
        let descriptors =
            descriptors(object).into_iter().filter(|(_, (descriptor, _))| descriptor.get(Field::PreloadLength) != 0);
        let preloading: FxHashSet<_> = descriptors.filter_map(|(name, _)| name.strip_suffix(b".kd")).collect();
        let starts = self.second_entries.iter().map(|&kernel| &object.symbols[kernel]);
        let marked = FxHashSet::from_iter(starts.filter_map(|it| match it.home {
            Home::Section(section) => Some((section, it.value)),
            _ => None,
        }));
        for (index, kernel) in object.symbols.iter().enumerate().filter(|(_, it)| preloading.contains(&*it.name)) {
            let Home::Section(section) = kernel.home else { continue };
            let code = object.sections[section].data.get(kernel.value as usize..).unwrap_or_default();
            let code = code.get(..kernel.size as usize).filter(|_| kernel.size != 0).unwrap_or(code);
            if !marked.contains(&(section, kernel.value)) && !has_preload_prologue(code, object.target) {
                let name = shown(&kernel.name);
                let message = format!("a launch that preloads the arguments enters `{name}` {PRELOAD_ENTRY} bytes in");
                let refusal = error("second-entry", &self.symbols.entries[index].defined_at, message);
                self.report(refusal.help(format!("mark that place with `.wavelens_second_entry {name}`")));
            }
        }
    }
}
