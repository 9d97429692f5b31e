//! How often each instruction ran, and how well it used its lanes, the banks of LDS and the lines of memory.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::AddAssign;

use wavelens_base::Result;
use wavelens_isa::Processor;
use wavelens_object::Function;

use super::{Place, banks};
use crate::wave::{Wave, each_lane};
use crate::{Access, Dispatch, Owner, Probe, Site, WaveId};

/// The totals of an instruction, or of several, over all their executions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Count {
    /// How many times a wave executed it.
    pub hits: u64,
    /// The lanes of those waves. It is 0 unless this is a vector instruction.
    pub lanes: u64,
    /// Those of them that were on.
    pub active_lanes: u64,
    /// The cycles that it lost to bank conflicts in LDS.
    pub conflicts: u64,
    /// The cache lines that a vector instruction touched, outside LDS and scratch.
    pub lines: u64,
    /// The fewest lines that could have held the same bytes.
    pub needed_lines: u64,
}

impl Count {
    /// The lines that it touched beyond those that it needed.
    pub fn excess_lines(&self) -> u64 {
        self.lines - self.needed_lines
    }

    /// A rough weight, and no time: one for each hit, each conflict and each excess line.
    pub fn cost(&self) -> u64 {
        self.hits + self.conflicts + self.excess_lines()
    }
}

impl AddAssign for Count {
    fn add_assign(&mut self, other: Count) {
        self.hits += other.hits;
        self.lanes += other.lanes;
        self.active_lanes += other.active_lanes;
        self.conflicts += other.conflicts;
        self.lines += other.lines;
        self.needed_lines += other.needed_lines;
    }
}

impl Sum for Count {
    fn sum<I: Iterator<Item = Count>>(counts: I) -> Count {
        let mut total = Count::default();
        counts.for_each(|count| total += count);
        total
    }
}

/// The figures of each instruction that ran.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts(BTreeMap<Place, Count>);

impl Counts {
    /// The instructions, by section and address.
    pub fn iter(&self) -> impl Iterator<Item = (Place, Count)> {
        self.0.iter().map(|(&place, &count)| (place, count))
    }

    /// Those of one function, by address.
    pub fn within(&self, function: &Function) -> impl Iterator<Item = (u64, Count)> {
        let places = (function.section, function.address)..(function.section, function.end());
        self.0.range(places).map(|(&(_, address), &count)| (address, count))
    }

    /// The figures of one instruction; zeros if it never ran.
    pub fn at(&self, place: Place) -> Count {
        self.0.get(&place).copied().unwrap_or_default()
    }
}

impl Dispatch<'_> {
    /// Runs the grid and counts, up to its end or to a fault that ends it.
    pub fn count(&mut self, threads: usize) -> Result<Counts> {
        let mut counters = Vec::from_iter((0..threads.max(1)).map(|_| Counter::default()));
        self.run_probed(&mut counters)?;
        let mut counts = Counts::default();
        for (address, count) in counters.into_iter().flat_map(|counter| counter.sites) {
            if let Some(place) = self.place_of(address).filter(|_| count.hits > 0) {
                *counts.0.entry(place).or_default() += count;
            }
        }
        Ok(counts)
    }
}

#[derive(Default)]
struct Counter {
    /// The address and the figures of each site, by its index.
    sites: Vec<(u64, Count)>,
    /// The index of the site that is running, if it is a vector instruction.
    running: Option<(usize, Processor)>,
    /// The first and the last address of each piece of memory that it has touched.
    touched: Vec<(u64, u64)>,
}

impl Probe for Counter {
    fn before(&mut self, _: WaveId, site: &Site, wave: &Wave) {
        if site.index >= self.sites.len() {
            self.sites.resize(site.index + 1, Default::default());
        }
        let (address, count) = &mut self.sites[site.index];
        *address = site.address;
        count.hits += 1;
        if site.is_vector() {
            count.lanes += wave.lanes() as u64;
            count.active_lanes += u64::from(wave.exec().count_ones());
        }
        self.running = site.is_vector().then_some((site.index, wave.target.processor));
    }

    fn access(&mut self, access: &Access) {
        let Some((index, processor)) = self.running else { return };
        let mut in_lds = 0;
        for lane in each_lane(access.lanes) {
            let address = access.addresses.of(lane);
            match Owner::of(address) {
                Owner::Lds => in_lds |= 1 << lane,
                Owner::Scratch | Owner::Nothing => {}
                _ => self.touched.push((address, address + access.bytes as u64 - 1)),
            }
        }
        self.sites[index].1.conflicts += banks::conflicts(processor, access, in_lds);
    }

    fn after(&mut self, _: WaveId, site: &Site, wave: &Wave) {
        if self.touched.is_empty() {
            return;
        }
        let (count, line) = (&mut self.sites[site.index].1, u64::from(wave.target.processor.cache_line()));
        self.touched.sort_unstable();
        count.lines += covered(self.touched.iter().map(|&(first, last)| (first / line, last / line)));
        count.needed_lines += covered(self.touched.drain(..)).div_ceil(line);
    }
}

/// How many numbers lie in any of these spans, which include both ends and come sorted.
fn covered(spans: impl Iterator<Item = (u64, u64)>) -> u64 {
    let (mut count, mut end) = (0, 0);
    for (first, last) in spans {
        count += (last + 1).saturating_sub(first.max(end));
        end = end.max(last + 1);
    }
    count
}
