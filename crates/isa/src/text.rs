//! A text buffer that appends with fixed-size copies, and without `core::fmt`.

use alloc::vec::Vec;
use core::fmt;

/// A growing buffer of text.
///
/// The bytes past the end are initialised, so a short piece is appended as one wide store whose tail
/// the next piece overwrites.
#[derive(Clone, Default)]
pub struct Text {
    bytes: Vec<u8>,
    len: usize,
}

impl Text {
    /// An empty buffer.
    pub const fn new() -> Text {
        Text { bytes: Vec::new(), len: 0 }
    }

    /// The number of bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bytes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The bytes so far.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    /// The text from `start`, followed by whatever fills `N` bytes; `None` if it is longer.
    #[inline]
    #[doc(hidden)]
    pub fn padded_from<const N: usize>(&mut self, start: usize) -> Option<&[u8; N]> {
        room(&mut self.bytes, self.len, N);
        self.bytes.get(start..)?.first_chunk().filter(|_| self.len <= start + N)
    }

    /// Keeps the first `len` bytes, and the memory.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Empties the buffer, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Appends one byte.
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.padded(&[byte], 1);
    }

    /// Appends a string or bytes.
    #[inline]
    pub fn push(&mut self, piece: impl AsRef<[u8]>) {
        let piece = piece.as_ref();
        room(&mut self.bytes, self.len, piece.len()).copy_from_slice(piece);
        self.len += piece.len();
    }

    /// Appends the first `len` bytes of `piece`, at the cost of one copy of constant size.
    #[inline(always)]
    #[doc(hidden)]
    pub fn padded<const N: usize>(&mut self, piece: &[u8; N], len: usize) {
        debug_assert!(len <= N);
        room(&mut self.bytes, self.len, N).copy_from_slice(piece);
        self.len += len;
    }

    /// An appender for up to 255 more bytes.
    #[inline(always)]
    #[doc(hidden)]
    pub fn appender(&mut self) -> Appender<'_> {
        Appender::at(&mut self.bytes, &mut self.len)
    }

    /// Lends `write` one appender after another, until it gives false. What it wrote with the last one is left out.
    #[inline(always)]
    #[doc(hidden)]
    pub fn append_while(&mut self, mut write: impl FnMut(&mut Appender) -> bool) {
        // A length that stays in a register lets the processor work on several lines at once.
        let mut len = self.len;
        loop {
            let mut appender = Appender::at(&mut self.bytes, &mut len);
            if !write(&mut appender) {
                appender.discard();
                break;
            }
        }
        self.len = len;
    }

    /// Appends up to 64 spaces, until the buffer has `len` bytes.
    #[inline]
    pub fn pad_to(&mut self, len: usize) {
        self.padded(&[b' '; 64], len.saturating_sub(self.len).min(64));
    }

    /// Appends a number in decimal.
    pub fn decimal(&mut self, value: i64) {
        self.padded(b"-", usize::from(value < 0));
        let mut rest = value.unsigned_abs();
        if rest < 10_000 {
            let digits = [1000, 100, 10, 1].map(|place| b'0' + (rest as u32 / place % 10) as u8);
            let zeros = [1000, 100, 10].iter().filter(|&&place| rest < place).count();
            return self.padded(&(u32::from_le_bytes(digits) >> (8 * zeros)).to_le_bytes(), 4 - zeros);
        }
        let count = rest.ilog10() as usize + 1;
        for digit in room(&mut self.bytes, self.len, count).iter_mut().rev() {
            *digit = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        self.len += count;
    }

    /// Appends `0x` and a number in lower-case hexadecimal.
    #[inline]
    pub fn hex(&mut self, value: u64) {
        let mut appender = self.appender();
        appender.put(b"0x");
        appender.hex_digits::<false>(value, 1);
    }

    /// Appends a number as at least `width` (up to 16) hexadecimal digits.
    #[inline]
    pub fn hex_digits<const UPPER: bool>(&mut self, value: u64, width: u32) {
        self.appender().hex_digits::<UPPER>(value, width);
    }

    /// Appends a word as eight hexadecimal digits.
    #[inline]
    pub fn word<const UPPER: bool>(&mut self, word: u32) {
        self.padded(&eight_digits::<UPPER>(word).to_be_bytes(), 8);
    }
}

/// The `count` bytes from `start`, which are added if they are not there.
#[inline(always)]
fn room(bytes: &mut Vec<u8>, start: usize, count: usize) -> &mut [u8] {
    #[cold]
    fn grown(bytes: &mut Vec<u8>, start: usize, end: usize) -> &mut [u8] {
        // The vector doubles its capacity; only what is about to be used is zeroed.
        bytes.resize(end + end.clamp(128, 16384), 0);
        &mut bytes[start..]
    }
    let end = start + count;
    if start <= end && end <= bytes.len() { &mut bytes[start..end] } else { &mut grown(bytes, start, end)[..count] }
}

const WIDEST_PIECE: usize = 64;
const APPENDER_ROOM: usize = 256 + WIDEST_PIECE;

/// Appends a short run of pieces to a [`Text`] with no checks, since one byte counts them. They join the text when it is dropped.
pub struct Appender<'a> {
    room: &'a mut [u8; APPENDER_ROOM],
    written: u8,
    len: &'a mut usize,
}

impl<'a> Appender<'a> {
    #[inline(always)]
    fn at(bytes: &'a mut Vec<u8>, len: &'a mut usize) -> Appender<'a> {
        Appender { room: room(bytes, *len, APPENDER_ROOM).as_mut_array().expect("it has that length"), written: 0, len }
    }

    /// How many bytes it has written.
    #[inline(always)]
    pub fn written(&self) -> u8 {
        self.written
    }

    /// Appends the first `len` of the up to 64 bytes that `fill` writes.
    #[inline(always)]
    pub fn fill<const N: usize>(&mut self, len: usize, fill: impl FnOnce(&mut [u8; N])) {
        const { assert!(N <= WIDEST_PIECE) };
        fill(self.room[usize::from(self.written)..].first_chunk_mut().expect("there is room for the widest piece"));
        self.written += len as u8;
    }

    /// Appends all of a piece of up to 64 bytes.
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, piece: &[u8; N]) {
        self.padded(piece, N);
    }

    /// Appends the first `len` bytes of a piece of up to 64.
    #[inline(always)]
    pub fn padded<const N: usize>(&mut self, piece: &[u8; N], len: usize) {
        self.fill(len, |room| *room = *piece);
    }

    /// Takes back all that this appender has written.
    #[inline(always)]
    pub fn discard(mut self) {
        self.written = 0;
    }

    /// Appends a number as at least `width` (up to 16) hexadecimal digits.
    #[inline(always)]
    pub fn hex_digits<const UPPER: bool>(&mut self, value: u64, width: u32) {
        let count = ((value | 1).ilog2() / 4 + 1).max(width).min(16);
        let mut last =
            |digits: u64, count: u32| self.padded(&(digits << (64 - 8 * count)).to_be_bytes(), count as usize);
        if count > 8 {
            last(eight_digits::<UPPER>((value >> 32) as u32), count - 8);
        }
        last(eight_digits::<UPPER>(value as u32), count.min(8));
    }
}

impl Drop for Appender<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.len += usize::from(self.written);
    }
}

/// Spreads the nibbles over eight bytes, and turns them all into digits at once.
#[inline(always)]
fn eight_digits<const UPPER: bool>(word: u32) -> u64 {
    const EACH: u64 = u64::from_ne_bytes([1; 8]);
    let mut spread = u64::from(word);
    spread = (spread | spread << 16) & 0x0000_ffff_0000_ffff;
    spread = (spread | spread << 8) & 0x00ff_00ff_00ff_00ff;
    spread = (spread | spread << 4) & (0x0f * EACH);
    let letters = (spread + 6 * EACH) >> 4 & EACH;
    let gap = if UPPER { b'A' } else { b'a' } - b'9' - 1;
    spread + u64::from(b'0') * EACH + letters * u64::from(gap)
}

impl fmt::Write for Text {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.push(piece);
        Ok(())
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&alloc::string::String::from_utf8_lossy(self.as_bytes()))
    }
}
