//! Writes traces. It states each generation's bits anew, and shares no table with the decoder.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

use Generation::*;

pub const GENERATIONS: [Generation; 4] = [Gfx9, Gfx10, Gfx11, Gfx12];

impl Generation {
    pub fn processor(self) -> &'static str {
        ["gfx90a", "gfx1030", "gfx1100", "gfx1201"][self as usize]
    }
}

/// What a wave does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Salu,
    Smem,
    Valu,
    Load,
    Lds,
    Export,
    Message,
    Wait,
    Taken,
    NotTaken,
    Jump,
    Trap,
    Return,
    /// By its number.
    Class(u64),
}

/// The traced CU or WGP, and SIMD.
pub const UNIT: u64 = 2;
const SIMD: u64 = 1;

pub struct Tracer {
    generation: Generation,
    pub bytes: Vec<u8>,
    ends_in_half: bool,
    /// The cycles that pass before the next token.
    delta: u64,
    pub tokens: u64,
}

impl Tracer {
    /// As ROCm saves a trace.
    pub fn new(generation: Generation) -> Tracer {
        let mut tracer = Tracer::empty(generation);
        let version = generation as u64 + 1;
        match generation {
            Gfx9 => tracer.put(64, &[(0, 0x11), (13, 4), (16, 0xf), (20, UNIT)]),
            _ => tracer.put(64, &[(0, 0b001_0001), (7, version), (13, SIMD), (15, UNIT), (28, 6)]),
        }
        tracer
    }

    /// As Mesa saves a gfx9 trace.
    pub fn empty(generation: Generation) -> Tracer {
        Tracer { generation, bytes: Vec::new(), ends_in_half: false, delta: 0, tokens: 0 }
    }

    /// Appends a token of so many bits, given each field's lowest bit and its value.
    pub fn put(&mut self, bits: usize, fields: &[(u32, u64)]) {
        let mut token = fields.iter().fold(0u128, |token, &(low, value)| token | u128::from(value) << low);
        assert_eq!(token >> bits, 0);
        let mut bits = bits;
        if self.ends_in_half {
            (token, bits) = (token << 4 | u128::from(self.bytes.pop().unwrap()), bits + 4);
        }
        self.bytes.extend(&token.to_le_bytes()[..bits.div_ceil(8)]);
        self.ends_in_half = !bits.is_multiple_of(8);
        self.tokens += 1;
    }

    /// The same, with the cycles that have passed in the `width` bits from `low`, or else in tokens before it.
    fn timed(&mut self, kind: u64, bits: usize, (low, width): (u32, u32), fields: &[(u32, u64)]) -> &mut Tracer {
        let mut delta = std::mem::take(&mut self.delta);
        if self.generation == Gfx9 {
            delta /= 4;
        }
        while delta >> width != 0 {
            let part = if self.generation == Gfx9 { delta.min(255) } else { delta };
            match self.generation {
                Gfx9 => self.put(16, &[(4, part)]),
                _ if (4..20).contains(&part) => self.put(8, &[(0, 0b1000), (4, part - 4)]),
                Gfx10 => self.put(64, &[(0, 1), (14, 1), (16, part)]),
                Gfx11 => self.put(48, &[(0, 1), (12, part)]),
                Gfx12 => self.put(64, &[(0, 1), (12, part)]),
            }
            delta -= part;
        }
        let mut all = [(0, kind | delta << low); 8];
        all[1..=fields.len()].copy_from_slice(fields);
        self.put(bits, &all[..=fields.len()]);
        self
    }

    fn gfx9(&mut self, kind: u64, bits: usize, fields: &[(u32, u64)]) -> &mut Tracer {
        self.timed(kind, bits, (4, 1), fields)
    }

    /// Lets cycles pass. On gfx9 they go in fours.
    pub fn after(&mut self, cycles: u64) -> &mut Tracer {
        self.delta += cycles;
        self
    }

    pub fn register(&mut self, number: u64, value: u64) -> &mut Tracer {
        match self.generation {
            Gfx9 => self.gfx9(2, 64, &[(15, 1), (16, number), (32, value)]),
            _ => self.timed(0b1001, 64, (4, 3), &[(16, number), (32, value)]),
        }
    }

    pub fn compute_register(&mut self, number: u64, value: u64) -> &mut Tracer {
        match self.generation {
            Gfx9 => self.gfx9(5, 48, &[(5, 1), (9, number), (16, value)]),
            _ => self.timed(0b1001, 64, (4, 3), &[(7, 1), (9, 1), (15, 1), (16, number), (32, value)]),
        }
    }

    /// Sets the address at which compute waves start.
    pub fn dispatch(&mut self, address: u64) -> &mut Tracer {
        self.compute_register(0xc, address >> 8 & 0xffff_ffff).compute_register(0xd, address >> 40)
    }

    pub fn start(&mut self, slot: u64) -> &mut Tracer {
        self.start_on(UNIT, slot, 32)
    }

    pub fn start_on(&mut self, unit: u64, slot: u64, count: u64) -> &mut Tracer {
        match self.generation {
            Gfx9 => self.gfx9(3, 32, &[(6, unit), (10, slot), (14, SIMD), (16, 1), (18, 1), (22, count)]),
            Gfx12 => {
                self.timed(0b01100, 32, (5, 2), &[(8, SIMD), (10, unit), (15, slot), (20, 1), (22, 1), (25, count)])
            }
            _ => self.timed(0b01100, 32, (5, 2), &[(8, SIMD), (10, unit), (13, slot), (21, 1), (23, 1), (25, count)]),
        }
    }

    /// With the message that `s_endpgm` leaves on gfx9.
    pub fn end(&mut self, slot: u64) -> &mut Tracer {
        if self.generation == Gfx9 {
            self.step(slot, Step::Message).after(4);
        }
        self.end_on(UNIT, slot)
    }

    pub fn end_on(&mut self, unit: u64, slot: u64) -> &mut Tracer {
        match self.generation {
            Gfx9 => self.gfx9(6, 16, &[(6, unit), (10, slot), (14, SIMD)]),
            _ => self.timed(0b10101, 20, (5, 3), &[(9, SIMD), (11, unit), (15, slot)]),
        }
    }

    /// A gfx9 token that gives one slot's state.
    pub fn issue(&mut self, slot: u64, state: u64) -> &mut Tracer {
        self.gfx9(13, 32, &[(5, SIMD), (8 + 2 * slot as u32, state)])
    }

    /// The token that gives a class.
    pub fn class(&mut self, slot: u64, step: Step) -> &mut Tracer {
        let [gfx9, gfx10, later] = match step {
            Step::Salu => [1, 0, 0],
            Step::Smem => [0, 1, 1],
            Step::Valu => [5, 10, 10],
            Step::Load => [14, 35, 33],
            Step::Lds => [6, 41, 41],
            Step::Export => [9, 21, 21],
            Step::Message => [15, 9, 9],
            Step::Taken => [12, 3, 3],
            Step::NotTaken => [13, 4, 4],
            Step::Jump => [7, 5, 5],
            Step::Trap => [29, 6, 6],
            Step::Return => [7, 117, 117],
            Step::Class(number) => [number; 3],
            Step::Wait => panic!("a wait has no class"),
        };
        match self.generation {
            Gfx9 => self.gfx9(10, 16, &[(5, slot), (9, SIMD), (11, gfx9)]),
            Gfx10 => self.timed(0b010, 20, (4, 3), &[(8, slot), (13, gfx10)]),
            Gfx11 => self.timed(0b010, 20, (4, 3), &[(8, slot), (13, later)]),
            Gfx12 => self.timed(0b010, 20, (3, 3), &[(7, slot), (12, later)]),
        }
    }

    pub fn step(&mut self, slot: u64, step: Step) -> &mut Tracer {
        match (self.generation, step) {
            (Gfx9, Step::Wait) => self.issue(slot, 3),
            (Gfx9, _) => self.issue(slot, 2).class(slot, step),
            (_, Step::Wait) => self.timed(0b1101, 12, (4, 3), &[(7, slot)]),
            (_, Step::Valu) => self.timed(0b011, 12, (3, 3), &[(7, slot)]),
            _ => self.class(slot, step),
        }
    }

    /// Each four cycles after the one before.
    pub fn steps(&mut self, slot: u64, steps: &[Step]) -> &mut Tracer {
        steps.iter().fold(self, |tracer, &step| tracer.after(4).step(slot, step))
    }

    /// Says that a wave is ready and cannot issue.
    pub fn stall(&mut self, slot: u64) -> &mut Tracer {
        match self.generation {
            Gfx9 => self.issue(slot, 1),
            _ => self.timed(0b10100, 24, (5, 3), &[(8, 1 << slot)]),
        }
    }

    /// A token that names no wave: an event on gfx9, a busy ALU later.
    pub fn noise(&mut self) -> &mut Tracer {
        match self.generation {
            Gfx9 => self.gfx9(7, 16, &[]),
            _ => self.timed(0b1110, 8, (4, 2), &[(6, 2)]),
        }
    }

    pub fn new_pc(&mut self, slot: u64, address: u64) -> &mut Tracer {
        match self.generation {
            Gfx9 => self.gfx9(11, 64, &[(5, slot), (9, SIMD), (16, address / 4)]),
            Gfx12 => self.timed(0b010_0001, 72, (8, 3), &[(11, slot), (16, address / 4)]),
            _ => self.timed(0b010_0001, 64, (8, 3), &[(11, slot), (16, address / 4)]),
        }
    }

    pub fn lose_tokens(&mut self) -> &mut Tracer {
        match self.generation {
            Gfx9 => self.put(16, &[(13, 2)]),
            Gfx10 => self.put(24, &[(0, 0b101_0001), (16, 1)]),
            Gfx11 => self.put(48, &[(0, 1), (8, 1)]),
            Gfx12 => self.put(64, &[(0, 1), (8, 1)]),
        }
        self
    }
}
