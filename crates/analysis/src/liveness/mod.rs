//! Which registers hold a value that is still needed.

mod band;
mod bitset;
mod callees;
mod chains;
mod effects;
mod halves;
mod lanes;
mod masks;
mod values;

use std::ops::Index;

use band::Band;
use callees::{Call, Callees};
use chains::{Chains, Goal, Origin};
use effects::Effects;
use halves::{Counts, Halves};
use lanes::Lanes;

use wavelens_base::{Error, Result, limits};
use wavelens_isa::{File, Part, Registers};
use wavelens_object::descriptor::Descriptor;
use wavelens_object::{CodeObject, Function};

use crate::flow::{Graph, RegisterSpan};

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

    #[inline]
    fn index(&self, file: File) -> &u16 {
        match file {
            File::Vector => &self.vgprs,
            File::Accumulator => &self.agprs,
            File::Scalar => &self.sgprs,
        }
    }
}

impl Pressure {
    #[inline(always)]
    fn add(&mut self, counts: Counts) {
        let [sgprs, vgprs, agprs] = counts.by_file();
        *self = Pressure { vgprs: self.vgprs + vgprs, agprs: self.agprs + agprs, sgprs: self.sgprs + sgprs };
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
    bands: Vec<Band>,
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
            liveness.pressure[call.instruction] = Pressure::default();
            liveness.pressure[call.instruction].add(during.counts());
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
    #[inline]
    pub fn pressure(&self) -> &[Pressure] {
        &self.pressure
    }

    /// The peak of a file; `None` if none of its registers is ever live.
    pub fn peak(&self, file: File) -> Option<Peak> {
        let counts = self.pressure.iter().map(|pressure| pressure[file]);
        let registers = counts.clone().max().filter(|&most| most > 0)?;
        Some(Peak { registers, instruction: counts.into_iter().position(|count| count == registers)? })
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
        Chains { lanes: &self.lanes, effects: &self.effects, bands: &self.bands, goal }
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
        let mut live = Halves::NONE;
        self.bands.iter().for_each(|band| band.add_live_before(&self.lanes, &self.effects, instruction, &mut live));
        live
    }

    fn with_inputs(graph: &Graph, inputs: &Halves) -> Liveness {
        let (lanes, effects) = (Lanes::follow(graph), Effects::of(graph));
        let mut counted = Halves::ALL;
        counted.remove(first_registers(File::Scalar, 256));
        counted.insert(first_registers(File::Scalar, graph.target().processor.sgpr_count()));
        let bands = Band::all_of(graph, &lanes, &effects, &counted, inputs);
        let mut pressure = vec![Pressure::default(); graph.instructions().len()];
        bands.iter().for_each(|band| band::add_pressure(band, &lanes, &effects, &mut pressure));
        Liveness { lanes, effects, bands, pressure }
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
