//! A wave's way to memory. Every access passes here, and is held to its bounds.

use std::sync::atomic::{AtomicU32, Ordering, fence};

use super::cells;
use super::space::{Owner, Space, offset_in};
use crate::fault::{Cause, Executed};
use crate::wave::{LANES, Lanes, each_lane};
use crate::{Access, Effect, FaultKind, Probe};

/// The addresses of one access.
pub(crate) struct Request {
    pub addresses: [u64; LANES],
    pub lanes: u64,
    /// At each address: 1, 2, or up to four words.
    pub bytes: usize,
    pub first_word: usize,
    pub is_coherent: bool,
}

impl Default for Request {
    fn default() -> Request {
        Request { addresses: [0; LANES], lanes: 0, bytes: 4, first_word: 0, is_coherent: false }
    }
}

/// Memory that no other thread sees: a workgroup's LDS, or the scratch of a wave's lanes, one after the other.
#[derive(Clone, Copy)]
pub(crate) struct Local<'a> {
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

impl<'a> Port<'a, '_> {
    /// Fills the lanes of as many words as the request has. One or two bytes come with what follows them.
    pub fn load(&mut self, request: &Request, words: &mut [Lanes]) -> Executed {
        self.tell(request, Effect::Load);
        let space = self.space;
        let _alone = (request.is_coherent && self.may_tear(request)).then(|| space.wide_accesses.write());
        let result = match words {
            [a] => self.load_words(request, [a]),
            [a, b] => self.load_words(request, [a, b]),
            [a, b, c] => self.load_words(request, [a, b, c]),
            [a, b, c, d] => self.load_words(request, [a, b, c, d]),
            _ => unreachable!("an access has up to four words"),
        };
        fence(Ordering::Acquire);
        result
    }

    #[inline(never)]
    fn load_words<const N: usize>(&self, request: &Request, mut words: [&mut Lanes; N]) -> Executed {
        self.each(request, false, |lane, place| {
            let loaded = place.map_or([0; N], |(window, at)| cells::read(window.cells, at));
            words.iter_mut().zip(loaded).for_each(|(word, loaded)| word[lane] = loaded);
        })
    }

    pub fn store(&mut self, request: &Request, words: &[Lanes]) -> Executed {
        self.tell(request, Effect::Store(words));
        self.has_written = true;
        let space = self.space;
        let _with_others = self.may_tear(request).then(|| space.wide_accesses.read());
        fence(Ordering::Release);
        match words {
            [a] if request.bytes < 4 => self.each(request, true, |lane, place| {
                if let Some((window, at)) = place {
                    cells::write_bytes(window.cells, at, a[lane], request.bytes, window.is_shared);
                }
            }),
            [a] => self.store_words(request, [a]),
            [a, b] => self.store_words(request, [a, b]),
            [a, b, c] => self.store_words(request, [a, b, c]),
            [a, b, c, d] => self.store_words(request, [a, b, c, d]),
            _ => unreachable!("an access has up to four words"),
        }
    }

    #[inline(never)]
    fn store_words<const N: usize>(&self, request: &Request, words: [&Lanes; N]) -> Executed {
        self.each(request, true, |lane, place| {
            if let Some((window, at)) = place {
                cells::write(window.cells, at, words.map(|word| word[lane]));
            }
        })
    }

    /// Lane by lane, replaces a value by what `new_of` makes of the lane and that value, and keeps it in `old`.
    pub fn update(&mut self, request: &Request, old: &mut [Lanes; 2], new_of: &dyn Fn(usize, u64) -> u64) -> Executed {
        self.tell(request, Effect::Atomic);
        let is_misaligned = |&lane: &usize| !request.addresses[lane].is_multiple_of(request.bytes as u64);
        if let Some(lane) = each_lane(request.lanes).find(is_misaligned) {
            let place = self.describe(request.addresses[lane]);
            let predicate = format_args!("needs a multiple of {} as its address, but has {place}", request.bytes);
            return Err(Cause::new(FaultKind::Misaligned, predicate).in_lane(lane));
        }
        let (space, mut has_changed) = (self.space, false);
        let _alone = self.may_tear(request).then(|| space.wide_accesses.write());
        fence(Ordering::Release);
        let result = self.each(request, true, |lane, place| {
            let update =
                |(window, at): (&Window, _)| cells::update(window.cells, at, request.bytes, |it| new_of(lane, it));
            let (before, after) = place.map_or((0, 0), update);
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
        let is_local = |lane: usize| matches!(Owner::of(request.addresses[lane]), Owner::Lds | Owner::Scratch);
        self.is_shared && request.bytes > 4 && !each_lane(request.lanes).all(is_local)
    }

    /// Visits each lane with its place. Past the end of LDS there is none: the hardware reads 0 and writes nothing.
    #[inline(always)]
    fn each(
        &self,
        request: &Request,
        writes: bool,
        mut visit: impl FnMut(usize, Option<(&Window, usize)>),
    ) -> Executed {
        let mut left = request.lanes;
        while let Some(first) = each_lane(left).next() {
            let address = request.addresses[first];
            let window = self.window(Owner::of(address), request.bytes as u64, writes);
            let before = left;
            while let Some(lane) = each_lane(left).next() {
                let offset = request.addresses[lane].wrapping_sub(window.start);
                if offset >= window.count {
                    break;
                }
                visit(lane, Some((&window, window.skipped + offset as usize + lane * window.per_lane)));
                left &= left - 1;
            }
            if left == before {
                if Owner::of(address) != Owner::Lds {
                    return Err(self.stray(address, request.bytes, writes).in_lane(first));
                }
                visit(first, None);
                left &= left - 1;
            }
        }
        Ok(())
    }

    #[inline]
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
                if !region.is_written.load(Ordering::Relaxed) {
                    region.is_written.store(true, Ordering::Relaxed);
                }
                Window { is_shared: self.is_shared, ..within(region.cells, region.constant, region.size) }
            }
            (_, Some(region)) => within(region.cells, 0, region.size),
            (_, None) => Window::default(),
        }
    }

    #[cold]
    fn stray(&self, address: u64, bytes: usize, writes: bool) -> Box<Cause> {
        if let Some(name) = self.space.missing.name_at(address) {
            return Cause::new(FaultKind::Unsupported, format_args!("needs {name}"));
        }
        let verb = if writes { "writes" } else { "reads" };
        let remark = if self.room_at(address) >= bytes as u64 { "; that place is read-only" } else { "" };
        let (amount, place) = (wavelens_base::wording::counted(bytes, "byte"), self.describe(address));
        Cause::new(FaultKind::OutOfBounds, format_args!("{verb} {amount} at {place}{remark}"))
    }

    fn describe(&self, address: u64) -> String {
        match Owner::of(address) {
            Owner::Lds => offset_in((address as i32).into(), "LDS", self.lds.size),
            Owner::Scratch => offset_in((address as i32).into(), "the lane's scratch", self.scratch.size),
            _ => self.space.describe(address),
        }
    }
}
