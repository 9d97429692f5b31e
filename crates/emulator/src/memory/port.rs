//! A wave's way to memory. Every access passes here, and is held to its bounds.

use std::array;
use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering, fence};

use super::Addresses;
use super::blocks::Blocks;
use super::cells::Place;
use super::space::{Owner, SPARE_BYTES, Space, offset_in};
use crate::fault::{Cause, Executed};
use crate::simd::vectorized;
use crate::wave::{Lanes, each_lane};
use crate::{Access, Effect, FaultKind, Probe};

/// The addresses of one access.
pub(crate) struct Request {
    pub addresses: Addresses,
    pub lanes: u64,
    /// At each address: 1, 2, or up to four words.
    pub bytes: usize,
    pub first_word: usize,
    pub is_coherent: bool,
}

impl Default for Request {
    fn default() -> Request {
        Request { addresses: Addresses::default(), lanes: 0, bytes: 4, first_word: 0, is_coherent: false }
    }
}

/// Memory that no other thread sees: a workgroup's LDS, or the scratch of a wave's lanes, one after the other.
#[derive(Clone, Copy)]
pub(crate) struct Local<'a> {
    /// Its words, and one more.
    pub cells: &'a [AtomicU32],
    /// In bytes; of scratch, for each lane.
    pub size: u64,
}

pub(crate) struct Port<'a, 'p> {
    pub space: &'a Space<'a>,
    pub lds: Local<'a>,
    pub scratch: Local<'a>,
    pub probe: Option<&'a mut (dyn Probe + 'p)>,
    /// Whether other threads run too.
    pub is_shared: bool,
    /// Whether memory may have changed.
    pub has_written: bool,
    /// The first lane of this instruction that has gone past the end of a buffer.
    pub overrun: Cell<Option<Stray>>,
}

/// An access outside the kernel's memory.
#[derive(Clone, Copy)]
pub(crate) struct Stray {
    address: u64,
    bytes: u8,
    lane: u8,
    writes: bool,
}

/// The addresses at which an access lies wholly inside one piece of memory.
#[derive(Clone, Copy, Default)]
struct Window<'a> {
    start: u64,
    count: u64,
    cells: &'a [AtomicU32],
    /// Where in the cells the first address lies, and how much further for each lane.
    skipped: usize,
    per_lane: usize,
    is_shared: bool,
}

impl<'a> Window<'a> {
    #[inline(always)]
    fn has(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.count
    }

    #[inline(always)]
    fn place(&self, address: u64, lane: usize, words: usize) -> Option<Place<'a>> {
        let offset = self.has(address).then_some(address.wrapping_sub(self.start))?;
        let at = self.skipped + offset as usize + lane * self.per_lane;
        Some(Place { cells: &self.cells[at / 4..at / 4 + words + 1], shift: at % 4 * 8, is_shared: self.is_shared })
    }
}

impl<'a> Port<'a, '_> {
    /// Fills the lanes of as many words as the request has. One or two bytes come with what follows them.
    pub fn load(&mut self, request: &Request, words: &mut [Lanes]) -> Executed {
        match words.len() {
            1 => load_words::<1>(self, request, &mut words.as_chunks_mut().0[0]),
            2 => load_words::<2>(self, request, &mut words.as_chunks_mut().0[0]),
            3 => load_words::<3>(self, request, &mut words.as_chunks_mut().0[0]),
            4 => load_words::<4>(self, request, &mut words.as_chunks_mut().0[0]),
            _ => unreachable!("an access has up to four words"),
        }
    }

    /// The same, inside a caller that has chosen the vector unit.
    #[inline(always)]
    pub fn load_words<const N: usize>(&mut self, request: &Request, words: &mut [Lanes; N]) -> Executed {
        self.tell(request, Effect::Load);
        let space = self.space;
        let _alone = (N > 1 && request.is_coherent && self.may_tear(request)).then(|| space.wide_accesses.write());
        let left = match self.blocks(request, false) {
            Some(blocks) => blocks.load(request.lanes, words),
            None => request.lanes,
        };
        let result = if left == 0 { Ok(()) } else { self.load_lanes(request, left, words) };
        fence(Ordering::Acquire);
        result
    }

    #[inline(never)]
    fn load_lanes<const N: usize>(&self, request: &Request, lanes: u64, words: &mut [Lanes; N]) -> Executed {
        self.each::<N>(request, lanes, false, |lane, place| {
            let loaded = place.map_or([0; N], Place::read);
            words.iter_mut().zip(loaded).for_each(|(word, loaded)| word[lane] = loaded);
        })
    }

    pub fn store(&mut self, request: &Request, words: &[Lanes]) -> Executed {
        self.tell(request, Effect::Store(words));
        self.has_written = true;
        let space = self.space;
        let _with_others = self.may_tear(request).then(|| space.wide_accesses.read());
        fence(Ordering::Release);
        match words.len() {
            1 if request.bytes < 4 => self.each::<1>(request, request.lanes, true, |lane, place| {
                place.into_iter().for_each(|place| place.write_bytes(words[0][lane], request.bytes));
            }),
            1 => store_words::<1>(self, request, &words.as_chunks().0[0]),
            2 => store_words::<2>(self, request, &words.as_chunks().0[0]),
            3 => store_words::<3>(self, request, &words.as_chunks().0[0]),
            4 => store_words::<4>(self, request, &words.as_chunks().0[0]),
            _ => unreachable!("an access has up to four words"),
        }
    }

    #[inline(never)]
    fn store_lanes<const N: usize>(&self, request: &Request, lanes: u64, words: &[Lanes; N]) -> Executed {
        self.each::<N>(request, lanes, true, |lane, place| {
            if let Some(place) = place {
                place.write::<N>(array::from_fn(|index| words[index][lane]));
            }
        })
    }

    /// Lane by lane, replaces a value by what `new_of` makes of the lane and that value, and keeps it in `old`.
    pub fn update(&mut self, request: &Request, old: &mut [Lanes; 2], new_of: &dyn Fn(usize, u64) -> u64) -> Executed {
        self.tell(request, Effect::Atomic);
        let is_misaligned = |&lane: &usize| !request.addresses.of(lane).is_multiple_of(request.bytes as u64);
        if let Some(lane) = each_lane(request.lanes).find(is_misaligned) {
            let place = self.describe(request.addresses.of(lane));
            let predicate = format_args!("needs a multiple of {} as its address, but has {place}", request.bytes);
            return Err(Cause::new(FaultKind::Misaligned, predicate).in_lane(lane));
        }
        let (space, mut has_changed) = (self.space, false);
        let _alone = self.may_tear(request).then(|| space.wide_accesses.write());
        fence(Ordering::Release);
        let result = self.each::<1>(request, request.lanes, true, |lane, place| {
            let (before, after) = place.map_or((0, 0), |place| place.update(request.bytes, |old| new_of(lane, old)));
            (old[0][lane], old[1][lane]) = (before as u32, (before >> 32) as u32);
            has_changed |= before != after;
        });
        fence(Ordering::Acquire);
        self.has_written |= has_changed;
        result
    }

    /// How many bytes there are from an address in shared memory to the end of its owner.
    pub fn room_at(&self, address: u64) -> u64 {
        let owner = Owner::of(address);
        self.space.region(owner).map_or(0, |region| region.size.saturating_sub(address.wrapping_sub(owner.start())))
    }

    #[inline(always)]
    fn tell(&mut self, request: &Request, effect: Effect) {
        if let Some(probe) = &mut self.probe {
            let Request { ref addresses, lanes, bytes, first_word, is_coherent } = *request;
            probe.access(&Access { effect, addresses, lanes, bytes, first_word, is_coherent });
        }
    }

    fn may_tear(&self, request: &Request) -> bool {
        let is_local = |lane: usize| matches!(Owner::of(request.addresses.of(lane)), Owner::Lds | Owner::Scratch);
        self.is_shared && request.bytes > 4 && !each_lane(request.lanes).all(is_local)
    }

    /// The memory that the base of the request's addresses belongs to.
    #[inline(always)]
    fn blocks<'r, const N: usize>(&'r self, request: &'r Request, writes: bool) -> Option<Blocks<'r, N>> {
        let (base, offsets) = request.addresses.narrow().filter(|_| request.bytes == 4 * N && request.lanes != 0)?;
        let words = |cells: &'a [AtomicU32], size: u64| cells.get(..size as usize / 4);
        if base == Owner::Lds.start() {
            return Blocks::new(words(self.lds.cells, self.lds.size)?, 0, offsets);
        }
        let owner = Owner::of(base);
        let region = self.space.region(owner).filter(|region| !writes || region.constant == 0)?;
        if writes {
            region.note_write();
        }
        Blocks::new(words(region.cells, region.size)?, base.wrapping_sub(owner.start()) as i64, offsets)
    }

    /// Visits some lanes, each with its place. Past the end of LDS there is none: the hardware reads 0 and writes nothing.
    #[inline(always)]
    fn each<const N: usize>(
        &self,
        request: &Request,
        lanes: u64,
        writes: bool,
        mut visit: impl FnMut(usize, Option<Place>),
    ) -> Executed {
        let mut window = Window::default();
        for lane in each_lane(lanes) {
            let address = request.addresses.of(lane);
            if !window.has(address) {
                window = self.window(Owner::of(address), request.bytes as u64, writes);
            }
            let place = match window.place(address, lane, N) {
                None => {
                    let stray = Stray { address, bytes: request.bytes as u8, lane: lane as u8, writes };
                    self.spare(stray)?.and_then(|window| window.place(address, lane, N))
                }
                place => place,
            };
            visit(lane, place);
        }
        Ok(())
    }

    #[inline(always)]
    fn window(&self, owner: Owner, bytes: u64, writes: bool) -> Window<'a> {
        let within = |cells, skipped: u64, size: u64| Window {
            start: owner.start() + skipped,
            count: (size + 1).saturating_sub(skipped + bytes),
            cells,
            skipped: skipped as usize,
            ..Window::default()
        };
        match (owner, self.space.region(owner)) {
            (Owner::Lds, _) => within(self.lds.cells, 0, self.lds.size),
            (Owner::Scratch, _) => {
                Window { per_lane: self.scratch.size as usize, ..within(self.scratch.cells, 0, self.scratch.size) }
            }
            (_, Some(region)) if writes => {
                region.note_write();
                Window { is_shared: self.is_shared, ..within(region.cells, region.constant, region.size) }
            }
            (_, Some(region)) => within(region.cells, 0, region.size),
            (_, None) => Window::default(),
        }
    }

    /// Where an access goes that has missed its window. Just past the end of a buffer a GPU would go on too, so that
    /// is noted and gets bytes that belong to nothing.
    #[cold]
    fn spare(&self, stray: Stray) -> Executed<Option<Window<'a>>> {
        let owner = Owner::of(stray.address);
        let end = stray.address.wrapping_sub(owner.start()).saturating_add(stray.bytes.into());
        match (owner, self.space.region(owner)) {
            (Owner::Lds, _) => Ok(None),
            (Owner::Buffer(_), Some(region)) if end <= region.size + SPARE_BYTES => {
                self.overrun.set(self.overrun.get().or(Some(stray)));
                Ok(Some(Window {
                    start: owner.start(),
                    count: end,
                    cells: region.cells,
                    is_shared: true,
                    ..Window::default()
                }))
            }
            _ => Err(self.cause_of(stray)),
        }
    }

    #[cold]
    pub fn cause_of(&self, Stray { address, bytes, lane, writes }: Stray) -> Box<Cause> {
        if let Some(name) = self.space.missing.name_at(address) {
            return Cause::new(FaultKind::Unsupported, format_args!("needs {name}")).in_lane(lane.into());
        }
        let verb = if writes { "writes" } else { "reads" };
        let remark = if self.room_at(address) >= bytes.into() { "; that place is read-only" } else { "" };
        let (amount, place) = (wavelens_base::wording::counted(bytes, "byte"), self.describe(address));
        Cause::new(FaultKind::OutOfBounds, format_args!("{verb} {amount} at {place}{remark}")).in_lane(lane.into())
    }

    fn describe(&self, address: u64) -> String {
        match Owner::of(address) {
            Owner::Lds => offset_in((address as i32).into(), "LDS", self.lds.size),
            Owner::Scratch => offset_in((address as i32).into(), "the lane's scratch", self.scratch.size),
            _ => self.space.describe(address),
        }
    }
}

vectorized! {
    fn load_words<const N: usize>(port: &mut Port, request: &Request, words: &mut [Lanes; N]) -> Executed {
        port.load_words(request, words)
    }
}

vectorized! {
    fn store_words<const N: usize>(port: &Port, request: &Request, words: &[Lanes; N]) -> Executed {
        let left = match port.blocks(request, true) {
            Some(blocks) => blocks.store(request.lanes, words),
            None => request.lanes,
        };
        if left == 0 { Ok(()) } else { port.store_lanes(request, left, words) }
    }
}
