//! The nodes of a graph that an analysis has yet to visit.

/// A set of places in some order of the nodes, given out in sweeps from the lowest to the highest.
pub(crate) struct Worklist {
    words: Vec<u64>,
    count: usize,
    cursor: usize,
}

impl Worklist {
    /// An empty one, with room for the places below `places`.
    pub fn new(places: usize) -> Worklist {
        Worklist { words: vec![0; places / 64 + 1], count: 0, cursor: 0 }
    }

    #[inline]
    pub fn insert(&mut self, place: usize) {
        let (word, bit) = (&mut self.words[place / 64], 1 << (place % 64));
        if *word & bit == 0 {
            *word |= bit;
            self.count += 1;
        }
    }

    /// Makes the next sweep start at a place, which saves a search where those below it are not due.
    pub fn resume_at(&mut self, place: usize) {
        self.cursor = place;
    }

    /// Takes out the next place.
    #[inline]
    pub fn pop(&mut self) -> Option<usize> {
        self.count = self.count.checked_sub(1)?;
        loop {
            let ahead = self.words[self.cursor / 64] >> (self.cursor % 64);
            if ahead != 0 {
                let place = self.cursor + ahead.trailing_zeros() as usize;
                self.words[place / 64] &= !(1 << (place % 64));
                self.cursor = place + 1;
                return Some(place);
            }
            self.cursor = (self.cursor / 64 + 1) % self.words.len() * 64;
        }
    }
}
