//! Draws a word as a row of boxes, with three columns for each bit.

use anstyle::Style;
use wavelens_isa::{Piece, Purpose};

use super::page::{Cell, FAINT, ILLEGAL, PLAIN, Page, STRAY, style_of};

/// Neighbouring bits of one field in one word.
struct Panel<'a> {
    piece: &'a Piece,
    key: Option<char>,
    /// From the highest down.
    bits: Vec<u8>,
}

impl Panel<'_> {
    fn width(&self) -> usize {
        3 * self.bits.len() - 1
    }

    /// Whether a bit of the instruction is set in a number that is laid out like the field's value.
    fn is_set(&self, bit: u8, number: u64) -> bool {
        self.piece.bits.iter().position(|&own| own == bit).is_some_and(|place| number >> place & 1 != 0)
    }

    fn mark(&self, bit: u8) -> Option<(Style, char)> {
        let marks = [(self.piece.illegal, (ILLEGAL, '!')), (self.piece.stray, (STRAY, '~'))];
        marks.into_iter().find(|&(mask, _)| self.is_set(bit, mask)).map(|(_, mark)| mark)
    }

    /// The first of the texts that fits, in the middle.
    fn centred<const N: usize>(&self, texts: [&str; N]) -> Vec<Cell> {
        let text = texts.into_iter().find(|text| text.chars().count() <= self.width()).unwrap_or_default();
        vec![(style_of(self.piece), format!("{:^1$}", format!("{text:>2}"), self.width()))]
    }

    /// A character for each bit.
    fn by_bit(&self, cell: impl Fn(u8) -> (Style, char)) -> Vec<Cell> {
        let cells = self.bits.iter().map(|&bit| cell(bit)).enumerate();
        cells.map(|(place, (style, character))| (style, format!("{character:>0$}", 2 + place.min(1)))).collect()
    }

    fn numbers(&self) -> Vec<Cell> {
        // Past bit 99, a narrow box has room only for the last two digits.
        let text = match self.bits[..] {
            [high, _, .., low] => format!("{high:>2}{low:>0$}", self.width() - 2 - usize::from(high > 99)),
            [high, low] => format!("{:>2}{:>3}", high % 100, low % 100),
            _ => format!("{:>2}", self.bits[0] % 100),
        };
        vec![(FAINT, text)]
    }
}

/// A letter for each field whose name is too long for one of its boxes, by which the table refers to it.
pub(super) fn keys(pieces: &[Piece]) -> Vec<Option<char>> {
    let mut letters = ('a'..='z').chain('A'..='Z');
    let is_cramped = |piece: &Piece| {
        let mut boxes = piece.bits.chunk_by(|low, high| low + 1 == *high && high % 32 != 0);
        piece.purpose != Purpose::Ignored && boxes.any(|bits| piece.name.len() >= 3 * bits.len())
    };
    pieces.iter().map(|piece| is_cramped(piece).then(|| letters.next()).flatten()).collect()
}

pub(super) fn draw(word: u8, pieces: &[Piece], keys: &[Option<char>], page: &mut Page) {
    let owner = |bit: &u8| pieces.iter().position(|piece| piece.bits.contains(bit));
    let bits: Vec<u8> = (32 * word..32 * word + 32).rev().collect();
    let panels = bits.chunk_by(|high, low| owner(high) == owner(low)).filter_map(|bits| {
        owner(&bits[0]).map(|owner| Panel { piece: &pieces[owner], key: keys[owner], bits: bits.into() })
    });
    let panels: Vec<_> = panels.collect();
    let mut row = |[left, between, right]: [char; 3], fill: &dyn Fn(&Panel) -> Vec<Cell>| {
        let edge = |place: usize| (FAINT, if place == 0 { left } else { between }.to_string());
        let cells = panels.iter().enumerate().flat_map(|(place, panel)| [edge(place)].into_iter().chain(fill(panel)));
        page.line(cells.chain([(FAINT, right.into())]));
    };
    let rule = |panel: &Panel| vec![(FAINT, "─".repeat(panel.width()))];
    row([' '; 3], &|panel| panel.numbers());
    row(['┌', '┬', '┐'], &rule);
    row(['│'; 3], &|panel| {
        let style = |bit| panel.mark(bit).map_or(style_of(panel.piece), |(style, _)| style.invert());
        panel.by_bit(|bit| (style(bit), if panel.is_set(bit, panel.piece.value) { '1' } else { '0' }))
    });
    row(['│'; 3], &|panel| panel.centred([&panel.piece.name, &panel.key.unwrap_or('·').to_string()]));
    row(['│'; 3], &|panel| {
        // Of `th:TH_LOAD_NT`, the name is there already.
        let meaning = panel.piece.meaning.as_str();
        let value = meaning.strip_prefix(&panel.piece.name).and_then(|rest| rest.strip_prefix(':'));
        panel.centred([value.unwrap_or(meaning)])
    });
    row(['└', '┴', '┘'], &rule);
    if panels.iter().any(|panel| panel.bits.iter().any(|&bit| panel.mark(bit).is_some())) {
        row([' '; 3], &|panel| panel.by_bit(|bit| panel.mark(bit).unwrap_or((PLAIN, ' '))));
    }
}
