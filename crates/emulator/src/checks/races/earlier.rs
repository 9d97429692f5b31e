//! The writes to a word that its last write does not stand for.
//!
//! What races with a store mostly races with the next store to the same bytes too. That is not so if the next is an
//! atomic, which races with less, or if it stores the same value.

use super::order::{Order, PENDING, Stamp, WAVE_BITS};

#[derive(Clone, Copy, Default)]
pub struct Earlier {
    /// One with no bytes is none.
    pub writes: [Stamp; 3],
    /// A bit for each wave that has stored what the last write did, in its workgroup and with no barrier between.
    agreeing: u32,
}

fn bit_of(stamp: &Stamp) -> u32 {
    1 << (stamp.wave % (1 << WAVE_BITS))
}

impl Earlier {
    pub fn is_empty(&self) -> bool {
        self.writes.iter().all(|write| write.bytes == 0)
    }

    /// Whether a wave would read the same whether or not the last write has happened.
    pub fn agrees(&self, read: &Stamp, last: &Stamp) -> bool {
        read.shares_workgroup(last) && self.agreeing & bit_of(read) != 0
    }

    pub fn enter(&mut self, last: &mut Stamp, now: Stamp, order: &Order) {
        let is_repeat = now.is(Stamp::SILENT) && !last.is(Stamp::SILENT | Stamp::ATOMIC) && !now.is(Stamp::ATOMIC);
        if is_repeat && now.bytes == last.bytes && now.shares_workgroup(last) && !order.follows(&now, last) {
            self.agreeing |= bit_of(&now);
            return self.add(now, &now, order);
        }
        let mut replaced = std::mem::replace(last, now);
        // Those who agreed with it could no longer be told from the others.
        replaced.manner |= if std::mem::take(&mut self.agreeing) != 0 { Stamp::SILENT } else { 0 };
        for write in self.writes.iter_mut().chain([&mut replaced]) {
            let is_alike = write.wave == now.wave && write.is(Stamp::ATOMIC) && !now.is(Stamp::ORDERS | Stamp::SILENT);
            if !now.is(Stamp::ATOMIC) || is_alike || write.is(Stamp::ORDERS) || write.time < order.all {
                write.bytes &= !now.bytes;
            }
        }
        self.add(replaced, &now, order);
    }

    /// It takes the place of the one that the fewest accesses could race with.
    fn add(&mut self, write: Stamp, now: &Stamp, order: &Order) {
        // Atomics race with a store alone, so they never crowd out the last one.
        let stores = self.writes.iter().chain([&write]).filter(|it| it.bytes != 0 && !it.is(Stamp::ATOMIC)).count();
        let worth = |write: &Stamp| {
            let is_last_store = stores == 1 && !write.is(Stamp::ATOMIC);
            let is_open = !order.follows(now, write) || !write.is(Stamp::ATOMIC | Stamp::SILENT);
            (write.bytes != 0, write.time == PENDING, is_last_store, is_open, !write.shares_workgroup(now), write.time)
        };
        let least = self.writes.iter_mut().min_by_key(|write| worth(write));
        least.filter(|least| worth(least) <= worth(&write)).into_iter().for_each(|least| *least = write);
    }
}
