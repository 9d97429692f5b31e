//! Cuts a trace's bytes into tokens, and keeps its clock.

pub mod classes;
pub mod layouts;
pub mod row;

use std::io::{self, Read};

use layouts::Layout;
use row::{Field, Meaning, Quirk, Row, Test, always};

/// Bytes read at a time.
const CHUNK: usize = 32 << 10;
/// How far past a token a [`Quirk`] may look, in bytes.
const LOOKAHEAD: usize = 512;
/// Tokens handed on at a time.
const BATCH: usize = 512;
/// The clock wraps here, so that sums of a few times cannot overflow.
const CLOCK_MASK: u64 = u64::MAX >> 4;

/// A token's first 64 bits, with whatever follows a shorter one, and its time in cycles.
#[derive(Clone, Copy, Debug, Default)]
pub struct Token {
    pub word: u64,
    pub time: u64,
}

/// What stepping over a token takes.
#[derive(Clone, Copy)]
struct Stride {
    delta: Field,
    timed: Test,
    has_quirk: Test,
}

/// A layout's rows, spread over the 256 values of a token's low byte.
pub struct Decoder {
    nibbles: [u8; 256],
    is_wanted: [bool; 256],
    strides: [Stride; 256],
    rows: [&'static Row; 256],
}

/// Low bits that no row has are stepped over like padding.
const UNDEFINED: Row = row::row("", 4, always(0), Meaning::Nothing);

impl Decoder {
    pub fn new(layout: &Layout) -> Decoder {
        let rows: [&Row; 256] = std::array::from_fn(|byte| {
            layout.rows.iter().copied().flatten().rfind(|row| row.matches(byte as u8)).unwrap_or(&UNDEFINED)
        });
        Decoder {
            nibbles: rows.map(|row| row.bits / 4),
            is_wanted: rows.map(|row| !matches!(row.meaning, Meaning::Nothing)),
            strides: rows.map(|row| Stride {
                delta: row.delta,
                timed: row.timed,
                has_quirk: row.quirk.map_or(Test::NEVER, |(when, _)| when),
            }),
            rows,
        }
    }

    #[inline]
    pub fn meaning(&self, token: Token) -> &Meaning {
        &self.rows[token.word as u8 as usize].meaning
    }

    /// Hands the tokens that mean something to `sink`, and gives the last time. A token that the end cuts is dropped.
    ///
    /// Which token comes next cannot be predicted, so this loop has no branch that depends on it.
    pub fn decode(&self, mut source: impl Read, mut sink: impl FnMut(&[Token])) -> io::Result<u64> {
        let mut window = Window { bytes: Vec::with_capacity(CHUNK + 2 * LOOKAHEAD), end: 0 };
        let mut batch = [Token::default(); BATCH];
        let (mut at, mut time, mut clock_base) = (0, 0, None);
        loop {
            let is_last = window.refill(&mut source, &mut at)?;
            let stop = if is_last { window.end } else { window.end - 2 * LOOKAHEAD };
            while at < stop {
                let mut count = 0;
                while at < stop && count < BATCH {
                    let word = window.word(at);
                    let byte = word as u8 as usize;
                    at += usize::from(self.nibbles[byte]);
                    if at > window.end {
                        break;
                    }
                    let stride = &self.strides[byte];
                    time = (time + stride.delta.of(word) * u64::from(stride.timed.holds(word))) & CLOCK_MASK;
                    if stride.has_quirk.holds(word) {
                        (at, time) = self.apply_quirk(self.rows[byte], &window, at, time, &mut clock_base);
                    }
                    batch[count] = Token { word, time };
                    count += usize::from(self.is_wanted[byte]);
                }
                sink(&batch[..count]);
            }
            if is_last {
                return Ok(time);
            }
        }
    }

    /// Gives the new place and time.
    #[cold]
    fn apply_quirk(&self, row: &Row, window: &Window, at: usize, time: u64, base: &mut Option<u64>) -> (usize, u64) {
        let end = window.end.min(at + LOOKAHEAD);
        if let Some((_, Quirk::Extended)) = row.quirk {
            return ((at..end).step_by(2).find(|&at| window.word(at) & 1 == 0).unwrap_or(end), time);
        }
        let mut ahead = at;
        while ahead < end {
            let word = window.word(ahead);
            let byte = word as u8 as usize;
            ahead += usize::from(self.nibbles[byte]);
            if ahead > end || self.strides[byte].has_quirk.holds(word) {
                break;
            }
            if let Meaning::Clock(reading) = self.rows[byte].meaning {
                let reading = reading.of(word);
                let base = *base.get_or_insert(reading.saturating_sub(time));
                return (at, time.max(reading.saturating_sub(base) & !3));
            }
        }
        (at, time)
    }
}

/// The bytes at hand, with zeros after them. Places in it count nibbles.
struct Window {
    bytes: Vec<u8>,
    end: usize,
}

impl Window {
    /// Drops what lies before `at`, and reads on. Gives whether the source has ended.
    fn refill(&mut self, source: &mut impl Read, at: &mut usize) -> io::Result<bool> {
        self.bytes.truncate(self.end / 2);
        self.bytes.drain(..*at / 2);
        *at %= 2;
        let count = source.take(CHUNK as u64).read_to_end(&mut self.bytes)?;
        self.end = 2 * self.bytes.len();
        self.bytes.extend([0; 16]);
        Ok(count < CHUNK)
    }

    #[inline]
    fn word(&self, at: usize) -> u64 {
        let bytes = self.bytes[at / 2..].first_chunk().expect("zeros follow the end");
        (u128::from_le_bytes(*bytes) >> (at % 2 * 4)) as u64
    }
}
