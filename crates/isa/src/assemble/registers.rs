//! Reads registers: `v1`, `s[4:7]`, `vcc`, `v1.h`, `[s0,s1]`, `s[104:105,vcc_lo:vcc_hi]`.

use super::cursor::is_symbol;
use super::{Cursor, Problem, Refusal};
use crate::tables::RegisterName;
use crate::view::{AGPRS, VGPRS};

/// Registers as they were written.
#[derive(Clone, Copy)]
pub struct WrittenRegisters {
    pub code: u16,
    /// 0 where the name does not say, as for `null`.
    pub width: u8,
    /// `.l` or `.h`: whether it is the high half.
    pub high: Option<bool>,
}

impl Cursor<'_> {
    /// The registers that come next, if any do.
    #[inline(never)]
    pub fn register(&mut self) -> Result<Option<WrittenRegisters>, Refusal> {
        self.start();
        self.register_here()
    }

    /// Whether registers come next, where white space is already skipped.
    #[inline(always)]
    pub fn is_at_register(&mut self) -> bool {
        self.may_be_register() && self.ahead(|cursor| matches!(cursor.register(), Ok(Some(_))))
    }

    /// Two bytes tell most symbols from a register.
    #[inline(always)]
    fn may_be_register(&self) -> bool {
        match (self.byte(0), self.byte(1)) {
            (b'v' | b's' | b'a', b'0'..=b'9' | b'[' | 1..=b' ') | (b'a', b'c') | (b'[', _) => true,
            (first, second) => first.is_ascii_lowercase() && RegisterName::may_start(first, second),
        }
    }

    /// Like [`Cursor::register`], where white space is already skipped.
    #[inline(always)]
    pub fn register_here(&mut self) -> Result<Option<WrittenRegisters>, Refusal> {
        let (start, processor) = (self.position(), self.target.processor);
        let (first, count) = match (self.byte(0), self.byte(1)) {
            (b'v', b'0'..=b'9' | b'[') => (VGPRS, 256),
            (b's', b'0'..=b'9' | b'[') => (0, processor.sgpr_count()),
            (b'a', b'0'..=b'9' | b'[') => (AGPRS, 256 * u32::from(processor.has_agprs())),
            (b'[', _) => return self.register_list(),
            _ if self.may_be_register() => return self.named_register(),
            _ => return Ok(None),
        };
        self.advance(1);
        self.numbered(start, first, count)
    }

    /// Reads what follows the name of a file of `count` registers.
    #[inline(always)]
    fn numbered(&mut self, start: usize, first: u16, count: u32) -> Result<Option<WrittenRegisters>, Refusal> {
        let (low, last) = if self.byte(0) == b'[' { self.range(first)? } else { (self.digits(), None) };
        let mut high = None;
        if is_symbol(self.byte(0)) {
            if self.byte(0) != b'.' || !matches!(self.byte(1), b'l' | b'h') || is_symbol(self.byte(2)) {
                self.rewind(start);
                return Ok(None);
            }
            high = Some(self.byte(1) == b'h');
            self.advance(2);
        }
        // A tuple may end past its file; its class then says whether that is legal.
        let width = last.unwrap_or(low).wrapping_sub(low).wrapping_add(1);
        if low >= count || !matches!(width, 1..=16 | 32) {
            return Err(self.refuse_from(
                start,
                if low >= count { Problem::NoSuchRegister(count as u16) } else { Problem::Tuple },
            ));
        }
        Ok(Some(WrittenRegisters { code: first + low as u16, width: width as u8, high }))
    }

    /// Reads `[4:7]`, and gives its first and last number.
    #[inline]
    fn range(&mut self, first: u16) -> Result<(u32, Option<u32>), Refusal> {
        self.advance(1);
        let low = self.index()?;
        let mut last = if self.eat(b':') { self.index()? } else { low };
        if self.byte(0) != b']' && first == 0 && last + 1 == crate::Registers::VCC_LO.into() && self.eat(b',') {
            self.expect_word("vcc_lo")?;
            last += 1;
            if self.eat(b':') {
                self.expect_word("vcc_hi")?;
                last += 1;
            }
        }
        self.expect(b']').map(|()| (low, Some(last)))
    }

    #[inline(always)]
    fn index(&mut self) -> Result<u32, Refusal> {
        let (start, is_plain) =
            (self.position(), matches!((self.byte(0), self.byte(1)), (b'1'..=b'9', _) | (b'0', b':' | b']')));
        if is_plain {
            let number = self.digits();
            if matches!(self.byte(0), b':' | b']') {
                return Ok(number);
            }
            self.rewind(start);
        }
        self.integer_in(0, 0xffff).map(|number| number as u32)
    }

    #[inline(never)]
    fn named_register(&mut self) -> Result<Option<WrittenRegisters>, Refusal> {
        let (start, processor, word) = (self.position(), self.target.processor, self.symbol());
        let stem = &word[..word.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)];
        let is_numbered = stem.len() < word.len() || self.peek() == b'[';
        let known = RegisterName::all(word).filter(|name| name.numbers == 0);
        let numbered = is_numbered.then(|| RegisterName::all(stem).filter(|name| name.numbers != 0));
        let mut known = known.chain(numbered.into_iter().flatten()).peekable();
        let (is_known, found) = (known.peek().is_some(), known.find(|name| name.exists_on(processor)));
        let (first, count) = match (found, stem) {
            (Some(name), _) if name.numbers == 0 => {
                self.rewind(start + word.len());
                return Ok(Some(WrittenRegisters { code: name.code, width: name.width, high: None }));
            }
            (Some(name), _) => (name.code, name.numbers.into()),
            (None, _) if is_known => return Err(Refusal::new(start..start + word.len(), Problem::NoSuchRegister(0))),
            (None, b"v") if is_numbered => (VGPRS, 256),
            (None, b"a" | b"acc") if is_numbered => (AGPRS, 256 * u32::from(processor.has_agprs())),
            (None, _) => {
                self.rewind(start);
                return Ok(None);
            }
        };
        self.rewind(start + stem.len());
        self.start();
        self.numbered(start, first, count)
    }

    /// Reads `[s0,s1]`, whose registers follow each other.
    fn register_list(&mut self) -> Result<Option<WrittenRegisters>, Refusal> {
        let start = self.position();
        self.advance(1);
        let mut all: Option<WrittenRegisters> = None;
        while all.is_none() || self.eat(b',') {
            let next = if self.peek() == b'[' { None } else { self.register()? };
            all = Some(match (all, next) {
                (None, None) => {
                    self.rewind(start);
                    return Ok(None);
                }
                (None, Some(first)) if first.width <= 1 => first,
                (Some(all), Some(next))
                    if next.width == 1
                        && next.code == all.code + u16::from(all.width)
                        && all.width < 32
                        && next.code % 256 != 0 =>
                {
                    WrittenRegisters { width: all.width + 1, ..all }
                }
                _ => return Err(self.refuse_from(start, Problem::Expected("single registers that follow each other"))),
            });
        }
        self.expect(b']').map(|()| all)
    }
}
