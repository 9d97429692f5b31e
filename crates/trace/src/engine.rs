//! Sorts the tokens of one shader engine by wave.

use wavelens_base::bits::ones;

use super::Program;
use super::bar::HardwareId;
use super::launch::Registers;
use super::tokens::classes::{self, Class, IMMEDIATE, Kind};
use super::tokens::layouts::Layout;
use super::tokens::row::{HardwareIdFields, Meaning};
use super::tokens::{Decoder, Token};
use super::walk::{Residency, Tally, Walk, Walker};
use super::wave::{Recording, State};

const SLOTS_IN_SIMD: usize = 32;
const TRACED_SLOTS: usize = 4 * SLOTS_IN_SIMD;

/// A slot whose waves leave instruction tokens.
struct Slot {
    recording: Recording,
    walk: Walk,
}

pub struct Engine<'a> {
    program: &'a Program,
    layout: &'a Layout,
    classes: Vec<Class>,
    registers: Registers,
    /// The first traced slot.
    traced: HardwareId,
    slots: Box<[Slot; TRACED_SLOTS]>,
    /// The waves in all other slots, by [`HardwareId::index`].
    others: Vec<Option<Residency>>,
    walker: Walker<'a>,
}

impl<'a> Engine<'a> {
    /// A header in the trace overrides `traced_unit`.
    pub fn new(program: &'a Program, layout: &'a Layout, traced_unit: u8, walker: Walker<'a>) -> Engine<'a> {
        let vacant = |_| Slot { recording: Recording::default(), walk: Walk::new(Residency::default(), None) };
        Engine {
            program,
            layout,
            classes: classes::spread(layout.classes, 0),
            registers: Registers::default(),
            traced: HardwareId { unit: traced_unit, ..HardwareId::default() },
            slots: Box::new(std::array::from_fn(vacant)),
            others: vec![None; HardwareId::COUNT],
            walker,
        }
    }

    pub fn take(&mut self, decoder: &Decoder, tokens: &[Token]) {
        for &token in tokens {
            let Token { word, time } = token;
            match decoder.meaning(token) {
                Meaning::Instruction { slot, class } => self.instruction(slot.index(word), class.index(word), time),
                Meaning::Immediates(slots) => {
                    ones(slots.of(word)).for_each(|slot| self.instruction(slot, IMMEDIATE as usize, time));
                }
                Meaning::Ready(slots) => {
                    let time = time.saturating_sub(self.layout.stall_lead);
                    ones(slots.of(word)).for_each(|slot| self.slots[slot].recording.stall(time));
                }
                Meaning::Issue { simd, states } => self.issue(simd.index(word), states.of(word), time),
                Meaning::Class { simd, slot, class } => {
                    let slot = simd.index(word) * SLOTS_IN_SIMD + slot.index(word);
                    self.slots[slot].recording.classify(self.classes[class.index(word)].kind, time);
                    self.advance(slot);
                }
                meaning => self.take_rare(meaning, token),
            }
        }
    }

    #[inline(never)]
    fn take_rare(&mut self, meaning: &Meaning, Token { word, time }: Token) {
        match *meaning {
            Meaning::Header { traced, double_rate } => {
                self.traced = hardware_id(traced, word);
                self.classes = classes::spread(self.layout.classes, double_rate.of(word));
            }
            Meaning::Notice { tokens_lost, .. } if tokens_lost.holds(word) => {
                self.walker.lose_tokens();
                self.registers.lose_tokens();
                self.slots.iter_mut().for_each(|slot| slot.recording.lose_tokens(time));
            }
            Meaning::Notice { context_saved, .. } if context_saved.holds(word) => {
                self.slots.iter_mut().for_each(|slot| slot.recording.trap());
            }
            Meaning::Register { queue, compute, number, value } => {
                let (queue, is_compute) = (queue.index(word), compute.holds(word));
                self.registers.write(self.program, queue, is_compute, number.of(word), value.of(word));
            }
            Meaning::WaveStart { id: fields, count, .. } if self.layout.context_switch.contains(&count.of(word)) => {
                if let Some(slot) = self.traced_slot(hardware_id(fields, word)) {
                    self.slots[slot].recording.trap();
                }
            }
            Meaning::WaveStart { id: fields, queue, .. } => {
                self.start(hardware_id(fields, word), queue.index(word), time)
            }
            Meaning::WaveEnd(fields) => self.end(hardware_id(fields, word), time),
            Meaning::NewPc { simd, slot, address } => {
                let slot = simd.index(word) * SLOTS_IN_SIMD + slot.index(word);
                self.slots[slot].recording.new_pc(address.of(word), time);
                self.advance(slot);
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn instruction(&mut self, slot: usize, class: usize, time: u64) {
        let class = self.classes[class];
        if class.kind != Kind::Other {
            let barrier_lasts = self.layout.barrier_lasts;
            self.occupied(slot, time).instruction(class, time, barrier_lasts);
            self.advance(slot);
        }
    }

    fn issue(&mut self, simd: usize, states: u64, time: u64) {
        for first_bit in ones((states | states >> 1) & 0x5555_5555) {
            let slot = simd * SLOTS_IN_SIMD + first_bit / 2;
            match states >> first_bit & 3 {
                1 => self.slots[slot].recording.stall(time),
                2 => {
                    self.occupied(slot, time).issue(time);
                    self.advance(slot);
                }
                _ => self.instruction(slot, IMMEDIATE as usize, time),
            }
        }
    }

    /// The wave in a slot that has an instruction token. If there is none, its start is not in the trace.
    #[inline]
    fn occupied(&mut self, slot: usize, time: u64) -> &mut Recording {
        if matches!(self.slots[slot].recording.state, State::Vacant | State::Ended) {
            self.adopt(slot, time);
        }
        &mut self.slots[slot].recording
    }

    #[cold]
    fn adopt(&mut self, slot: usize, time: u64) {
        let simd = self.traced.simd + (slot / SLOTS_IN_SIMD) as u8;
        let id = HardwareId { simd, slot: (slot % SLOTS_IN_SIMD) as u8, ..self.traced };
        self.replace(slot, Walk::new(Residency { id, start: time, ..Residency::default() }, None), time);
        self.slots[slot].recording.begin();
    }

    #[inline]
    fn advance(&mut self, slot: usize) {
        let Slot { recording, walk } = &mut self.slots[slot];
        if recording.events.len() >= walk.due && recording.state != State::Ended {
            self.walker.advance(walk, recording);
        }
    }

    fn traced_slot(&self, id: HardwareId) -> Option<usize> {
        let traced = self.traced;
        let is_traced = (id.array, id.unit) == (traced.array, traced.unit)
            && (self.layout.has_issue_tokens || id.simd == traced.simd);
        is_traced.then(|| usize::from(id.simd - traced.simd) * SLOTS_IN_SIMD + usize::from(id.slot))
    }

    fn start(&mut self, id: HardwareId, queue: usize, time: u64) {
        let residency = Residency { id, start: time, entry: self.registers.entry(queue) };
        if let Some(slot) = self.traced_slot(id) {
            self.replace(slot, Walk::new(residency, Some(self.registers.launch(queue))), time);
            self.slots[slot].recording.begin();
        } else if let Some(unended) = self.others[id.index()].replace(residency) {
            self.walker.pass(unended, time);
        }
    }

    /// A traced wave is walked when its slot is needed again, since some of its tokens may follow its end.
    fn end(&mut self, id: HardwareId, time: u64) {
        if let Some(slot) = self.traced_slot(id) {
            self.slots[slot].recording.end(time);
        } else if let Some(residency) = self.others[id.index()].take() {
            self.walker.pass(residency, time);
        }
    }

    /// Finishes the wave in a slot, if there is one.
    fn replace(&mut self, slot: usize, next: Walk, time: u64) {
        let Slot { recording, walk } = &mut self.slots[slot];
        let walk = std::mem::replace(walk, next);
        if recording.state != State::Vacant {
            self.walker.finish(walk, &recording.events, time);
        }
    }

    /// Ends the trace at `time`.
    pub fn finish(mut self, time: u64) -> Tally {
        (0..TRACED_SLOTS).for_each(|slot| self.replace(slot, Walk::new(Residency::default(), None), time));
        self.others.iter().flatten().for_each(|&residency| self.walker.pass(residency, time));
        self.walker.into_tally()
    }
}

fn hardware_id(fields: HardwareIdFields, word: u64) -> HardwareId {
    let [array, unit, simd, slot] = [fields.array, fields.unit, fields.simd, fields.slot].map(|it| it.of(word) as u8);
    HardwareId { array, unit, simd, slot }
}
