//! Which registers hold a value that is still needed.

mod callees;
mod chains;
mod effects;
mod halves;
mod lanes;
mod masks;
mod values;

pub use effects::skips_lanes;

use std::ops::Index;

use callees::{Call, Callees};
use chains::{Chains, Goal, Origin};
use effects::{Action, Effect, Effects};
use halves::{Counts, Halves, WORDS, file_of, registers_in, words};
use lanes::{Lanes, Stretch};

use wavelens_base::{Error, Result, limits};
use wavelens_isa::{File, Part, Registers};
use wavelens_object::descriptor::Descriptor;
use wavelens_object::{CodeObject, Function};

use crate::flow::{Graph, RegisterSpan, Reversed, Solution};

/// A count of live registers in each file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pressure {
    /// VGPRs. One of which only a half is live counts in full.
    pub vgprs: u16,
    /// AGPRs.
    pub agprs: u16,
    /// Numbered SGPRs, without vcc and the other special ones.
    pub sgprs: u16,
}

impl Index<File> for Pressure {
    type Output = u16;

    fn index(&self, file: File) -> &u16 {
        match file {
            File::Vector => &self.vgprs,
            File::Accumulator => &self.agprs,
            File::Scalar => &self.sgprs,
        }
    }
}

impl From<Counts> for Pressure {
    fn from(counts: Counts) -> Pressure {
        let [sgprs, vgprs, agprs] = counts.0.map(|count| count as u16);
        Pressure { vgprs, agprs, sgprs }
    }
}

/// The most registers of a file that are live at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peak {
    /// How many.
    pub registers: u16,
    /// The index of the first instruction before which so many are live.
    pub instruction: usize,
}

/// The live registers of a function.
///
/// A register is live where it may hold a value that some lane will read. A vector write ends the life of the old
/// value only in the lanes that are on, and only in the half that it writes.
///
/// ```
/// # use wavelens_analysis::Liveness;
/// # use wavelens_analysis::flow::Graph;
/// # use wavelens_isa::{File, Target};
/// let target: Target = "gfx900".parse()?;
/// let lines = [
///     "v_mov_b32 v1, 0",
///     "s_and_saveexec_b64 s[0:1], vcc",
///     "v_mov_b32 v1, 1",
///     "s_or_b64 exec, exec, s[0:1]",
///     "ds_write_b32 v0, v1",
/// ];
/// let graph = Graph::of_instructions(target, lines.map(|line| target.assemble(line).unwrap()));
/// let liveness = Liveness::of_fragment(&graph);
/// assert_eq!(liveness.pressure()[1].vgprs, 2);
/// let v1 = graph.operands(0)[0].registers();
/// assert_eq!(liveness.definitions(4, v1), [0, 2]);
/// assert_eq!(liveness.peak(File::Scalar).map(|peak| peak.instruction), Some(2));
/// # Ok::<(), wavelens_isa::TargetError>(())
/// ```
pub struct Liveness {
    lanes: Lanes,
    effects: Effects,
    /// What each group of lanes needs when it enters its stretch.
    needed: Solution<Halves>,
    /// What may have been written when each stretch starts.
    written: Vec<Halves>,
    /// The registers that count.
    counted: Halves,
    pressure: Vec<Pressure>,
}

impl Liveness {
    /// Of a function of a code object, given its graph. A kernel starts with values only in the registers that a
    /// dispatch fills. The [pressure](Liveness::pressure) at a call includes the peak of the function that it calls.
    pub fn of(object: &CodeObject, function: &Function, graph: &Graph) -> Liveness {
        let inputs = function.descriptor().map_or(Halves::ALL, dispatched);
        let mut liveness = Liveness::with_inputs(graph, &inputs);
        for call in Call::all_in(function, graph, &liveness) {
            let during = object.remembered(Callees::of).during(&call);
            liveness.pressure[call.instruction] = during.counts().into();
        }
        liveness
    }

    /// Of code that may start with a value in any register.
    pub fn of_fragment(graph: &Graph) -> Liveness {
        Liveness::with_inputs(graph, &Halves::ALL)
    }

    /// Fails if the code is past [`limits::LANE_CHANGES`]. No register then counts as live.
    pub fn check(&self) -> Result<()> {
        limits::LANE_CHANGES.check(self.lanes.stretches.len() as u64).map_err(|refusal| {
            Error::new(refusal.kind(), format_args!("live registers are not shown: {}", refusal.message()))
        })
    }

    /// How many registers are live just before each instruction. None are in code that cannot run.
    pub fn pressure(&self) -> &[Pressure] {
        &self.pressure
    }

    /// The peak of a file; `None` if none of its registers is ever live.
    pub fn peak(&self, file: File) -> Option<Peak> {
        let (instruction, pressure) = self.pressure.iter().enumerate().rev().max_by_key(|(_, count)| count[file])?;
        Some(Peak { registers: pressure[file], instruction }).filter(|peak| peak.registers > 0)
    }

    /// The instructions whose writes to `registers` an instruction may see, by index. Empty for an input.
    pub fn definitions(&self, instruction: usize, registers: Registers) -> Vec<usize> {
        self.chains(Goal::Definitions).of_one(instruction, RegisterSpan::of(registers))
    }

    /// The instructions that may read what `registers` hold just after an instruction, by index.
    pub fn uses(&self, instruction: usize, registers: Registers) -> Vec<usize> {
        self.chains(Goal::Uses).of_one(instruction, RegisterSpan::of(registers))
    }

    /// [`Liveness::uses`] of single registers, which come by instruction. `None` if that takes more than `steps`.
    #[doc(hidden)]
    pub fn uses_of_each(&self, writes: &[(usize, Registers)], steps: usize) -> Option<Vec<Vec<usize>>> {
        let origin = |&(instruction, register)| Origin { instruction, span: RegisterSpan::of(register) };
        self.chains(Goal::Uses).of_each(&Vec::from_iter(writes.iter().map(origin)), steps)
    }

    fn chains(&self, goal: Goal) -> Chains<'_> {
        Chains { lanes: &self.lanes, effects: &self.effects, needed: &self.needed, goal }
    }

    /// The registers that are live just before an instruction, as runs of whole registers in order. A callee's are
    /// not among them.
    pub fn live_before(&self, instruction: usize) -> Vec<Registers> {
        let live = self.halves_before(instruction);
        let mut runs: Vec<Registers> = Vec::new();
        for number in
            (0..RegisterSpan::REGISTERS).filter(|number| live.contains(2 * number) || live.contains(2 * number + 1))
        {
            let next = RegisterSpan::scalar(number as u16, 1).registers();
            match runs.last_mut() {
                Some(run) if run.file == next.file && run.first + run.count == next.first => run.count += 1,
                _ => runs.push(next),
            }
        }
        runs
    }

    fn halves_before(&self, instruction: usize) -> Halves {
        let place = self.lanes.stretch_of(instruction);
        let mut live = Halves::NONE;
        self.sweep(place, |index, halves, _| {
            if index == instruction {
                live = halves.clone();
            }
        });
        live
    }

    fn with_inputs(graph: &Graph, inputs: &Halves) -> Liveness {
        let (lanes, effects) = (Lanes::follow(graph), Effects::of(graph));
        let mut counted = Halves::ALL;
        counted.remove(first_registers(File::Scalar, 256));
        counted.insert(first_registers(File::Scalar, graph.target().processor.sgpr_count()));
        let (needed, written) = (needed(&lanes, &effects), written(graph, &lanes, &effects, inputs));
        let mut liveness = Liveness { lanes, effects, needed, written, counted, pressure: Vec::new() };
        let mut pressure = vec![Pressure::default(); graph.instructions().len()];
        for place in 0..liveness.lanes.stretches.len() {
            liveness.sweep(place, |index, _, count| pressure[index] = count);
        }
        liveness.pressure = pressure;
        liveness
    }

    /// Visits the instructions of a stretch from the last to the first, with what is live before each.
    fn sweep(&self, place: usize, mut visit: impl FnMut(usize, &Halves, Pressure)) {
        let stretch = &self.lanes.stretches[place];
        if stretch.groups.is_empty() {
            return;
        }
        let [mut off, mut on] = [Halves::NONE; 2];
        for group in stretch.groups.iter().map(|&group| &self.lanes.groups[group]) {
            let needed = if group.is_on() { &mut on } else { &mut off };
            group.next.iter().filter_map(|&next| self.needed.after(next)).for_each(|next| needed.unite(next));
        }
        let (mut written, mut first_writes) = self.written_through(stretch, &self.written[place]);
        let mut tally = Tally { live: Halves::NONE, counts: Counts::default() };
        (0..WORDS).for_each(|word| tally.set(word, (on.0[word] | off.0[word]) & written.0[word]));
        for index in stretch.instructions.clone().rev() {
            while let Some((_, word, bits)) = first_writes.pop_if(|&mut (writer, ..)| writer == index) {
                written.0[word] &= !bits;
            }
            for effect in self.effects.at(index).iter().rev() {
                step_back(effect, true, &mut on);
                step_back(effect, false, &mut off);
                for (word, _) in words(effect.span.halves()) {
                    tally.set(word, (on.0[word] | off.0[word]) & written.0[word]);
                }
            }
            visit(index, &tally.live, tally.counts.into());
        }
    }

    /// The registers that count and may be written by the end of a stretch, and which instruction adds which.
    fn written_through(&self, stretch: &Stretch, before: &Halves) -> (Halves, Vec<(usize, usize, u64)>) {
        let mut written = Halves(std::array::from_fn(|word| before.0[word] & self.counted.0[word]));
        let mut first_writes = Vec::new();
        for index in stretch.instructions.clone() {
            let writes = self.effects.at(index).iter().filter(|effect| effect.action != Action::Read);
            for (word, bits) in writes.flat_map(|effect| words(effect.span.halves())) {
                let new = bits & self.counted.0[word] & !written.0[word];
                if new != 0 {
                    written.0[word] |= new;
                    first_writes.push((index, word, new));
                }
            }
        }
        (written, first_writes)
    }
}

/// A set that keeps count of its registers, by file.
struct Tally {
    live: Halves,
    counts: Counts,
}

impl Tally {
    #[inline]
    fn set(&mut self, word: usize, bits: u64) {
        let old = std::mem::replace(&mut self.live.0[word], bits);
        if old != bits {
            self.counts.0[file_of(word)] += registers_in(bits) - registers_in(old);
        }
    }
}

/// The registers that a dispatch fills.
fn dispatched(descriptor: Descriptor) -> Halves {
    let mut inputs = Halves::NONE;
    inputs.insert(first_registers(File::Scalar, descriptor.initial_sgprs()));
    inputs.insert(first_registers(File::Vector, descriptor.initial_vgprs()));
    inputs
}

fn first_registers(file: File, count: u32) -> RegisterSpan {
    RegisterSpan::of(Registers { file, first: 0, count: count as u16, part: Part::Whole })
}

/// Turns what lanes need after an effect into what they need before it.
#[inline]
fn step_back(effect: &Effect, is_on: bool, needed: &mut Halves) {
    match effect.action {
        Action::Read if effect.reaches(is_on) => needed.insert(effect.span),
        Action::Replace if effect.reaches(is_on) => needed.remove(effect.span),
        _ => {}
    }
}

/// What each group of lanes needs when it enters its stretch.
fn needed(lanes: &Lanes, effects: &Effects) -> Solution<Halves> {
    let mut needed = Solution::new(lanes);
    needed.solve(
        &Reversed(lanes),
        0..lanes.groups.len(),
        |_| Halves::NONE,
        |number, halves| {
            let group = &lanes.groups[number];
            let backwards = effects.within(lanes.stretches[group.stretch].instructions.clone()).iter().rev();
            backwards.for_each(|effect| step_back(effect, group.is_on(), halves));
        },
    );
    needed
}

/// What may have been written when each stretch starts. Compilers read registers that hold nothing yet, on paths where
/// the result does not matter, and those are not live.
fn written(graph: &Graph, lanes: &Lanes, effects: &Effects, inputs: &Halves) -> Vec<Halves> {
    let mut before = vec![Halves::NONE; lanes.stretches.len()];
    graph.solve(
        |block| if graph.blocks()[block].is_entry { inputs.clone() } else { Halves::ALL },
        |block, written| {
            let first = lanes.stretches.partition_point(|stretch| stretch.block < block);
            let stretches = lanes.stretches[first..].iter().take_while(|stretch| stretch.block == block);
            for (stretch, before) in stretches.zip(&mut before[first..]) {
                before.clone_from(written);
                let writes = effects.within(stretch.instructions.clone()).iter();
                writes.filter(|effect| effect.action != Action::Read).for_each(|effect| written.insert(effect.span));
            }
        },
    );
    before
}
