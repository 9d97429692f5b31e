//! Finds two accesses to one byte that nothing orders, in LDS and in memory, whichever of them comes first.

mod earlier;
mod history;
mod order;
mod phases;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::*};
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use wavelens_analysis::check::MISSING_WAIT;

use super::bounds::{Reach, Space};
use super::log::Log;
use crate::launch::Setup;
use crate::schedule::WORKGROUP;
use crate::wave::each_lane;
use crate::{Access, Effect, FaultKind, Owner, WaveId};
use history::History;
use order::{Order, PENDING, Stamp, WAVE_BITS};
use phases::Lds;

/// Memory has a history for so many bytes at a time.
const PAGE: u64 = 1024;
const LOCKS: usize = 251;
/// The most that the histories of memory may take.
const MOST_BYTES: usize = 2 << 30;
/// A buffer that a thread has read so many words of, with no store to it, is taken for an input until there is one.
const READS_OF_AN_INPUT: u64 = 1 << 16;

/// What all threads know of memory.
pub(crate) struct Shared {
    clock: AtomicU64,
    pages: Vec<Mutex<FxHashMap<u64, History>>>,
    bytes: AtomicUsize,
    /// The code object, then each buffer: what messages call it, and whether it has been written.
    regions: Vec<(String, AtomicBool)>,
}

/// Looks for races on one thread.
pub(super) struct Finder<'a> {
    setup: &'a Setup,
    shared: &'a Shared,
    /// For each region, how many words have been read.
    reads: Vec<u64>,
    /// What the instruction that runs has read in a way that may order its wave, each with whether it is sure to.
    watched: Vec<(Space, u64, bool)>,
    is_full: bool,
}

#[derive(Default)]
pub(super) struct Group {
    lds: Lds,
    /// The latest [`Order::all`] of its waves.
    all: u32,
    /// When its barrier last completed, and `all` at that time.
    completed: (u32, u32),
}

#[derive(Default)]
pub(super) struct Member {
    stamp: Stamp,
    order: Order,
    /// Its pending loads to LDS, each with its number, its [`Stamp::copy`] and the words that it writes.
    copies: VecDeque<(u64, u8, Vec<u32>)>,
}

impl Shared {
    pub fn new(buffers: &[String]) -> Shared {
        let names = ["the code object".to_owned()].into_iter().chain(buffers.iter().cloned());
        Shared {
            clock: AtomicU64::new(0),
            pages: (0..LOCKS).map(|_| Mutex::default()).collect(),
            bytes: AtomicUsize::new(0),
            regions: names.map(|name| (name, AtomicBool::new(false))).collect(),
        }
    }

    /// When the clock has run out, everything is ordered: see [`stamped`].
    fn tick(&self) -> u32 {
        (self.clock.fetch_add(1, SeqCst) + 1).min(u64::from(PENDING) - 1) as u32
    }

    fn region_of(&self, address: u64) -> Option<usize> {
        match Owner::of(address) {
            Owner::Image => Some(0),
            Owner::Buffer(index) => Some(index + 1).filter(|&region| region < self.regions.len()),
            _ => None,
        }
    }

    fn pages_with(&self, page: u64) -> std::sync::MutexGuard<'_, FxHashMap<u64, History>> {
        self.pages[(page % LOCKS as u64) as usize].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A time as a stamp has it.
fn stamped(time: u64) -> u32 {
    time.min(u64::from(PENDING) - 2) as u32
}

impl Group {
    pub fn start(&mut self, lds: u64) {
        self.lds.start(lds);
        (self.all, self.completed) = (0, (0, 0));
    }
}

impl Member {
    pub fn signal(&mut self, barrier: i32) {
        self.stamp.manner |= if barrier == WORKGROUP { Stamp::SIGNALLED } else { 0 };
    }

    pub fn start_copy(&mut self, number: u64) {
        let copy = self.copies.back().map_or(0, |(_, latest, _)| latest.wrapping_add(1));
        self.copies.push_back((number, copy, Vec::new()));
    }

    pub fn is_copying(&self) -> bool {
        !self.copies.is_empty()
    }

    /// The loads to LDS that a wait has retired count as written now.
    pub fn land(&mut self, group: &mut Group, is_retired: impl Fn(u64) -> bool) {
        while let Some((_, copy, words)) = self.copies.pop_front_if(|(number, ..)| is_retired(*number)) {
            for word in words {
                let is_own = |it: &&mut Stamp| (it.wave, it.time, it.copy) == (self.stamp.wave, PENDING, copy);
                for write in group.lds.history.writes_mut(word as usize).filter(is_own) {
                    (write.time, write.copy) = (self.stamp.time, 0);
                    write.manner = write.manner & !Stamp::SIGNALLED | self.stamp.manner;
                }
            }
        }
    }

    pub fn end(&mut self, group: &mut Group) {
        self.land(group, |_| true);
        self.order = Order::LAST;
    }

    /// It comes after all that its workgroup has done until a time, and all that any has until another.
    fn follow(&mut self, group: u32, all: u32) {
        self.order = Order { all: self.order.all.max(all), group, signalled: group };
        if !self.stamp.is(Stamp::SIGNALLED) {
            self.stamp.time = stamped(group.into());
        }
    }
}

impl<'a> Finder<'a> {
    pub fn new(setup: &'a Setup, shared: &'a Shared) -> Finder<'a> {
        Finder { setup, shared, reads: vec![0; shared.regions.len()], watched: Vec::new(), is_full: false }
    }

    pub fn member(&self, WaveId { workgroup: [x, y, z], wave }: WaveId) -> Member {
        let [width, height, _] = self.setup.grid;
        let workgroup = z.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(x);
        let (wave, time) = (workgroup << WAVE_BITS | wave, stamped(self.shared.clock.load(SeqCst)));
        Member { stamp: Stamp { wave, time, ..Stamp::default() }, ..Member::default() }
    }

    pub fn complete<'m>(&self, barrier: i32, group: &mut Group, members: impl Iterator<Item = &'m Member>) {
        if barrier == WORKGROUP {
            group.lds.forget(&members.map(|member| member.order).fold(Order::LAST, Order::least));
            group.completed = (self.shared.tick(), group.all);
        }
    }

    pub fn pass(&self, barrier: i32, member: &mut Member, group: &Group) {
        if barrier != WORKGROUP {
            return member.follow(self.shared.tick(), group.all);
        }
        let (Member { stamp, order, .. }, (time, all)) = (member, group.completed);
        *order = Order { all: order.all.max(all), group: order.group.max(time), signalled: order.group };
        (stamp.time, stamp.manner) = (stamped(order.group.into()), 0);
    }

    /// `is_copy` says that the instruction loads to LDS, and `returns` that it writes registers.
    #[inline(always)]
    pub fn access(
        &mut self,
        Reach { space, span }: Reach,
        access: &Access,
        (is_copy, returns): (bool, bool),
        member: &mut Member,
        group: &mut Group,
        log: &mut Log,
    ) {
        let manner = match access.effect {
            _ if space == Space::Scratch => return,
            Effect::Load if access.is_coherent => {
                return self
                    .watched
                    .extend(each_lane(access.lanes).map(|lane| (space, access.addresses.of(lane), false)));
            }
            Effect::Load => 0,
            Effect::Store(_) if access.is_coherent && !is_copy => Stamp::WRITES | Stamp::ATOMIC,
            Effect::Store(_) => Stamp::WRITES,
            Effect::Atomic if returns => {
                self.watched.push((space, 0, true));
                Stamp::WRITES | Stamp::ATOMIC | Stamp::UPDATES | Stamp::ORDERS
            }
            Effect::Atomic => Stamp::WRITES | Stamp::ATOMIC | Stamp::UPDATES,
        };
        let site = log.site();
        let mut now = Stamp { site, manner: member.stamp.manner | manner, ..member.stamp };
        let race = if space == Space::Lds {
            if let Some((_, copy, words)) = member.copies.back_mut().filter(|_| is_copy) {
                let firsts = each_lane(access.lanes).map(|lane| access.addresses.of(lane) as u32);
                words.extend(firsts.flat_map(|first| first / 4..(first + access.bytes as u32).div_ceil(4)));
                (now.time, now.copy) = (PENDING, *copy);
            }
            group.lds.access(access, span, now, &member.order)
        } else {
            self.in_memory(access, now, &member.order, log)
        };
        if let Some((lane, earlier)) = race {
            self.report(access.addresses.of(lane), lane as u32, now, earlier, log);
        }
    }

    fn in_memory(&mut self, access: &Access, now: Stamp, order: &Order, log: &mut Log) -> Option<(usize, Stamp)> {
        let (race, crossing) = self.in_pages(access, 0, now, order, log);
        let rest = Access { lanes: crossing, ..*access };
        race.or(if crossing == 0 { None } else { self.in_pages(&rest, access.bytes as u64 - 1, now, order, log).0 })
    }

    /// Enters each lane in the page of one of its bytes. Also gives the lanes that go on into the next page.
    fn in_pages(
        &mut self,
        access: &Access,
        byte: u64,
        now: Stamp,
        order: &Order,
        log: &mut Log,
    ) -> (Option<(usize, Stamp)>, u64) {
        let (shared, writes) = (self.shared, now.is(Stamp::WRITES));
        let page_of = |lane: usize, byte: u64| access.addresses.of(lane).wrapping_add(byte) / PAGE;
        let (mut left, mut race, mut crossing) = (access.lanes, None, 0);
        while let Some(first) = each_lane(left).next() {
            let address = access.addresses.of(first);
            let Some(region) = shared.region_of(address) else { break };
            let is_written = &shared.regions[region].1;
            match is_written.load(Acquire) {
                true => {}
                false if writes => is_written.store(true, Release),
                false if self.reads[region] > READS_OF_AN_INPUT => break,
                false => {}
            }
            let (page, mut lanes) = (page_of(first, byte), 0u64);
            for lane in each_lane(left).take_while(|&lane| page_of(lane, byte) == page) {
                lanes |= 1 << lane;
                crossing |= u64::from(page_of(lane, access.bytes as u64 - 1) != page) << lane;
            }
            left &= !lanes;
            self.reads[region] += u64::from(lanes.count_ones()) * access.bytes.div_ceil(4) as u64;

            let mut pages = shared.pages_with(page);
            let history = if self.is_full { pages.get_mut(&page) } else { Some(pages.entry(page).or_default()) };
            let Some(history) = history else { continue };
            if !self.is_full {
                history.reserve(PAGE as usize / 4, writes);
            }
            race = race.or(history.record_access(page * PAGE, &Access { lanes, ..*access }, now, order));
            let added = history.take_growth();
            if added > 0 && shared.bytes.fetch_add(added, Relaxed) > MOST_BYTES && !self.is_full {
                self.is_full = true;
                let predicate = "touches more memory than is watched for races; run fewer workgroups to check it all";
                log.add(FaultKind::Unchecked, None, || (predicate.into(), None));
            }
        }
        (race, crossing)
    }

    #[inline]
    pub fn is_busy(&self) -> bool {
        !self.watched.is_empty()
    }

    /// Only once a load has run is the store that it has read sure to be in the history.
    pub fn after(&mut self, member: &mut Member, group: &mut Group) {
        let (shared, own) = (self.shared, member.stamp.wave);
        let is_foreign = |write: &Stamp| write.wave != own || write.is(Stamp::UPDATES | Stamp::SILENT);
        let orders = |&&(space, address, is_sure): &&(Space, u64, bool)| match space {
            _ if is_sure => true,
            Space::Lds => group.lds.history.last_write(address as u32 as usize / 4).is_some_and(is_foreign),
            _ if !shared.region_of(address).is_some_and(|region| shared.regions[region].1.load(Acquire)) => false,
            _ if shared.bytes.load(Relaxed) > MOST_BYTES => true,
            _ => {
                let (pages, word) = (shared.pages_with(address / PAGE), (address % PAGE / 4) as usize);
                pages.get(&(address / PAGE)).and_then(|page| page.last_write(word)).is_some_and(is_foreign)
            }
        };
        if let Some(&(space, ..)) = self.watched.iter().find(orders) {
            let time = shared.tick();
            group.all = if space == Space::Lds { group.all } else { time };
            member.follow(time, group.all);
        }
        self.watched.clear();
    }

    #[cold]
    fn report(&self, address: u64, lane: u32, now: Stamp, earlier: Stamp, log: &mut Log) {
        let verb = |stamp: Stamp| match () {
            _ if stamp.is(Stamp::UPDATES) => "updates",
            _ if stamp.is(Stamp::WRITES) => "writes",
            _ => "reads",
        };
        let region = self.shared.region_of(address);
        let kind = match region {
            Some(_) => FaultKind::GlobalRace,
            None if earlier.wave == now.wave => FaultKind::TooSoon(&MISSING_WAIT),
            None => FaultKind::LdsRace,
        };
        log.add(kind, Some(lane), || {
            let name = region.map_or("LDS", |region| &self.shared.regions[region].0);
            let offset = address.wrapping_sub(Owner::of(address).start()) as i64;
            let ([width, height, _], number) = (self.setup.grid, earlier.wave >> WAVE_BITS);
            let workgroup = [number % width, number / width % height, number / width / height];
            let wave = WaveId { workgroup, wave: earlier.wave % (1 << WAVE_BITS) };
            let rival = match () {
                _ if earlier.time == PENDING => "a pending load to LDS still writes".into(),
                _ if now.shares_workgroup(&earlier) => {
                    format!("another wave {} with no barrier between", verb(earlier))
                }
                _ => format!("another workgroup {} with nothing to order them", verb(earlier)),
            };
            let other = (Owner::Image.start() + 4 * u64::from(earlier.site), format!("{wave} {} it", verb(earlier)));
            (format!("{} offset {offset} of {name}, which {rival}", verb(now)), Some(other))
        });
    }
}
