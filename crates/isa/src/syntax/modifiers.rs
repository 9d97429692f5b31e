//! The modifiers that follow the operands.

use super::{buffer_format, items, print_name, print_numbers, print_signed_hex, sign_extend, swizzle};
use crate::assemble::{Cursor, Problem, Refusal};
use crate::tables::{Field, List, Modifier, Properties, Shape, Style};
use crate::view::View;
use crate::{Status, Text, Unit};

const LAST_QUAD_PERM: u64 = 0xff;
const SCOPE_DEV: u64 = 2;
const SCOPE_SYS: u64 = 3;
/// The hint that means "bypass" at system scope, and where its lists keep that name.
const LAST_USE: u64 = 3;
const BYPASS: u64 = 11;

impl Style {
    #[inline]
    pub fn has_invalid_values(self) -> bool {
        matches!(self, Style::Names(_) | Style::DppControl | Style::Hint | Style::Swizzle)
    }
}

fn hints(shape: &Shape) -> List {
    match () {
        _ if shape.is(Properties::ATOMIC) => List::AtomicHint,
        _ if shape.is(Properties::STORE) => List::StoreHint,
        _ => List::LoadHint,
    }
}

/// Where a hint stands in its list, which for one value depends on the scope.
fn listed_hint(view: &View, value: u64) -> u64 {
    let bypasses = value == LAST_USE && view.field(Field::Scope) == SCOPE_SYS && !view.shape.is(Properties::ATOMIC);
    if bypasses { BYPASS } else { value }
}

/// Appends a space and the modifier, unless it has its default.
#[inline(always)]
pub fn print_modifier(view: &View, modifier: &Modifier, out: &mut Text) {
    let value = modifier.bits.read(view.bits);
    if (value != modifier.default.into() || modifier.always) && modifier.style != Style::Implied {
        print_value(view, modifier, value, out);
    }
}

#[inline(never)]
fn print_value(view: &View, modifier: &Modifier, value: u64, out: &mut Text) {
    let processor = view.target.processor;
    out.byte(b' ');
    if !matches!(modifier.style, Style::Choice(_) | Style::DppControl) {
        modifier.name.write::<24>(out);
        out.padded(b":", usize::from(modifier.style != Style::Flag));
    }
    let list = |count, width, out: &mut Text| {
        out.byte(b'[');
        print_numbers(items(value, count, width), ",", out);
        out.byte(b']');
    };
    match modifier.style {
        Style::Flag | Style::Implied => {}
        Style::Boolean | Style::BoundCtrl | Style::OtherMarker => out.byte(b'1'),
        Style::Unsigned => out.decimal(value as i64),
        Style::Signed => out.decimal(sign_extend(value, modifier.bits.len())),
        Style::SignedHex => print_signed_hex(sign_extend(value, modifier.bits.len()), out),
        Style::Bitop if value <= 10 => out.decimal(value as i64),
        Style::Hex | Style::Bitop => out.hex(value),
        Style::Bits => list(modifier.bits.len(), 1, out),
        Style::Triple => list(3, 1, out),
        Style::Lanes => list(8, 3, out),
        Style::Names(names) | Style::Choice(names) => print_name(names, processor, value, out),
        Style::DppControl if value <= LAST_QUAD_PERM => {
            out.push("quad_perm:");
            list(4, 2, out);
        }
        Style::DppControl => {
            out.push(if List::DppControl.name_of(processor, value).is_none() { "dpp_ctrl:" } else { "" });
            print_name(List::DppControl, processor, value, out);
        }
        Style::Hint => print_name(hints(view.shape), processor, listed_hint(view, value), out),
        Style::Swizzle => swizzle::print(value, processor, out),
        Style::BufferFormat => buffer_format::print(value, processor, out),
    }
}

pub fn judge_modifier(view: &View, modifier: &Modifier) -> Status {
    let (value, processor) = (modifier.bits.read(view.bits), view.target.processor);
    let is_named = |list: List| list.name_of(processor, value).is_some();
    let is_valid = match modifier.style {
        Style::Swizzle => return swizzle::judge(value, processor),
        _ if value == modifier.default.into() => true,
        Style::Names(list) => is_named(list),
        Style::DppControl => value <= LAST_QUAD_PERM || is_named(List::DppControl),
        // Cascading needs a scope beyond the shader engine.
        Style::Hint if view.shape.is(Properties::ATOMIC) && value >= 4 => {
            is_named(List::AtomicHint) && view.field(Field::Scope) >= SCOPE_DEV
        }
        Style::Hint => view.shape.unit == Unit::Smem || is_named(hints(view.shape)),
        _ => true,
    };
    if is_valid { Status::Legal } else { Status::Illegal }
}

/// Reads the rest of a modifier whose first word was `word`; `None` if that word is not this modifier's.
///
/// Gives the value, and which of its bits were given.
pub fn parse_modifier(
    cursor: &mut Cursor,
    shape: &Shape,
    modifier: &Modifier,
    word: &[u8],
) -> Option<Result<(u64, u64), Refusal>> {
    let (name, processor) = (modifier.name.bytes(), cursor.target.processor);
    let is_first_word =
        |text: &[u8]| text.strip_prefix(word).is_some_and(|rest| rest.first().is_none_or(|&next| next == b':'));
    let value = match modifier.style {
        Style::Implied => return None,
        Style::Flag if word == name => Ok(1),
        Style::Flag if word.strip_prefix(b"no") == Some(name) => Ok(0),
        Style::DppControl if word == b"quad_perm" => cursor.expect(b':').and_then(|()| parse_items(cursor, 4..=4, 2)),
        Style::DppControl if List::DppControl.entries(processor).any(|(text, _)| is_first_word(text.bytes())) => {
            parse_choice(cursor, List::DppControl, word)
        }
        Style::Choice(list) if list.entries(processor).any(|(text, _)| is_first_word(text.bytes())) => {
            parse_choice(cursor, list, word)
        }
        Style::BufferFormat => return buffer_format::parse(cursor, word),
        Style::Flag | Style::DppControl | Style::Choice(_) => return None,
        _ if word != name && !(word == b"inst_offset" && modifier.field == Field::Offset) => return None,
        _ => cursor.expect(b':').and_then(|()| parse_value(cursor, shape, modifier)),
    };
    Some(value.map(|value| (value, u64::MAX)))
}

fn parse_value(cursor: &mut Cursor, shape: &Shape, modifier: &Modifier) -> Result<u64, Refusal> {
    let (start, max) = (cursor.start(), modifier.bits.max() as i64);
    match modifier.style {
        // Older assemblers wrote `bound_ctrl:0` for the set bit.
        Style::BoundCtrl => cursor.integer_in(0, 1).map(|_| 1),
        Style::OtherMarker => cursor.integer_in(0, 1).map(|set| 1 + set),
        Style::Signed | Style::SignedHex => cursor.integer_in(-max / 2 - 1, max / 2),
        Style::Bits => {
            let bits = parse_items(cursor, 1..=4, 1)?;
            // Sources written for LLVM pad a list to four items. Only where VOP3's op_sel is two flags does it count them.
            let is_counted = modifier.field == Field::OpSel && modifier.bits.len() == 2 && shape.op.len() > 8;
            if is_counted && modifier.default == 0 && bits > max as u64 {
                return Err(cursor.refuse_from(start, Problem::Items(modifier.bits.len() as u8)));
            }
            Ok(bits)
        }
        Style::Triple => parse_items(cursor, 1..=4, 1),
        Style::Lanes => parse_items(cursor, 8..=8, 3),
        Style::Names(List::Dim) => cursor.name(List::Dim),
        // The last value of these fields has no meaning. A word that is no symbol is more likely a misspelled name.
        Style::Names(list @ (List::Select | List::Unused)) => cursor.name_or_number(list, max - 1).or_else(|refusal| {
            cursor.rewind(start);
            if cursor.peek().is_ascii_alphabetic() { cursor.name(list) } else { Err(refusal) }
        }),
        Style::Names(list) => cursor.name_or_number(list, max),
        Style::Hint => {
            let hint = if shape.is(Properties::ATOMIC) && cursor.peek().is_ascii_digit() {
                cursor.integer_in(0, max)?
            } else {
                cursor.name(hints(shape))?
            };
            if hint > max as u64 && hint != BYPASS {
                return Err(cursor.refuse_from(start, Problem::Expected("a hint that scalar memory has")));
            }
            cursor.hint_scope =
                (hint & 7 == LAST_USE && !shape.is(Properties::ATOMIC)).then_some((start, hint == BYPASS));
            Ok(hint & 7)
        }
        Style::Swizzle => swizzle::parse(cursor),
        _ => cursor.integer_in(0, max),
    }
}

/// Reads the `:3` of `row_shl:3`, where the list has the whole text.
fn parse_choice(cursor: &mut Cursor, list: List, word: &[u8]) -> Result<u64, Refusal> {
    let start = cursor.position() - word.len();
    let mut text = Text::new();
    text.push(word);
    if cursor.eat(b':') {
        text.byte(b':');
        text.decimal(cursor.integer()?);
    }
    list.value_of(cursor.target.processor, text.as_bytes()).ok_or(cursor.refuse_from(start, Problem::Name(list)))
}

/// Reads `[a,b,…]`, whose items have `width` bits each.
fn parse_items(cursor: &mut Cursor, count: core::ops::RangeInclusive<u32>, width: u32) -> Result<u64, Refusal> {
    let start = cursor.start();
    cursor.expect(b'[')?;
    let (mut value, mut read) = (0, 0);
    while read == 0 || read <= *count.end() && cursor.eat(b',') {
        value |= cursor.integer_in(0, (1 << width) - 1)? << (read * width);
        read += 1;
    }
    if !count.contains(&read) {
        return Err(cursor.refuse_from(start, Problem::Items(*count.end() as u8)));
    }
    cursor.expect(b']').map(|()| value)
}
