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
        let (lanes, stretch) = (&self.lanes, &self.lanes.stretches[self.lanes.stretch_of(origin)]);
        let all_lanes = self.effects.at(origin).iter().any(|effect| effect.ignores_exec && effect.span.overlaps(span));
        let rest = if forward { origin + 1..stretch.instructions.end } else { stretch.instructions.start..origin };
        let groups = stretch.groups.iter().filter(|&&group| all_lanes || lanes.groups[group].is_on());
        let mut due: Vec<_> = groups.map(|&group| (group, rest.clone(), span)).collect();
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        'paths: while let Some((group, mut rest, span)) = due.pop() {
            let group = &lanes.groups[group];
            let mut spans = vec![span];
            while let Some(index) = if forward { rest.next() } else { rest.next_back() } {
                *steps = steps.checked_sub(1)?;
                for effect in self.effects.at(index).iter().filter(|effect| effect.reaches(group.is_on())) {
                    if !spans.iter().any(|span| span.overlaps(effect.span)) {
                        continue;
                    }
                    if (effect.action == Action::Read) == forward {
                        found.push(index);
                    }
                    if effect.action == Action::Replace {
                        spans = spans.iter().flat_map(|span| span.without(effect.span)).collect();
                    }
                }
                if spans.is_empty() {
                    continue 'paths;
                }
            }
            for &other in if forward { &group.next } else { &group.previous } {
                let instructions = &lanes.stretches[lanes.groups[other].stretch].instructions;
                let new = spans.iter().filter(|span| seen.insert((other, span.halves())));
                due.extend(new.map(|&span| (other, instructions.clone(), span)));
            }
        }
        found.sort_unstable();
        found.dedup();
        Some(found)
    }
}
