//! The checks that watch a run: for missing waits, races, unwritten values, and addresses past the end of LDS.
//!
//! They are on by default, so where one cannot tell, it stays quiet.

mod bounds;
mod log;
mod races;
mod stretch;
mod unwritten;
mod waits;

use std::ops::Range;

use rustc_hash::FxHashMap;
use wavelens_analysis::check::{Counted, InFlight};

use bounds::Reach;
use log::Log;
pub(crate) use log::merged;
pub(crate) use races::Shared;
use stretch::Stretch;

use crate::launch::Setup;
use crate::wave::{GPR_INDEXING, Wave};
use crate::{Access, Probe, Site, WaveId};

/// All checks, for the waves of one thread.
pub(crate) struct Checks<'a> {
    setup: &'a Setup,
    /// By the index of the site.
    plans: Vec<Option<Plan>>,
    /// By the index of their first site.
    stretches: Vec<Option<Stretch>>,
    /// The rest of a stretch that could not be passed over.
    watched: Range<usize>,
    groups: Vec<Group>,
    /// The index of each workgroup that runs, and those that are free.
    places: FxHashMap<[u32; 3], usize>,
    free: Vec<usize>,
    /// The workgroup that ran last, and its index.
    current: Option<([u32; 3], usize)>,
    /// The indices of the workgroup and of the site that run.
    running: (usize, usize),
    races: races::Finder<'a>,
    twin: unwritten::Twin,
    log: Log,
}

/// What the checks have worked out about an instruction.
struct Plan {
    counted: Counted,
    flow: unwritten::Plan,
    site: Site,
}

#[derive(Default)]
struct Group {
    waves: Vec<Member>,
    races: races::Group,
    lds: unwritten::Memory,
}

#[derive(Default)]
struct Member {
    in_flight: InFlight,
    /// How many of its instructions the counters have taken.
    counted: u64,
    races: races::Member,
    doubts: unwritten::Doubts,
}

impl Plan {
    /// Whether m0 may move its registers.
    #[inline(always)]
    fn is_moved(&self, wave: &Wave) -> bool {
        self.flow.is_relative || wave.mode & GPR_INDEXING != 0
    }
}

impl<'a> Checks<'a> {
    pub fn new(setup: &'a Setup, shared: &'a Shared) -> Checks<'a> {
        Checks {
            setup,
            plans: Vec::new(),
            stretches: Vec::new(),
            watched: 0..0,
            groups: Vec::new(),
            places: FxHashMap::default(),
            free: Vec::new(),
            current: None,
            running: (0, 0),
            races: races::Finder::new(setup, shared),
            twin: unwritten::Twin::new(setup),
            log: Log::default(),
        }
    }

    #[inline]
    fn place_of(&mut self, workgroup: [u32; 3]) -> usize {
        match self.current {
            Some((current, place)) if current == workgroup => place,
            _ => self.current.insert((workgroup, self.places[&workgroup])).1,
        }
    }

    #[inline(always)]
    fn check_access(&mut self, access: &Access, reach: Reach) {
        let (place, site) = self.running;
        let (Some(plan), group) = (&self.plans[site], &mut self.groups[place]) else { return };
        let (member, log) = (&mut group.waves[self.log.wave.wave as usize], &mut self.log);
        let (is_copy, returns) = (plan.counted.loads_to_lds(), plan.flow.has_result());
        self.races.access(reach, access, (is_copy, returns), &mut member.races, &mut group.races, log);
        self.twin.access(reach.space, access, &plan.flow, &mut member.doubts, &mut group.lds, log);
    }

    #[inline(never)]
    fn check_mixed_access(&mut self, access: &Access) {
        for (lanes, reach) in bounds::sorted(access, self.setup, &mut self.log) {
            if lanes != 0 {
                self.check_access(&Access { lanes, ..*access }, reach);
            }
        }
    }

    /// What is left to check once an instruction has run.
    #[inline(never)]
    fn finish(&mut self, id: WaveId, site: &Site, wave: &Wave) {
        let place = self.place_of(id.workgroup);
        let (Some(plan), group) = (&self.plans[site.index], &mut self.groups[place]) else { return };
        let member = &mut group.waves[id.wave as usize];
        self.twin.after(&plan.flow, wave, &mut member.doubts);
        self.races.after(&mut member.races, &mut group.races);
    }

    #[cold]
    fn plan(&mut self, site: &Site, wave: &Wave) {
        self.plans.resize_with(self.plans.len().max(site.index + 1), || None);
        let (counted, flow) = (Counted::new(site.instruction, wave.vgpr_msb), self.twin.plan(site, wave));
        self.plans[site.index] = Some(Plan { counted, flow, site: *site });
    }

    #[cold]
    fn plan_stretch(&mut self, first: usize, sites: &[Option<Site>], wave: &Wave) {
        let mut end = first;
        for site in sites.iter().map_while(Option::as_ref) {
            if self.plans.get(site.index).is_none_or(Option::is_none) {
                self.plan(site, wave);
            }
            if !self.plans[site.index].as_ref().is_some_and(Stretch::takes) {
                break;
            }
            end += 1;
        }
        self.stretches.resize_with(self.stretches.len().max(first + 1), || None);
        self.stretches[first] = Some(Stretch::of(self.plans[first..end].iter().flatten()));
    }
}

impl Probe for Checks<'_> {
    fn wave_started(&mut self, id: WaveId, _: &Wave) {
        if id.wave == 0 {
            let place = self.free.pop().unwrap_or(self.groups.len());
            self.groups.resize_with(self.groups.len().max(place + 1), Group::default);
            self.places.insert(id.workgroup, place);
            self.current = Some((id.workgroup, place));
            let group = &mut self.groups[place];
            group.waves.resize_with(self.setup.waves(), Member::default);
            group.races.start(self.setup.lds);
            group.lds.start(self.setup.lds, 1);
        }
        let place = self.place_of(id.workgroup);
        let member = &mut self.groups[place].waves[id.wave as usize];
        member.in_flight.clear();
        member.races = self.races.member(id);
        member.doubts.start(self.setup);
    }

    fn pass_over(&mut self, id: WaveId, sites: &[Option<Site>], wave: &Wave) -> usize {
        let Some(&Some(Site { index, .. })) = sites.first() else { return 0 };
        if self.stretches.get(index).is_none_or(Option::is_none) {
            self.plan_stretch(index, sites, wave);
        }
        if self.watched.next() == Some(index) {
            return 0;
        }
        self.watched = 0..0;
        let place = self.place_of(id.workgroup);
        let Some(stretch) = self.stretches[index].as_ref().filter(|stretch| stretch.length > 0) else { return 0 };
        let member = &mut self.groups[place].waves[id.wave as usize];
        if stretch.pass(wave, &member.in_flight, &mut member.doubts) {
            return stretch.length;
        }
        self.watched = index + 1..index + stretch.length;
        0
    }

    fn before(&mut self, id: WaveId, site: &Site, wave: &Wave) {
        if self.plans.get(site.index).is_none_or(Option::is_none) {
            self.plan(site, wave);
        }
        let place = self.place_of(id.workgroup);
        let (Some(plan), group) = (&self.plans[site.index], &mut self.groups[place]) else { return };
        let member = &mut group.waves[id.wave as usize];
        (self.running, self.log.wave, self.log.address) = ((place, site.index), id, site.address);
        if member.in_flight.minds(&plan.counted) || plan.is_moved(wave) {
            waits::check(plan, wave, member, &mut group.races, &mut self.log);
        }
        self.twin.before(&plan.flow, wave, &mut member.doubts, &mut self.log);
    }

    fn access(&mut self, access: &Access) {
        match Reach::of_all(access, self.setup) {
            _ if access.lanes == 0 => {}
            Some(reach) => self.check_access(access, reach),
            None => self.check_mixed_access(access),
        }
        self.twin.next_access(access);
    }

    fn after(&mut self, id: WaveId, site: &Site, wave: &Wave) {
        if self.twin.is_busy() || self.races.is_busy() {
            self.finish(id, site, wave);
        }
    }

    fn barrier_signalled(&mut self, id: WaveId, barrier: i32) {
        let place = self.place_of(id.workgroup);
        self.groups[place].waves[id.wave as usize].races.signal(barrier);
    }

    fn barrier_completed(&mut self, workgroup: [u32; 3], barrier: i32) {
        let place = self.place_of(workgroup);
        let Group { waves, races, .. } = &mut self.groups[place];
        self.races.complete(barrier, races, waves.iter().map(|member| &member.races));
    }

    fn barrier_passed(&mut self, id: WaveId, barrier: i32) {
        let place = self.place_of(id.workgroup);
        let group = &mut self.groups[place];
        self.races.pass(barrier, &mut group.waves[id.wave as usize].races, &group.races);
    }

    fn wave_ended(&mut self, id: WaveId) {
        let place = self.place_of(id.workgroup);
        let group = &mut self.groups[place];
        group.waves[id.wave as usize].races.end(&mut group.races);
    }

    fn workgroup_ended(&mut self, workgroup: [u32; 3]) {
        self.free.extend(self.places.remove(&workgroup));
    }
}
