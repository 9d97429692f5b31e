//! What vector memory instructions do with their data.

use std::{array, slice};

use wavelens_isa::Part;
use wavelens_meaning::{Mode, Precision};

use super::addressing::Addressing;
use super::atomic::{Arithmetic, Flush};
use super::format::{Format, IN_ORDER};
use super::transpose::Transpose;
use super::{Port, Request, Unit, extended};
use crate::FaultKind;
use crate::fault::{Cause, Executed};
use crate::simd::vectorized;
use crate::wave::{Lanes, Wave, each_lane};

/// A vector memory instruction, decoded.
pub(crate) struct Transfer {
    pub(super) addressing: Addressing,
    pub(super) action: Action,
    /// At each address.
    pub(super) bytes: usize,
    /// The two offsets of an LDS instruction that has two addresses.
    pub(super) pair: Option<[u32; 2]>,
    pub(super) is_coherent: bool,
    pub(super) routine: Routine,
}

type Routine = Box<dyn Fn(&Transfer, &mut Wave, &mut Unit) -> Executed + Send + Sync>;

/// A run of vector registers.
#[derive(Clone, Copy)]
pub(crate) struct Data {
    pub first: u16,
    pub count: usize,
    pub part: Part,
}

pub(super) enum Action {
    /// With error correction, a load into half of a register clears the other half.
    Load {
        result: Data,
        is_signed: bool,
        keeps_other_half: bool,
    },
    /// The data for the first address, and for the second.
    Store([Data; 2]),
    /// The second data is a further operand, or that of the second address.
    Atomic {
        arithmetic: Arithmetic,
        data: [u16; 2],
        result: Option<Data>,
        is_in_lds: bool,
    },
    /// Adds the number of lanes that are on to a counter, or takes it away.
    Count {
        result: Data,
        appends: bool,
    },
    /// `bytes` arrive in LDS.
    ToLds {
        place: Addressing,
        bytes: usize,
        is_signed: bool,
    },
    FromLds(Addressing),
    Transposed(Transpose, Data),
    /// Moves those of 32 registers that m0 has a bit for.
    Block {
        registers: Data,
        stores: bool,
    },
    /// Without a format of its own, it takes the descriptor's. Short components have 16 bits in registers.
    Formatted {
        registers: Data,
        format: Option<u32>,
        components: usize,
        is_short: bool,
        per_register: usize,
        stores: bool,
    },
}

impl Data {
    fn of(self, wave: &Wave) -> Executed<&[Lanes]> {
        wave.vector_run(self.first, self.count).ok_or_else(no_such_registers)
    }

    #[inline(always)]
    fn of_mut(self, wave: &mut Wave) -> Executed<&mut [Lanes]> {
        wave.vector_run_mut(self.first, self.count).ok_or_else(no_such_registers)
    }

    /// `count` of its registers, after `skipped`.
    fn slice(self, skipped: usize, count: usize) -> Data {
        Data { first: self.first + skipped as u16, count, ..self }
    }
}

fn no_such_registers() -> Box<Cause> {
    Cause::new(FaultKind::Trap, "uses VGPRs that the kernel's descriptor does not ask for")
}

impl Transfer {
    /// Returns what identifies the answer, if the wave may be waiting for another.
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave, unit: &mut Unit) -> Executed<Option<u64>> {
        let Some(first_lane) = each_lane(wave.exec()).next() else { return Ok(None) };
        unit.request.is_coherent = self.is_coherent;
        (self.routine)(self, wave, unit)?;
        Ok(if self.is_coherent { self.answer(wave, unit.request.addresses.of(first_lane)) } else { None })
    }

    /// The function that runs an action of so many bytes at each address.
    pub(super) fn routine(action: &Action, bytes: usize) -> Routine {
        match (action, bytes) {
            (Action::Load { .. }, 4) => loader::<1>(),
            (Action::Load { .. }, 8) => loader::<2>(),
            (Action::Load { .. }, 12) => loader::<3>(),
            (Action::Load { .. }, 16) => loader::<4>(),
            _ => Box::new(Transfer::act),
        }
    }

    fn act(&self, wave: &mut Wave, unit: &mut Unit) -> Executed {
        match self.action {
            Action::Load { result, is_signed, keeps_other_half } => {
                self.load_short(wave, unit, result, is_signed, keeps_other_half)?;
            }
            Action::Store(data) => self.store(wave, unit, data)?,
            Action::Atomic { arithmetic, data, result, is_in_lds } => {
                self.update(wave, unit, arithmetic, data, result, is_in_lds)?;
            }
            Action::Count { result, appends } => self.count(wave, unit, result, appends)?,
            Action::ToLds { ref place, bytes, is_signed } => {
                self.fetch(&self.addressing, wave, unit, wave.exec(), 0, self.bytes)?;
                let Unit { port, request, words } = unit;
                words[0].iter_mut().for_each(|word| *word = extended(*word, self.bytes, is_signed));
                send(place, wave, port, request, 0, bytes, &words[..bytes.div_ceil(4)])?;
            }
            Action::FromLds(ref place) => {
                self.fetch(place, wave, unit, wave.exec(), 0, self.bytes)?;
                let Unit { port, request, words } = unit;
                send(&self.addressing, wave, port, request, 0, self.bytes, &words[..self.bytes.div_ceil(4)])?;
            }
            Action::Transposed(transpose, result) => {
                let all = wave.all_lanes();
                self.fetch(&self.addressing, wave, unit, transpose.loading_lanes(all, result.count), 0, self.bytes)?;
                transpose.apply(&unit.words[..self.bytes / 4], result.of_mut(wave)?, all);
            }
            Action::Block { registers, stores } => self.move_block(wave, unit, registers, stores)?,
            Action::Formatted { .. } => self.convert(wave, unit)?,
        }
        Ok(())
    }

    fn answer(&self, wave: &Wave, address: u64) -> Option<u64> {
        let (Action::Load { result, .. } | Action::Atomic { result: Some(result), .. }) = self.action else {
            return None;
        };
        let values = wave.vector(result.first).iter().fold(0u32, |sum, &value| sum.wrapping_add(value));
        Some(address ^ u64::from(values) << 32)
    }

    #[inline(never)]
    fn load_short(&self, wave: &mut Wave, unit: &mut Unit, result: Data, is_signed: bool, keeps: bool) -> Executed {
        let exec = wave.exec();
        self.fetch(&self.addressing, wave, unit, exec, 0, self.bytes)?;
        let (shift, mask) = place_of(result.part);
        let (register, kept) = (wave.vector_mut(result.first), if keeps { !mask } else { 0 });
        for lane in each_lane(exec) {
            register[lane] =
                register[lane] & kept | extended(unit.words[0][lane], self.bytes, is_signed) << shift & mask;
        }
        Ok(())
    }

    /// Loads into the unit's words. What is out of range is 0.
    #[inline(never)]
    fn fetch(
        &self,
        from: &Addressing,
        wave: &Wave,
        unit: &mut Unit,
        lanes: u64,
        skipped: u32,
        bytes: usize,
    ) -> Executed {
        let Unit { port, request, words } = unit;
        let is_whole =
            aim(from, wave, request, lanes, skipped, bytes) || matches!(self.action, Action::Formatted { .. });
        let count = bytes.div_ceil(4);
        for (index, words) in words[..count].chunks_mut(if is_whole { count } else { 1 }).enumerate() {
            if !is_whole {
                aim(from, wave, request, lanes, skipped + 4 * index as u32, 4);
                request.first_word = index;
            }
            clear(words, lanes & !request.lanes);
            port.load(request, words)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn store(&self, wave: &Wave, unit: &mut Unit, data: [Data; 2]) -> Executed {
        let Unit { port, request, words } = unit;
        for (&offset, data) in self.pair.as_ref().map_or(&[0][..], |pair| pair).iter().zip(data) {
            let mut sent = data.of(wave)?;
            if data.part == Part::High {
                words[0] = Lanes(sent[0].map(|value| value >> 16));
                sent = &words[..1];
            }
            send(&self.addressing, wave, port, request, offset, self.bytes, sent)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn update(
        &self,
        wave: &mut Wave,
        unit: &mut Unit,
        arithmetic: Arithmetic,
        data: [u16; 2],
        result: Option<Data>,
        is_in_lds: bool,
    ) -> Executed {
        let (exec, count, mode) = (wave.exec(), self.bytes / 4, Mode(wave.mode));
        let flush = match is_in_lds {
            true => Flush {
                inputs: !mode.reads_denormals(Precision::Single),
                result: !mode.writes_denormals(Precision::Single),
            },
            false => Flush { inputs: wave.target.processor.has_flushing_atomics(), result: false },
        };
        let value = |first: u16, lane: usize| {
            (first..first + count as u16)
                .rev()
                .fold(0, |all, register| all << 32 | u64::from(wave.vector(register)[lane]))
        };
        let mut old = [Lanes::ZERO; 2];
        for (index, &offset) in self.pair.as_ref().map_or(&[0][..], |pair| pair).iter().enumerate() {
            aim(&self.addressing, wave, unit.request, exec, offset, self.bytes);
            let new_of = |lane, old| arithmetic.apply(old, value(data[index], lane), value(data[1], lane), flush);
            unit.port.update(unit.request, &mut old, &new_of)?;
            unit.words[index * count..][..count].copy_from_slice(&old[..count]);
        }
        if let Some(result) = result {
            let count = if self.pair.is_some() { 2 * count } else { count };
            merge(result.slice(0, count).of_mut(wave)?, unit.words, exec);
        }
        Ok(())
    }

    #[inline(never)]
    fn count(&self, wave: &mut Wave, unit: &mut Unit, result: Data, appends: bool) -> Executed {
        let (exec, mut old) = (wave.exec(), [Lanes::ZERO; 2]);
        let change = if appends { i64::from(exec.count_ones()) } else { -i64::from(exec.count_ones()) };
        // LLVM passes the address in m0.
        aim(&self.addressing, wave, unit.request, 1, wave.m0() & 0xffff, 4);
        unit.request.lanes = 1;
        unit.port.update(unit.request, &mut old, &|_, old| old.wrapping_add_signed(change))?;
        each_lane(exec).for_each(|lane| wave.vector_mut(result.first)[lane] = old[0][0]);
        Ok(())
    }

    #[inline(never)]
    fn move_block(&self, wave: &mut Wave, unit: &mut Unit, registers: Data, stores: bool) -> Executed {
        let Unit { port, request, .. } = unit;
        aim(&self.addressing, wave, request, wave.exec(), 0, 4);
        for index in each_lane(wave.m0().into()) {
            request.addresses.advance(4 * (index - request.first_word) as u64);
            request.first_word = index;
            let register = registers.slice(index, 1).of_mut(wave)?;
            if stores { port.store(request, register)? } else { port.load(request, register)? }
        }
        Ok(())
    }

    #[inline(never)]
    fn convert(&self, wave: &mut Wave, unit: &mut Unit) -> Executed {
        let (Action::Formatted { registers, format, components, is_short, per_register, stores }, Some(descriptor)) =
            (&self.action, self.addressing.descriptor(wave))
        else {
            return Ok(());
        };
        let (exec, selects) = (wave.exec(), if format.is_some() { IN_ORDER } else { descriptor.selects });
        let format = Format::of(wave.target.processor, format.unwrap_or(descriptor.format));
        let place = |component: usize| {
            let is_high = registers.part == Part::High || component % per_register == 1;
            let part = if is_high {
                Part::High
            } else if *is_short {
                Part::Low
            } else {
                Part::Whole
            };
            (registers.first + (component / per_register) as u16, place_of(part))
        };
        if *stores {
            let Some(format) = format else { return Ok(()) };
            for lane in each_lane(exec) {
                let value =
                    |(register, (shift, mask)): (u16, (u32, u32))| (wave.vector(register)[lane] & mask) >> shift;
                let values = array::from_fn(|index| if index < *components { value(place(index)) } else { 0 });
                let element = format.pack(values, *is_short);
                unit.words
                    .iter_mut()
                    .enumerate()
                    .for_each(|(index, word)| word[lane] = (element >> (32 * index)) as u32);
            }
            aim(&self.addressing, wave, unit.request, exec, 0, format.bytes());
            return unit.port.store(unit.request, &unit.words[..format.bytes().div_ceil(4)]);
        }
        if let Some(format) = format {
            self.fetch(&self.addressing, wave, unit, exec, 0, format.bytes())?;
        }
        for lane in each_lane(exec) {
            let element = unit.words.iter().rev().fold(0, |element, word| element << 32 | u128::from(word[lane]));
            for index in 0..*components {
                let value = format.map_or(0, |format| format.unpack(element, selects >> (3 * index) & 7, *is_short));
                let (register, (shift, mask)) = place(index);
                let word = &mut wave.vector_mut(register)[lane];
                *word = *word & !mask | value << shift & mask;
            }
        }
        Ok(())
    }
}

vectorized! {
    #[allow(clippy::redundant_closure, reason = "only a closure is compiled for this vector unit")]
    fn loader<const N: usize>() -> Routine {
        Box::new(|transfer, wave, unit| load::<N>(transfer, wave, unit))
    }
}

/// Loads `N` whole words from each address straight into their registers.
#[inline(always)]
fn load<const N: usize>(transfer: &Transfer, wave: &mut Wave, unit: &mut Unit) -> Executed {
    let (Transfer { addressing, pair, .. }, exec) = (transfer, wave.exec());
    let Action::Load { result, .. } = transfer.action else { unreachable!("the routine is that of a load") };
    let [first, second] = pair.unwrap_or([0; 2]);
    if !aim(addressing, wave, unit.request, exec, first, 4 * N) {
        transfer.fetch(addressing, wave, unit, exec, 0, 4 * N)?;
        merge(result.of_mut(wave)?, unit.words, exec);
        return Ok(());
    }
    let Unit { port, request, .. } = unit;
    for (index, words) in result.of_mut(wave)?.as_chunks_mut::<N>().0.iter_mut().enumerate() {
        if index > 0 {
            // The registers of the address may be overwritten by now.
            request.addresses.advance_in_lds(exec, second.wrapping_sub(first));
            request.first_word = N;
        }
        clear(words, exec & !request.lanes);
        port.load_words(request, words)?;
    }
    Ok(())
}

/// Makes a request for some lanes. Returns false if it must rather be made word by word.
#[inline(always)]
fn aim(addressing: &Addressing, wave: &Wave, request: &mut Request, lanes: u64, skipped: u32, bytes: usize) -> bool {
    (request.lanes, request.bytes, request.first_word) = (lanes, bytes, 0);
    addressing.fill(wave, skipped, request) || bytes <= 4
}

/// Stores the words of the lanes that are on. What is out of range is dropped.
fn send(
    to: &Addressing,
    wave: &Wave,
    port: &mut Port,
    request: &mut Request,
    skipped: u32,
    bytes: usize,
    words: &[Lanes],
) -> Executed {
    if aim(to, wave, request, wave.exec(), skipped, bytes) {
        return port.store(request, words);
    }
    words.iter().enumerate().try_for_each(|(index, word)| {
        aim(to, wave, request, wave.exec(), skipped + 4 * index as u32, 4);
        request.first_word = index;
        port.store(request, slice::from_ref(word))
    })
}

/// The shift and the mask of a part of a register.
fn place_of(part: Part) -> (u32, u32) {
    match part {
        Part::Whole => (0, !0),
        Part::Low => (0, 0xffff),
        Part::High => (16, 0xffff_0000),
    }
}

#[inline(always)]
fn clear(words: &mut [Lanes], lanes: u64) {
    each_lane(lanes).for_each(|lane| words.iter_mut().for_each(|word| word[lane] = 0));
}

fn merge(registers: &mut [Lanes], words: &[Lanes; 4], lanes: u64) {
    for (register, word) in registers.iter_mut().zip(words) {
        each_lane(lanes).for_each(|lane| register[lane] = word[lane]);
    }
}
