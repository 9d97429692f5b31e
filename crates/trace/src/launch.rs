//! What the register writes in a trace say about the code that a wave starts in.

use super::Program;
use super::tokens::row::QueueFields;

/// `COMPUTE_PGM_LO` and `_HI`, counted from the first compute register.
const COMPUTE_LOW: u64 = 0xc;
const COMPUTE_HIGH: u64 = 0xd;
const FIRST_COMPUTE_REGISTER: u64 = 0x2e00;

/// `SPI_SHADER_PGM_LO_PS`, `_VS`, `_GS`, `_ES`, `_HS` and `_LS`, wherever a generation has them.
const GRAPHICS_LOW: [u64; 10] = [0x2c08, 0x2c48, 0x2c84, 0x2c88, 0x2c89, 0x2cc8, 0x2d04, 0x2d08, 0x2d09, 0x2d48];

/// `SQ_THREAD_TRACE_USERDATA_2` and `_3`, through which drivers write markers.
const MARKERS: [u64; 2] = [0xc342, 0xc343];
/// The low four bits of the marker that binds a pipeline. The next two words are its API hash.
const BIND_PIPELINE: u64 = 0xc;

/// Draws overlap, so a wave may belong to a shader that others have since replaced.
const RECENT_SHADERS: usize = 24;

/// What was known as a wave started.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub entry: Entry,
    /// The graphics shaders last bound, newest first, as indices in `Program::graphics`.
    pub bound: Vec<u32>,
}

/// The address of a queue's compute program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    /// 0 if the trace has not given it. The bits from 40 up are 0 if it has not given those.
    pub address: u64,
    /// False if tokens were lost since it was written.
    pub is_fresh: bool,
}

#[derive(Debug, Default)]
pub struct Registers {
    entries: [Entry; QueueFields::COUNT],
    bound: Vec<u32>,
    last_markers: [u64; 2],
}

impl Registers {
    pub fn entry(&self, queue: usize) -> Entry {
        self.entries[queue]
    }

    pub fn launch(&self, queue: usize) -> Launch {
        Launch { entry: self.entries[queue], bound: self.bound.clone() }
    }

    pub fn lose_tokens(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.is_fresh = false);
    }

    pub fn write(&mut self, program: &Program, queue: usize, is_compute: bool, number: u64, value: u64) {
        let entry = &mut self.entries[queue];
        match if is_compute { number } else { number.wrapping_sub(FIRST_COMPUTE_REGISTER) } {
            COMPUTE_LOW => *entry = Entry { address: entry.address >> 40 << 40 | value << 8, is_fresh: true },
            COMPUTE_HIGH => entry.address = entry.address & !(0xff << 40) | (value & 0xff) << 40,
            _ if program.graphics.is_empty() => {}
            _ if MARKERS.contains(&number) => {
                let [marker, low] = self.last_markers;
                self.last_markers = [low, value];
                if marker & 0xf == BIND_PIPELINE {
                    program.by_api_hash.get(&(value << 32 | low)).into_iter().flatten().for_each(|&it| self.bind(it));
                }
            }
            _ if GRAPHICS_LOW.contains(&number) => {
                program.by_register.get(&(value as u32)).into_iter().for_each(|&shader| self.bind(shader));
            }
            _ => {}
        }
    }

    fn bind(&mut self, shader: u32) {
        self.bound.retain(|&known| known != shader);
        self.bound.truncate(RECENT_SHADERS - 1);
        self.bound.insert(0, shader);
    }
}
