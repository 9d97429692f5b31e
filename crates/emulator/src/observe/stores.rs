//! Which store gave an element of a buffer its value.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use wavelens_base::Result;

use super::Place;
use crate::wave::{Wave, each_lane};
use crate::{Access, Dispatch, Effect, Owner, Probe, Site, WaveId};

/// One lane's store or atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Store {
    /// The instruction.
    pub place: Place,
    /// The wave that ran it.
    pub wave: WaveId,
    /// The lane. A scalar store has lane 0.
    pub lane: u32,
}

impl Dispatch<'_> {
    /// Runs the grid, and gives the last store to each of these elements, if there was one. An element is the index of
    /// a buffer, and an index in it.
    pub fn last_stores(&mut self, elements: &[(usize, u64)], threads: usize) -> Result<Vec<Option<Store>>> {
        let watched = Vec::from_iter(elements.iter().map(|&(buffer, index)| {
            let (start, bytes) = (Owner::Buffer(buffer).start(), self.launch().buffer(buffer).place(index).0);
            start + bytes.start as u64..start + bytes.end as u64
        }));
        let last = Mutex::new(vec![None; watched.len()]);
        let watcher = |_| Watcher { watched: &watched, last: &last, running: Default::default() };
        self.run_probed(&mut Vec::from_iter((0..threads.max(1)).map(watcher)))?;
        let placed = |seen: Option<Seen>| {
            let (address, wave, lane) = seen?;
            Some(Store { place: self.place_of(address)?, wave, lane })
        };
        Ok(last.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().map(placed).collect())
    }
}

/// The address of an instruction, the wave and the lane.
type Seen = (u64, WaveId, u32);

struct Watcher<'a> {
    watched: &'a [Range<u64>],
    last: &'a Mutex<Vec<Option<Seen>>>,
    running: (u64, WaveId),
}

impl Probe for Watcher<'_> {
    fn before(&mut self, id: WaveId, site: &Site, _: &Wave) {
        self.running = (site.address, id);
    }

    fn access(&mut self, access: &Access) {
        if matches!(access.effect, Effect::Load) {
            return;
        }
        let (address, wave) = self.running;
        for (index, watched) in self.watched.iter().enumerate() {
            let reaching = watched.start + 1 - access.bytes as u64..watched.end;
            if let Some(lane) = each_lane(access.lanes).filter(|&it| reaching.contains(&access.addresses.of(it))).last()
            {
                self.last.lock().unwrap_or_else(PoisonError::into_inner)[index] = Some((address, wave, lane as u32));
            }
        }
    }
}
