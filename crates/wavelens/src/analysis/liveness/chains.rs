//! From a read to the writes that it may see, and from a write to the reads.

use rustc_hash::FxHashSet;

use super::Liveness;
use super::effects::Action;
use crate::flow::Span;
use crate::isa::Registers;

impl Liveness {
    /// The instructions whose writes to `registers` an instruction may see, by index. Empty for an input.
    pub fn definitions(&self, instruction: usize, registers: Registers) -> Vec<usize> {
        self.search(instruction, Span::of(registers), false, &mut { usize::MAX }).unwrap_or_default()
    }

    /// The instructions that may read what `registers` hold just after an instruction, by index.
    pub fn uses(&self, instruction: usize, registers: Registers) -> Vec<usize> {
        self.uses_within(instruction, registers, &mut { usize::MAX }).unwrap_or_default()
    }

    /// The same, with the work taken from `steps`; `None` once they run out.
    pub(crate) fn uses_within(
        &self,
        instruction: usize,
        registers: Registers,
        steps: &mut usize,
    ) -> Option<Vec<usize>> {
        self.search(instruction, Span::of(registers), true, steps)
    }

    fn search(&self, origin: usize, span: Span, forward: bool, steps: &mut usize) -> Option<Vec<usize>> {
        let mut found = Vec::new();
        for number in span.numbers() {
            self.follow(origin, span.common(Span::scalar(number as u16, 1)), forward, steps, &mut found)?;
        }
        found.sort_unstable();
        found.dedup();
        Some(found)
    }

    /// Follows one register, or one half of it, and looks only at the effects on that register.
    fn follow(
        &self,
        origin: usize,
        span: Span,
        forward: bool,
        steps: &mut usize,
        found: &mut Vec<usize>,
    ) -> Option<()> {
        let (lanes, stretch) = (&self.lanes, &self.lanes.stretches[self.lanes.stretch_of(origin)]);
        let all_lanes = self.effects.at(origin).iter().any(|effect| effect.ignores_exec && effect.span.overlaps(span));
        let rest = if forward { origin + 1..stretch.instructions.end } else { stretch.instructions.start..origin };
        let groups = stretch.groups.iter().filter(|&&group| all_lanes || lanes.groups[group].is_on());
        let mut due: Vec<_> = groups.map(|&group| (group, rest.clone(), span)).collect();
        let (on_register, mut seen) = (self.effects.on_register(span.numbers().start), FxHashSet::default());
        'paths: while let Some((group, rest, mut span)) = due.pop() {
            let group = &lanes.groups[group];
            let place = |instruction| on_register.partition_point(|&(index, _)| index < instruction);
            let mut effects = on_register[place(rest.start)..place(rest.end)].iter();
            *steps = steps.checked_sub(1)?;
            while let Some(&(index, effect)) = if forward { effects.next() } else { effects.next_back() } {
                *steps = steps.checked_sub(1)?;
                if !effect.reaches(group.is_on()) || !span.overlaps(effect.span) {
                    continue;
                }
                if (effect.action == Action::Read) == forward {
                    found.push(index);
                }
                if effect.action == Action::Replace {
                    let Some(other_half) = span.without(effect.span).next() else { continue 'paths };
                    span = other_half;
                }
            }
            for &other in if forward { &group.next } else { &group.previous } {
                let is_dead = forward && !span.halves().any(|half| self.needed[other].contains(half));
                if !is_dead && seen.insert((other, span.halves())) {
                    due.push((other, lanes.stretches[lanes.groups[other].stretch].instructions.clone(), span));
                }
            }
        }
        Some(())
    }
}
