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
        self.room(piece.len()).copy_from_slice(piece);
        self.len += piece.len();
    }

    /// Appends the first `len` bytes of `piece`, at the cost of one copy of constant size.
    #[inline]
    pub fn padded<const N: usize>(&mut self, piece: &[u8; N], len: usize) {
        debug_assert!(len <= N);
        self.room(N).copy_from_slice(piece);
        self.len += len;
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
        let count = rest.checked_ilog10().unwrap_or(0) as usize + 1;
        for digit in self.room(count).iter_mut().rev() {
            *digit = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        self.len += count;
    }

    /// Appends `0x` and a number in lower-case hexadecimal.
    #[inline]
    pub fn hex(&mut self, value: u64) {
        self.push("0x");
        self.hex_digits::<false>(value, 1);
    }

    /// Appends a number as at least `width` (up to 16) hexadecimal digits.
    #[inline]
    pub fn hex_digits<const UPPER: bool>(&mut self, value: u64, width: u32) {
        let count = (64 - value.leading_zeros()).div_ceil(4).max(width).clamp(1, 16);
        let aligned = value << (64 - 4 * count);
        self.padded(&eight_digits::<UPPER>((aligned >> 32) as u32), count.min(8) as usize);
        if count > 8 {
            self.padded(&eight_digits::<UPPER>(aligned as u32), count as usize - 8);
        }
    }

    /// Appends a word as eight hexadecimal digits.
    #[inline]
    pub fn word<const UPPER: bool>(&mut self, word: u32) {
        self.padded(&eight_digits::<UPPER>(word), 8);
    }

    #[inline]
    fn room(&mut self, count: usize) -> &mut [u8] {
        let end = self.len + count;
        if end > self.bytes.len() {
            self.grow(end);
        }
        &mut self.bytes[self.len..end]
    }

    #[cold]
    fn grow(&mut self, least: usize) {
        // The vector doubles its capacity; only what is about to be used is zeroed.
        self.bytes.resize(least + least.clamp(128, 16384), 0);
    }
}

/// Spreads the nibbles over eight bytes, and turns them all into digits at once.
#[inline]
fn eight_digits<const UPPER: bool>(word: u32) -> [u8; 8] {
    const EACH: u64 = u64::from_ne_bytes([1; 8]);
    let mut spread = u64::from(word);
    spread = (spread | spread << 16) & 0x0000_ffff_0000_ffff;
    spread = (spread | spread << 8) & 0x00ff_00ff_00ff_00ff;
    spread = (spread | spread << 4) & (0x0f * EACH);
    let letters = (spread + 6 * EACH) >> 4 & EACH;
    let gap = if UPPER { b'A' } else { b'a' } - b'9' - 1;
    (spread + u64::from(b'0') * EACH + letters * u64::from(gap)).to_be_bytes()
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
