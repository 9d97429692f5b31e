//! The job that holds two builds of a kernel against each other.

use wavelens_base::Result;
use wavelens_emulator::{Buffer, Launch, Number, Tolerance};
use wavelens_object::Input;
use wavelens_object::select::Pattern;
use wavelens_views::run::{Difference, Mismatch, Value};

use super::{Kernel, Run};
use crate::jobs::Item;
use crate::{Code, ReadOptions};

/// How many elements of a buffer a difference shows.
const SHOWN: usize = 3;

/// What one launch came to on two builds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compared {
    /// The run of the first build, whose results are in the launch.
    pub own: Run,
    /// The run of the other.
    pub other: Run,
    /// How many of the buffers either build stored to. With none, equal buffers prove nothing.
    pub written: usize,
    /// One for each buffer that differs.
    pub differences: Vec<Difference>,
}

impl Code {
    /// Its build of a kernel. Where its options leave a choice, the name and the target of that kernel decide.
    pub fn kernel_like(&self, kernel: &Kernel) -> Result<Kernel> {
        let ReadOptions { kernel: name, target, .. } = &self.options;
        let own_name = Some(&kernel.function.name).filter(|name| !name.is_empty());
        let like_name = name.clone().or(own_name.map(|name| Pattern::new(&String::from_utf8_lossy(name))));
        let like_target = target.or(Some(kernel.function.target));
        // Standard input can be read only once.
        let kept = |item: &Item| match item {
            Item::Path(path) if !path.is_file() && !path.is_dir() => Input::open(path).map(Item::Input),
            item => Ok(item.clone()),
        };
        let items = self.items.iter().map(kept).collect::<Result<Vec<_>>>()?;
        let choose = |kernel: &Option<Pattern>, target| {
            let options = ReadOptions { kernel: kernel.clone(), target, ..self.options.clone() };
            Code { items: items.clone(), options }.kernel()
        };
        choose(&like_name, *target)
            .or_else(|_| choose(&like_name, like_target))
            .or_else(|error| choose(name, *target).or_else(|_| choose(name, like_target)).map_err(|_| error))
    }
}

impl Kernel {
    /// Runs the launch as [`Kernel::run`] does, runs a copy of it on another build, and compares every buffer. With no
    /// tolerance, the bits must be the same. After a difference both run again, to find the stores that made it.
    pub fn run_against(&self, other: &Kernel, launch: &mut Launch, tolerance: Option<Tolerance>) -> Result<Compared> {
        // An edited kernel has no file of Triton's beside it.
        let like = |kernel: &Kernel, like: &Kernel| Kernel {
            triton: kernel.triton.clone().or_else(|| like.triton.clone()),
            ..kernel.clone()
        };
        let kernels = [like(self, other), like(other, self)];
        let (before, mut copy) = (launch.copy()?, launch.copy()?);
        let (own, other) = (kernels[0].run(launch)?, kernels[1].run(&mut copy)?);

        let pair = |buffer: usize| [launch.buffer(buffer), copy.buffer(buffer)];
        let written = Vec::from_iter((0..before.buffers.len()).filter(|&it| pair(it).iter().any(|it| it.is_written())));
        let surveys = written.iter().map(|&buffer| Survey::of(buffer, pair(buffer), tolerance));
        let surveys = Vec::from_iter(surveys.filter(|survey| survey.differing > 0));
        let shown = Vec::from_iter(surveys.iter().flat_map(|it| it.first.iter().map(|&index| (it.buffer, index))));
        let stores_of = |kernel: &Kernel| match shown.is_empty() {
            true => Ok(Vec::new()),
            false => kernel.rehearse(&before, |dispatch, threads| dispatch.last_stores(&shown, threads)),
        };
        let mut stores = [stores_of(&kernels[0])?.into_iter(), stores_of(&kernels[1])?.into_iter()];

        let difference = |Survey { buffer, differing, largest, first }| {
            let buffers = pair(buffer);
            let mismatch = |index| Mismatch {
                index: coordinates(index, buffers[0].shape()),
                values: [0, 1].map(|side| {
                    let store = stores[side].next().flatten().map(|it| (it, kernels[side].build().spot(it.place)));
                    let (element, bits) = (buffers[side].element(), buffers[side].bits_at(index));
                    Value { number: element.value(bits), element, bits, store }
                }),
            };
            Difference {
                buffer: before.buffers[buffer].0.clone(),
                builds: names(&kernels),
                elements: buffers[0].count(),
                differing,
                largest,
                first: first.into_iter().map(mismatch).collect(),
            }
        };
        Ok(Compared { own, other, written: written.len(), differences: surveys.into_iter().map(difference).collect() })
    }
}

/// The elements of one buffer that differ.
struct Survey {
    buffer: usize,
    differing: u64,
    largest: f64,
    first: Vec<u64>,
}

impl Survey {
    fn of(buffer: usize, pair: [&Buffer; 2], tolerance: Option<Tolerance>) -> Survey {
        let mut survey = Survey { buffer, differing: 0, largest: 0., first: Vec::new() };
        for index in pair[0].differences(pair[1], tolerance) {
            let distance = match pair.map(|buffer| number_at(buffer, index)) {
                [Number::Integer(own), Number::Integer(other)] => own.abs_diff(other) as f64,
                [own, other] => (own.as_float() - other.as_float()).abs(),
            };
            survey.largest = std::cmp::max_by(survey.largest, distance, f64::total_cmp);
            survey.differing += 1;
            survey.first.extend((survey.first.len() < SHOWN).then_some(index));
        }
        survey
    }
}

fn number_at(buffer: &Buffer, index: u64) -> Number {
    buffer.element().value(buffer.bits_at(index))
}

/// An element's index in each dimension.
fn coordinates(index: u64, shape: &[u64]) -> Vec<u64> {
    (0..shape.len()).map(|axis| index / shape[axis + 1..].iter().product::<u64>() % shape[axis]).collect()
}

/// Each build's file, with its target and its name where those differ.
fn names(kernels: &[Kernel; 2]) -> [String; 2] {
    let [own, other] = kernels.each_ref().map(Kernel::function);
    kernels.each_ref().map(|Kernel { object, function, .. }| {
        let target = (own.target != other.target).then(|| function.target.to_string());
        let name = (own.name != other.name).then(|| String::from_utf8_lossy(&function.name).into_owned());
        let parts = [Some(object.origin().file.to_string()), target, name].into_iter().flatten();
        Vec::from_iter(parts.filter(|part| !part.is_empty())).join(", ")
    })
}
