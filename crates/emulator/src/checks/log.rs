//! What the checks find: the first fault of each kind at each place, with a count.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Checks;
use crate::fault::Cause;
use crate::{FaultKind, Site, WaveId};

/// How many further instructions a finding names.
const MOST_OTHERS: usize = 12;

pub(crate) struct Found {
    pub cause: Box<Cause>,
    /// The address in memory of its instruction.
    pub address: u64,
    pub site: Option<Site>,
    /// The other instructions that have a part in it, and what each does.
    pub others: Vec<(u64, String)>,
    pub wave: WaveId,
    pub count: u64,
}

impl Found {
    fn is_race(&self) -> bool {
        matches!(self.cause.kind, FaultKind::LdsRace | FaultKind::GlobalRace)
    }

    fn places(&self) -> impl Iterator<Item = u64> {
        [self.address].into_iter().chain(self.others.iter().map(|&(address, _)| address))
    }
}

#[derive(Default)]
pub(super) struct Log {
    /// The wave and the instruction that run.
    pub wave: WaveId,
    pub address: u64,
    found: FxHashMap<(u64, FaultKind), Found>,
}

/// What follows the mnemonic in a message, and the other instruction.
pub(super) type Wording = (String, Option<(u64, String)>);

impl Log {
    /// The instruction that runs, in words from the start of the code object.
    #[inline]
    pub fn site(&self) -> u32 {
        (self.address.wrapping_sub(crate::Owner::Image.start()) / 4) as u32
    }

    #[cold]
    pub fn add(&mut self, kind: FaultKind, lane: Option<u32>, word: impl FnOnce() -> Wording) {
        let (wave, address) = (self.wave, self.address);
        let first = || {
            let (predicate, other) = word();
            Found {
                cause: Box::new(Cause { kind, predicate, lane }),
                address,
                site: None,
                others: Vec::from_iter(other),
                wave,
                count: 0,
            }
        };
        self.found.entry((address, kind)).or_insert_with(first).count += 1;
    }
}

/// What all threads have found, by address, without what only follows from the rest.
pub(crate) fn merged(threads: Vec<Checks>) -> Vec<Found> {
    let mut all = Vec::new();
    for Checks { log, plans, .. } in threads {
        let sites = FxHashMap::from_iter(plans.into_iter().flatten().map(|plan| (plan.site.address, plan.site)));
        all.extend(log.found.into_values().map(|found| Found { site: sites.get(&found.address).copied(), ..found }));
    }
    all.sort_by_key(|found| (found.address, found.cause.kind, found.wave));
    let races = all.iter().filter(|found| found.is_race());
    let racing = FxHashSet::from_iter(races.flat_map(Found::places));
    // A load that has won a race finds nothing written.
    all.retain(|found| {
        found.cause.kind != FaultKind::Uninitialized || !found.others.iter().any(|(load, _)| racing.contains(load))
    });

    let (mut kept, mut indices) = (Vec::<Found>::new(), FxHashMap::default());
    for found in all {
        // One missing barrier makes many pairs race, so those that share an access are one finding.
        let keys = found.places().take(if found.is_race() { 2 } else { 1 }).map(|place| (place, found.cause.kind));
        let keys = Vec::from_iter(keys);
        let index = keys.iter().find_map(|key| indices.get(key).copied()).unwrap_or(kept.len());
        let fresh = keys.into_iter().filter(|&key| *indices.entry(key).or_insert(index) == index);
        let fresh = Vec::from_iter(fresh.map(|(place, _)| place));
        let Some(first) = kept.get_mut(index) else {
            kept.push(found);
            continue;
        };
        first.count += found.count;
        for place in fresh {
            if first.others.len() < MOST_OTHERS && first.places().all(|known| known != place) {
                first.others.push((place, "this races too".into()));
            }
        }
    }
    kept
}
