//! Fills in what was not known when it was read, once the source has ended.

use object::elf;
use wavelens_base::limits;

use super::cursor::shown;
use super::expression::Expression;
use super::object::{Home, Relocation, RelocationKind, Symbol};
use super::pass::Pass;
use super::symbols::{Definition, Failure, Point, Sum, SymbolId};
use super::{Explain, Outcome, Span, error};

pub struct Fixup {
    pub point: Point,
    pub slot: Slot,
    pub value: Expression,
    pub span: Span,
}

/// What a fixup fills, with its size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Branch,
    Literal(usize),
    Data(usize),
    /// Nothing: the source asks for this very relocation.
    Relocation(RelocationKind),
}

/// The low `size` bytes of a number that fits in them, signed or not.
#[inline]
pub fn fitted(value: i64, size: usize, span: &Span) -> Outcome<impl Iterator<Item = u8> + use<>> {
    if size < 8 && !(-1 << (8 * size - 1)..1 << (8 * size)).contains(&value) {
        return Err(misfit(value, size, span));
    }
    Ok(value.to_le_bytes().into_iter().take(size))
}

#[cold]
fn misfit(value: i64, size: usize, span: &Span) -> Box<wavelens_isa::Diagnostic> {
    error("out-of-range", span, format!("{value} does not fit in {} bits", 8 * size))
}

impl Pass<'_> {
    pub fn resolve_fixups(&mut self) {
        for fixup in std::mem::take(&mut self.fixups) {
            let resolved = self.resolve(&fixup);
            self.reported(resolved);
        }
    }

    fn resolve(&mut self, fixup: &Fixup) -> Outcome {
        let Fixup { point, slot, value, ref span } = *fixup;
        let sum = self.symbols.sum(value).map_err(|failure| self.symbols.explain(failure, span))?;
        let size = match slot {
            Slot::Relocation(kind) if sum.minus.is_none() => return self.relocate(fixup, kind, sum.plus, sum.constant),
            Slot::Relocation(kind) => kind.size(),
            Slot::Branch => 2,
            Slot::Literal(size) | Slot::Data(size) => size,
        };
        if let Some(number) = sum.number() {
            return match sum.specifier.filter(|kind| kind.is_relative()) {
                Some(kind) => self.relocate(fixup, kind, None, number),
                None => self.store(fixup, size, sum.specified()),
            };
        }
        let (symbol, addend, counts_from_here) = self.against_one_symbol(sum, fixup)?;
        let entry = &self.symbols.entries[symbol];
        let is_relative =
            counts_from_here || (matches!(slot, Slot::Literal(_)) && self.symbols.is_relative_literal(value));
        let kind = match (sum.specifier, size, is_relative) {
            _ if slot == Slot::Branch && entry.definition == Definition::None => {
                return Err(self.symbols.explain(Failure::Undefined(symbol), span));
            }
            _ if slot == Slot::Branch => RelocationKind::Rel16,
            // Drivers fill in the scratch buffer's descriptor under these names.
            _ if matches!(&*entry.name, b"SCRATCH_RSRC_DWORD0" | b"SCRATCH_RSRC_DWORD1") => RelocationKind::Abs32Lo,
            (Some(kind), ..) if kind.size() <= size => kind,
            (None, 4, true) => RelocationKind::Rel32,
            (None, 4, false) => RelocationKind::Abs32,
            (None, 8, true) => RelocationKind::Rel64,
            (None, 8, false) => RelocationKind::Abs64,
            _ => return Err(error("out-of-range", span, format!("this address does not fit in {} bits", 8 * size))),
        };
        let nearby = self.symbols.point_of(symbol).and_then(|to| self.symbols.distance(point, to));
        if let Some(distance) = nearby.filter(|_| kind.is_relative() && sum.specifier.is_none()) {
            let distance = distance.wrapping_add(addend);
            let field = kind
                .field(distance)
                .map_err(|fault| error("branch-range", span, fault).label(&entry.defined_at, "the target"))?;
            // Another file may replace a global symbol.
            if entry.is_local() {
                return self.store(fixup, size, field);
            }
        }
        if slot == Slot::Branch {
            self.store(fixup, size, -1)?;
        }
        self.relocate(fixup, kind, Some(symbol), addend)
    }

    /// The symbol and the addend of a sum, and whether it counts from the fixup's own place.
    fn against_one_symbol(&self, sum: Sum, fixup: &Fixup) -> Outcome<(SymbolId, i64, bool)> {
        match (sum.plus, sum.minus.map(|minus| (minus, self.symbols.point_of(minus)))) {
            (Some(symbol), None) => Ok((symbol, sum.constant, false)),
            (Some(symbol), Some((_, Some(from)))) if let Some(distance) = self.symbols.distance(from, fixup.point) => {
                Ok((symbol, sum.constant.wrapping_add(distance), true))
            }
            (_, minus) => {
                let name = minus.map(|(minus, _)| shown(&self.symbols.entries[minus].name)).unwrap_or_default();
                Err(error("expression", &fixup.span, format!("no relocation can subtract `{name}` here"))
                    .help("what is subtracted must be a label of this section, or of the same section as the other"))
            }
        }
    }

    fn store(&mut self, fixup: &Fixup, size: usize, value: i64) -> Outcome {
        let data = &mut self.sections.all[fixup.point.section].data[fixup.point.offset as usize..];
        data.iter_mut().zip(fitted(value, size, &fixup.span)?).for_each(|(place, byte)| *place = byte);
        Ok(())
    }

    fn relocate(&mut self, fixup: &Fixup, kind: RelocationKind, symbol: Option<SymbolId>, addend: i64) -> Outcome {
        let (section, offset) = (&mut self.sections.all[fixup.point.section], fixup.point.offset);
        if offset.saturating_add(kind.size() as u64) > section.data.len() as u64 {
            return Err(error("out-of-range", &fixup.span, "this relocation lies outside its section"));
        }
        section.relocations.push(Relocation { offset, kind, symbol, addend, span: fixup.span.clone() });
        Ok(())
    }

    /// Each symbol with its last value, at its own index.
    pub fn final_symbols(&mut self) -> Vec<Symbol> {
        let mut symbols: Vec<Symbol> = Vec::with_capacity(self.symbols.entries.len());
        for symbol in 0..self.symbols.entries.len() {
            let finished = self.final_symbol(symbol);
            symbols.push(self.reported(finished).unwrap_or_default());
        }
        for section in &self.sections.all {
            for used in section.relocations.iter().filter_map(|relocation| relocation.symbol) {
                symbols[used].is_temporary &= symbols[used].home != Home::Undefined;
            }
        }
        symbols
    }

    fn final_symbol(&mut self, id: SymbolId) -> Outcome<Symbol> {
        let mut entry = self.symbols.entries[id].clone();
        let place = |point: Point, more: i64| (Home::Section(point.section), point.offset.wrapping_add_signed(more));
        let (home, value) = match entry.definition {
            Definition::None => (Home::Undefined, 0),
            Definition::Label(point) => place(point, 0),
            Definition::Unallocated { is_lds, alignment } => (if is_lds { Home::Lds } else { Home::Common }, alignment),
            Definition::Variable(_) => match self.symbols.value(id, limits::EXPRESSION_DEPTH.most) {
                Ok(Sum { plus: None, minus: None, constant, .. }) => (Home::Absolute, constant as u64),
                Ok(Sum { plus: Some(base), minus: None, constant, .. })
                    if let Some(point) = self.symbols.point_of(base) =>
                {
                    // An alias is what its label is.
                    let base = &self.symbols.entries[base];
                    entry.kind = if entry.kind == elf::STT_NOTYPE { base.kind } else { entry.kind };
                    entry.size = entry.size.or(base.size.clone());
                    place(point, constant)
                }
                Err(failure @ Failure::Cycle(_)) => return Err(self.symbols.explain(failure, &entry.defined_at)),
                // Whatever uses it has its own error, or a relocation against what it stands for.
                _ => (Home::Undefined, 0),
            },
        };
        let is_placed = matches!(home, Home::Absolute | Home::Section(_));
        let binding = entry.binding.unwrap_or(if is_placed { elf::STB_LOCAL } else { entry.foreign_binding() });
        let is_declared = entry.binding.is_some() || matches!(home, Home::Common | Home::Lds);
        let size = entry.size.map_or(Ok(0), |size| self.number(size.0, &size.1));
        Ok(Symbol {
            size: self.reported(size).unwrap_or(0) as u64,
            is_temporary: !is_declared && (entry.is_unlisted || entry.name.starts_with(b".L") || !is_placed),
            name: entry.name,
            home,
            value,
            binding,
            kind: entry.kind,
            visibility: entry.visibility,
        })
    }
}
