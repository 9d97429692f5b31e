//! Finds a value that nothing wrote, where it decides a store to a buffer, an address or a branch.
//!
//! An instruction that such a value reaches is run a second time, on a twin of the wave that has other garbage. The
//! bits in which the results differ are in doubt. So no instruction needs a rule for what it masks or selects away,
//! and whatever is reported truly depends on the garbage.

mod doubts;
mod memory;
mod plan;

use wavelens_isa::{File, Part, Registers};

use super::bounds::Space;
use super::log::Log;
use crate::launch::Setup;
use crate::memory::Data;
use crate::program::{Operation, Program};
use crate::wave::{FIRST_AGPR, Lanes, Wave, each_lane};
use crate::{Access, Effect, FaultKind, Owner, Site};
pub(super) use doubts::Doubts;
use doubts::Origin;
pub(super) use memory::Memory;
pub(super) use plan::{Flow, Plan};

pub(super) struct Twin {
    /// Only the registers of the instruction that runs are up to date.
    wave: Wave,
    decoder: Program,
    registers: Vec<u16>,
    left: Left,
    /// Which of its data a store sends next.
    data: usize,
    /// What an atomic sends, and the bits in doubt of what it has found in LDS or scratch, with their origin.
    sent: [Lanes; 2],
    found: Option<([Lanes; 2], Origin)>,
}

/// What is left to do once an instruction has run.
#[derive(Clone, Copy)]
enum Left {
    Nothing,
    Compare(Option<Origin>),
    /// An atomic's result may replace its data.
    Settle(Data),
}

impl Twin {
    pub fn new(setup: &Setup) -> Twin {
        let decoder = Program::new(setup.target, setup.registers, true);
        let (wave, sent) = (setup.empty_wave(), [Lanes::ZERO; 2]);
        Twin { wave, decoder, registers: Vec::new(), left: Left::Nothing, data: 0, sent, found: None }
    }

    pub fn plan(&self, site: &Site, wave: &Wave) -> Plan {
        let operation = self.decoder.decode(&site.instruction, site.address, wave.vgpr_msb);
        Plan::new(&site.instruction, operation.unwrap_or_else(Operation::Fault))
    }

    #[inline]
    pub fn before(&mut self, plan: &Plan, wave: &Wave, doubts: &mut Doubts, log: &mut Log) {
        if plan.is_relative || wave.is_indexing() || !plan.flow.pass(wave.exec() | plan.reach, doubts) {
            self.run(plan, wave, doubts, log);
        }
        if let Operation::Transfer(_) = plan.operation {
            self.start_transfer(plan, wave, doubts);
        }
    }

    /// Makes the twin's registers, and returns where the first doubt among its sources came from.
    fn imitate(&mut self, plan: &Plan, wave: &Wave, doubts: &Doubts) -> Option<Origin> {
        let Twin { wave: twin, registers, .. } = self;
        (twin.scalars, twin.mode, twin.vgpr_msb) = (wave.scalars, wave.mode, wave.vgpr_msb);
        for code in doubts
            .scalars
            .and(plan.flow.scalars_read)
            .iter()
            .chain(doubts.scalars.and(plan.flow.scalars_written).iter())
        {
            twin.set_scalar(code, wave.scalars[usize::from(code)] ^ doubts.scalar(code).0);
        }
        registers.clear();
        plan.moved(&plan.flow.read, wave, registers);
        let lanes = wave.exec() | plan.reach;
        // A destination that is partly kept is the least likely cause.
        let doubtful = registers.iter().filter(|&&register| doubts.lanes(register) & lanes != 0);
        let vector = doubtful.min_by_key(|register| plan.flow.written.contains(register)).map(|&it| doubts.origin(it));
        plan.moved(&plan.flow.written, wave, registers);
        for &register in &*registers {
            *twin.vector_mut(register) = *wave.vector(register);
            doubts.flip(register, twin.vector_mut(register));
        }
        vector.or_else(|| Some(doubts.scalar(doubts.scalars.and(plan.flow.scalars_read).iter().next()?).1))
    }

    #[inline(never)]
    fn run(&mut self, plan: &Plan, wave: &Wave, doubts: &mut Doubts, log: &mut Log) {
        let origin = self.imitate(plan, wave, doubts);
        let twin = &mut self.wave;
        let decided = match &plan.operation {
            Operation::Alu(operation) => {
                if twin.is_indexing() {
                    operation.run_indexed(twin)
                } else {
                    operation.run(twin)
                }
                return self.left = Left::Compare(origin);
            }
            Operation::CrossLane(operation) => {
                operation.run(twin);
                return self.left = Left::Compare(origin);
            }
            Operation::Branch { condition, .. } => {
                (condition.holds(twin) != condition.holds(wave)).then_some(("branches on", None))
            }
            Operation::Transfer(transfer) => {
                let switched = if plan.stores { twin.exec() ^ wave.exec() } else { 0 };
                twin.set_mask(Registers::EXEC_LO, wave.exec());
                let [own, other] = [wave, twin].map(|wave| transfer.first_addresses(wave));
                let is_moved = |&lane: &usize| own.addresses.of(lane) != other.addresses.of(lane);
                let moved = each_lane(own.lanes).find(is_moved).or(each_lane(own.lanes ^ other.lanes).next());
                let switched = each_lane(switched).next().map(|lane| ("has lanes that are turned on by", Some(lane)));
                moved.map(|lane| ("has an address that depends on", Some(lane))).or(switched)
            }
            Operation::ScalarTransfer(_) => origin.map(|_| ("has an address that depends on", None)),
            _ => origin.map(|_| ("jumps to", None)),
        };
        if let Some(((deed, lane), origin)) = decided.zip(origin) {
            self.report(deed, lane, origin, log);
            // One fault is one finding.
            doubts.scalars.remove(plan.flow.scalars_read);
            self.registers.iter().for_each(|&register| doubts.settle(register, !0));
        }
        doubts.scalars.remove(plan.flow.scalars_written);
    }

    fn start_transfer(&mut self, plan: &Plan, wave: &Wave, doubts: &mut Doubts) {
        self.data = 0;
        if let Some(Data { first, count, .. }) = plan.atomic.and(plan.outline.sent[0]) {
            self.found = None;
            self.sent.iter_mut().zip(first..).take(count).for_each(|(sent, register)| *sent = *wave.vector(register));
        }
        match plan.outline.written {
            None => {}
            Some(result) if plan.stores => self.left = Left::Settle(result),
            Some(Data { first, part, .. })
                if part != Part::Whole && plan.outline.keeps_other_half && doubts.lanes(first) & wave.exec() != 0 =>
            {
                let (mut bits, kept) = (doubts.bits(first), if part == Part::Low { 0xffff_0000 } else { 0xffff });
                each_lane(wave.exec()).for_each(|lane| bits[lane] &= kept);
                doubts.set(first, [&bits, &Lanes::ZERO], None);
            }
            Some(result) => settle(result, if plan.outline.is_verbatim { wave.exec() } else { !0 }, doubts),
        }
    }

    #[inline(always)]
    pub fn access(
        &mut self,
        space: Space,
        access: &Access,
        plan: &Plan,
        doubts: &mut Doubts,
        lds: &mut Memory,
        log: &mut Log,
    ) {
        let is_sure = matches!(access.effect, Effect::Load)
            && match space {
                Space::Global => true,
                Space::Lds => lds.is_settled(),
                Space::Scratch => doubts.scratch.is_settled(),
            };
        if !is_sure {
            self.carry(space, access, plan, doubts, lds, log);
        }
    }

    /// Moves doubts between registers and memory.
    fn carry(
        &mut self,
        space: Space,
        access: &Access,
        plan: &Plan,
        doubts: &mut Doubts,
        lds: &mut Memory,
        log: &mut Log,
    ) {
        let is_load = matches!(access.effect, Effect::Load);
        let site = log.site();
        let origin = if space == Space::Lds { Origin::Lds(site) } else { Origin::Scratch(site) };
        let sent = plan.outline.sent[self.data.min(1)].or(plan.outline.sent[0]);
        for index in 0..access.bytes.div_ceil(4) {
            let (bytes, word) = (access.bytes.min(4 * index + 4) - 4 * index, (access.first_word + index) as u16);
            let offset = |lane: usize| access.addresses.of(lane) as u32 as usize + 4 * index;
            if is_load {
                let memory = if space == Space::Lds { &*lds } else { &doubts.scratch };
                let Some(result) = plan.outline.written.filter(|_| plan.outline.is_verbatim) else { return };
                let loaded = |lane| memory.get(offset(lane), bytes, lane);
                if each_lane(access.lanes).any(|lane| loaded(lane) != 0) {
                    let mut bits = doubts.bits(result.first + word);
                    each_lane(access.lanes).for_each(|lane| bits[lane] |= loaded(lane) << shift_of(result));
                    doubts.set(result.first + word, [&bits, &Lanes::ZERO], Some(origin));
                }
                continue;
            }
            let sent = sent.filter(|sent| doubts.lanes(sent.first + word) & access.lanes != 0);
            let bits = sent.map(|sent| doubts.bits(sent.first + word).map(|bits| bits >> shift_of(sent)));
            let bits_of = |lane: usize| bits.as_ref().map_or(0, |bits| bits[lane] & u32::MAX >> (32 - 8 * bytes));
            if space == Space::Global {
                let lane = sent.and_then(|_| each_lane(access.lanes).find(|&lane| bits_of(lane) != 0));
                if let Some((sent, lane)) = sent.zip(lane) {
                    return self.report("stores", Some(lane), doubts.origin(sent.first + word), log);
                }
                continue;
            }
            let memory = if space == Space::Lds { &mut *lds } else { &mut doubts.scratch };
            if sent.is_some() || !memory.is_settled() {
                for lane in each_lane(access.lanes) {
                    let old = plan.atomic.map_or(0, |_| memory.get(offset(lane), bytes, lane));
                    if old != 0 {
                        self.found.get_or_insert(([Lanes::ZERO; 2], origin)).0[index % 2][lane] = old;
                    }
                    let kept = old & plan.kept_bits(self.sent[index % 2][lane]);
                    memory.set(offset(lane), bytes, lane, bits_of(lane) | kept);
                }
            }
        }
    }

    /// A store with two addresses is two accesses.
    pub fn next_access(&mut self, access: &Access) {
        if let Effect::Store(_) = access.effect {
            self.data += 1;
        }
    }

    #[inline]
    pub fn is_busy(&self) -> bool {
        !matches!(self.left, Left::Nothing)
    }

    pub fn after(&mut self, plan: &Plan, wave: &Wave, doubts: &mut Doubts) {
        match std::mem::replace(&mut self.left, Left::Nothing) {
            Left::Nothing => {}
            Left::Settle(result) => {
                settle(result, wave.exec(), doubts);
                let Some((found, origin)) = self.found.take() else { return };
                for (found, register) in found.iter().zip(result.first..).take(result.count) {
                    doubts.set(register, [&doubts.bits(register), found], Some(origin));
                }
            }
            Left::Compare(origin) => {
                // Without indexing the written registers come last; with it, the others have not changed.
                let is_moved = self.registers.len() > plan.flow.read.len() + plan.flow.written.len();
                for &register in &self.registers[if is_moved { 0 } else { plan.flow.read.len() }..] {
                    doubts.set(register, [wave.vector(register), self.wave.vector(register)], origin);
                }
                plan.flow.scalars_written.iter().for_each(|code| doubts.set_scalar(code, [wave, &self.wave], origin));
            }
        }
    }

    #[cold]
    fn report(&self, deed: &str, lane: Option<usize>, origin: Origin, log: &mut Log) {
        let target = self.wave.target;
        let register = |file, first| {
            let name = Registers { file, first, count: 1, part: Part::Whole }.name(target);
            (format!("{deed} a value that nothing wrote: it comes from {name}, as the wave found it"), None)
        };
        let load = |memory: &str, site: u32| {
            let other = (Owner::Image.start() + 4 * u64::from(site), "this loads it".into());
            (format!("{deed} a value that nothing wrote: it comes from {memory}"), Some(other))
        };
        log.add(FaultKind::Uninitialized, lane.map(|lane| lane as u32), || match origin {
            Origin::Scalar(code) => register(File::Scalar, code),
            Origin::Vector(number @ FIRST_AGPR..) if target.processor.has_agprs() => {
                register(File::Accumulator, number - FIRST_AGPR)
            }
            Origin::Vector(number) => register(File::Vector, number),
            Origin::Lds(site) => load("LDS", site),
            Origin::Scratch(site) => load("scratch", site),
        });
    }
}

fn settle(registers: Data, lanes: u64, doubts: &mut Doubts) {
    (registers.first..).take(registers.count).for_each(|register| doubts.settle(register, lanes));
}

fn shift_of(registers: Data) -> u32 {
    if registers.part == Part::High { 16 } else { 0 }
}
