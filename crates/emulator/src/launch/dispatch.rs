//! A launch that is ready to run.

use std::num::NonZero;
use std::sync::atomic::AtomicBool;
use std::thread;

use wavelens_base::{Error, Result, limits};
use wavelens_object::code_object::Abi;
use wavelens_object::{CodeObject, Function};

use super::image::{Image, Layout};
use super::packet::Packet;
use super::signature::Signature;
use super::{Argument, Launch, Pages, Setup};
use crate::checks::{self, Checks};
use crate::memory::{Missing, Region, Space};
use crate::schedule::{self, Failure, Stop};
use crate::{Fault, Probe, Related};

/// The kernel that a runtime launches once when it loads a code object.
const CONSTRUCTORS: &str = "amdgcn.device.init";

/// A kernel in memory, with its arguments.
pub struct Dispatch<'a> {
    launch: &'a mut Launch,
    setup: Setup,
    image: Image,
    arguments: Pages,
    missing: Missing,
    /// What messages call each buffer.
    names: Vec<String>,
}

/// What a run came to. The buffers hold what was stored until then.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// How many workgroups ran to their end.
    pub workgroups: u64,
    /// About how many instructions the waves ran. Waits and hints may be left out.
    pub instructions: u64,
    /// What the checks found, the accesses just past the end of a buffer, then what ended the run early.
    pub faults: Vec<Fault>,
    /// Whether the last of them has ended the run early.
    pub is_unfinished: bool,
}

impl<'a> Dispatch<'a> {
    /// Loads the code object, and runs its global constructors. Fails if the hardware, or its runtime, would refuse the launch.
    pub fn new(object: &CodeObject, kernel: &Function, launch: &'a mut Launch) -> Result<Dispatch<'a>> {
        limits::BUFFERS.check(launch.buffers.len() as u64)?;
        let mut missing = Missing::default();
        let mut image = Image::load(object, &mut missing)?;
        if let Some(constructors) = object.kernels().find(|it| it.name == CONSTRUCTORS && it.name != kernel.name) {
            let mut alone = Launch { most_steps: launch.most_steps, ..Launch::new(&[1], &[1]) };
            let mut first = Dispatch::in_image(object, constructors, &mut alone, image, missing)?;
            if let Some(fault) = first.run(1)?.faults.first() {
                return Err(Error::usage(format_args!("a global constructor fails: {}", fault.message)));
            }
            (image, missing) = (first.image, first.missing);
        }
        Dispatch::in_image(object, kernel, launch, image, missing)
    }

    fn in_image(
        object: &CodeObject,
        kernel: &Function,
        launch: &'a mut Launch,
        image: Image,
        mut missing: Missing,
    ) -> Result<Dispatch<'a>> {
        let mut signature = Signature::of(object, kernel)?;
        let entry = image.layout.address_of(kernel.section, kernel.address);
        let mut setup = Setup::new(kernel, entry, launch, &signature)?;
        let explicit = signature.pack(launch, !matches!(object.abi(), Abi::Hsa(..5)), &mut setup.lds)?;
        let (lds, processor) = (setup.lds, kernel.target.processor);
        if lds > processor.lds_per_unit().into() {
            let most = processor.lds_per_unit();
            return Err(
                signature.refusal(format_args!("the launch needs {lds} bytes of LDS, but {processor} has {most}"))
            );
        }
        let packet = Packet::new(&setup, &explicit, &signature.hidden, &mut missing)?;
        setup.point_at(&packet);
        let names = launch.buffers.iter().enumerate().map(|(index, (name, _))| {
            let is_its = |argument: &Argument| matches!(*argument, Argument::Pointer { buffer, .. } if buffer == index);
            let parameter =
                launch.arguments.iter().position(is_its).and_then(|at| signature.parameters.as_ref()?.get(at));
            match parameter.and_then(|parameter| parameter.name.as_ref()) {
                Some(stated) => format!("argument {name} (`{stated}`)"),
                None => format!("argument {name}"),
            }
        });
        Ok(Dispatch { names: names.collect(), launch, setup, image, arguments: packet.pages, missing })
    }

    /// The launch.
    pub fn launch(&self) -> &Launch {
        self.launch
    }

    /// The bytes of a workgroup's LDS.
    pub fn lds(&self) -> u64 {
        self.setup.lds
    }

    /// The bytes of a lane's scratch.
    pub fn scratch(&self) -> u64 {
        self.setup.scratch
    }

    /// The section of an address in memory, and the address that a listing shows for it.
    pub fn place_of(&self, address: u64) -> Option<(usize, u64)> {
        self.image.layout.place_of(address)
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.image.layout
    }

    /// How many threads are worth starting, if so many are allowed; by default, one for each core.
    pub fn threads(&self, allowed: Option<NonZero<usize>>) -> usize {
        match self.setup.workgroups() {
            1 => 1,
            workgroups => {
                let cores = || thread::available_parallelism().ok();
                allowed.or_else(cores).map_or(1, usize::from).min(workgroups.min(256) as usize)
            }
        }
    }

    /// Runs the grid on so many threads. With one, a run repeats exactly.
    pub fn run(&mut self, threads: usize) -> Result<Outcome> {
        self.run_on((0..threads.max(1)).map(|_| None).collect())
    }

    /// The same, and looks for races, missing waits, unwritten values and addresses past the end of LDS.
    pub fn run_checked(&mut self, threads: usize) -> Result<Outcome> {
        let (setup, shared) = (self.setup.clone(), checks::Shared::new(&self.names));
        let mut probes = Vec::from_iter((0..threads.max(1)).map(|_| Checks::new(&setup, &shared)));
        let (mut outcome, mut faults) = (self.run_probed(&mut probes)?, Vec::new());
        for found in checks::merged(probes) {
            let related = found.others.into_iter().filter_map(|(address, message)| {
                self.place_of(address).map(|(section, address)| Related { message, section, address })
            });
            let stop = Stop { cause: found.cause, wave: found.wave, site: found.site, count: found.count };
            faults.push(Fault { related: related.collect(), ..fault_of(stop, &self.image.layout)? });
        }
        outcome.faults.splice(..0, faults);
        Ok(outcome)
    }

    /// Runs the grid with a thread for each probe.
    pub fn run_probed(&mut self, probes: &mut [impl Probe]) -> Result<Outcome> {
        self.run_on(probes.iter_mut().map(|probe| Some(probe as _)).collect())
    }

    fn run_on(&mut self, probes: Vec<Option<&mut dyn Probe>>) -> Result<Outcome> {
        let Dispatch { launch, setup, image: Image { pages, layout }, arguments, missing, names } = self;
        let buffers = launch.buffers.iter_mut().zip(&*names);
        let space = Space {
            image: region("the code object", pages, layout.constant),
            arguments: region("the kernel's arguments", arguments, u64::MAX),
            buffers: buffers.map(|((_, buffer), name)| region(name, &mut buffer.pages, 0)).collect(),
            missing,
            code: &layout.code,
            wide_accesses: Default::default(),
        };
        let ran = schedule::run(setup, &space, launch.progress.as_deref(), probes);
        let written: Vec<_> = space.buffers.into_iter().map(|region| region.is_written.into_inner()).collect();
        launch.buffers.iter_mut().zip(written).for_each(|((_, buffer), is_written)| buffer.is_written = is_written);
        let last = match ran.failure {
            Some(Failure::Error(error)) => return Err(error),
            Some(Failure::Fault(stop)) => Some(stop),
            None => None,
        };
        let is_unfinished = last.is_some();
        let faults = ran.overruns.into_iter().chain(last).map(|stop| fault_of(stop, layout)).collect::<Result<_>>()?;
        Ok(Outcome { workgroups: ran.workgroups, instructions: ran.steps, faults, is_unfinished })
    }
}

fn region<'a>(name: &'a str, pages: &'a mut Pages, constant: u64) -> Region<'a> {
    let size = pages.bytes().len() as u64;
    Region { name, cells: pages.cells(), size, constant: constant.min(size) & !3, is_written: AtomicBool::new(false) }
}

fn fault_of(Stop { cause, wave, site, count }: Stop, layout: &Layout) -> Result<Fault> {
    let placed = site.and_then(|site| Some((site.instruction, layout.place_of(site.address)?)));
    let (instruction, (section, address)) = placed.ok_or_else(|| Error::damaged("the kernel has no instructions"))?;
    let subject = instruction.mnemonic().map_or_else(|| instruction.to_string(), |mnemonic| mnemonic.to_string());
    let message = wavelens_base::names::printable(format!("{subject} {}", cause.predicate).as_bytes()).into_owned();
    Ok(Fault { kind: cause.kind, message, section, address, count, wave, lane: cause.lane, related: Vec::new() })
}
