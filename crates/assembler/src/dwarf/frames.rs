//! The `.cfi_` directives, and the `.debug_frame` or `.eh_frame` section that they make.

use object::elf::SHF_ALLOC;

use super::{Draft, WORD, sleb128, spills, uleb128};
use crate::cursor::Cursor;
use crate::pass::Pass;
use crate::symbols::Point;
use crate::{Outcome, Span, error};

/// DWARF's number for the program counter.
const RETURN_REGISTER: u8 = 16;
/// Offsets of saved registers count in this many bytes.
const DATA_UNIT: i64 = 4;
/// `DW_EH_PE_pcrel | DW_EH_PE_sdata4`
const RELATIVE_32: u8 = 0x1b;

#[derive(Default)]
pub struct Frames {
    /// Whether there is an `.eh_frame` and a `.debug_frame`, if the source says.
    sections: Option<[bool; 2]>,
    open: Option<Frame>,
    closed: Vec<Frame>,
}

#[derive(Default)]
struct Frame {
    start: Point,
    /// The offset that the program has reached; at last, the function's end.
    reached: u64,
    frame_offset: i64,
    program: Vec<u8>,
    span: Span,
}

impl Frames {
    pub fn finish(&mut self) -> Outcome {
        self.open
            .take()
            .map_or(Ok(()), |open| Err(error("unclosed-block", &open.span, "no `.cfi_endproc` closes this")))
    }
}

impl Frame {
    fn advance(&mut self, offset: u64) {
        let words = (offset - std::mem::replace(&mut self.reached, offset)) / WORD;
        let (opcode, size) = match words {
            0 => return,
            1..0x40 => (0x40 | words as u8, 0),
            0x40..0x100 => (2, 1),
            0x100..0x10000 => (3, 2),
            _ => (4, 4),
        };
        self.program.push(opcode);
        self.program.extend(&words.to_le_bytes()[..size]);
    }

    /// Adds the rule that a directive states; `None` if there is no such directive with these operands.
    fn rule(&mut self, name: &str, operands: &[i64]) -> Option<()> {
        let mut unsigned = |opcode: u8, operands: &[i64]| {
            self.program.push(opcode);
            operands.iter().for_each(|&operand| uleb128(&mut self.program, operand as u64));
        };
        match (name, operands) {
            ("remember_state", []) => unsigned(0x0a, &[]),
            ("restore_state", []) => unsigned(0x0b, &[]),
            ("restore", &[register @ 0..64]) => unsigned(0xc0 | register as u8, &[]),
            ("restore", [_]) => unsigned(0x06, operands),
            ("undefined", [_]) => unsigned(0x07, operands),
            ("same_value", [_]) => unsigned(0x08, operands),
            ("register", [_, _]) => unsigned(0x09, operands),
            ("def_cfa_register", [_]) => unsigned(0x0d, operands),
            ("def_cfa", &[_, offset]) | ("def_cfa_offset", &[offset]) | ("llvm_def_aspace_cfa", &[_, offset, _]) => {
                unsigned([0x0e, 0x0c, 0x30][operands.len() - 1], operands);
                self.frame_offset = offset;
            }
            ("adjust_cfa_offset", &[more]) => self.rule("def_cfa_offset", &[self.frame_offset.wrapping_add(more)])?,
            ("rel_offset", &[register, offset]) => {
                self.rule("offset", &[register, offset.wrapping_sub(self.frame_offset)])?
            }
            ("offset", &[register @ 0..64, offset @ (0..)]) => unsigned(0x80 | register as u8, &[offset / DATA_UNIT]),
            ("offset", &[register, offset @ (0..)]) => unsigned(0x05, &[register, offset / DATA_UNIT]),
            ("offset", &[register, offset]) => {
                unsigned(0x11, &[register]);
                sleb128(&mut self.program, offset / DATA_UNIT);
            }
            ("val_offset", &[register, offset @ (0..)]) => unsigned(0x14, &[register, offset / DATA_UNIT]),
            ("val_offset", &[register, offset]) => {
                unsigned(0x15, &[register]);
                sleb128(&mut self.program, offset / DATA_UNIT);
            }
            (_, &[register, ref rest @ ..]) if let Some(place) = spills::location(name, register, rest) => {
                unsigned(0x10, &[register, place.len() as i64]);
                self.program.extend(place);
            }
            ("escape", _) => self.program.extend(operands.iter().map(|&byte| byte as u8)),
            _ => return None,
        }
        Some(())
    }
}

impl Pass<'_> {
    pub fn frame_directive(&mut self, directive: &str, cursor: &mut Cursor, span: &Span) -> Outcome {
        let (name, point) = (&directive[".cfi_".len()..], self.sections.point());
        if name == "sections" {
            let wanted = self.frames.sections.insert([false; 2]);
            return cursor.list(|cursor| {
                let index = [".eh_frame", ".debug_frame"].iter().position(|name| cursor.eat_word(name));
                index.map(|index| wanted[index] = true).ok_or_else(|| cursor.expected("`.eh_frame` or `.debug_frame`"))
            });
        }
        if name == "startproc" {
            cursor.eat_word("simple");
            let unclosed = self.frames.finish();
            self.frames.open =
                Some(Frame { start: point, reached: point.offset, span: span.clone(), ..Frame::default() });
            return unclosed;
        }
        let mut operands = Vec::new();
        cursor.list(|cursor| self.constant(cursor).map(|operand| operands.push(operand)))?;
        let frame = self
            .frames
            .open
            .as_mut()
            .filter(|frame| frame.start.section == point.section && frame.reached <= point.offset);
        let frame =
            frame.ok_or_else(|| error("debug-info", span, "no `.cfi_startproc` of this section comes before this"))?;
        if name == "endproc" {
            frame.reached = point.offset;
            self.frames.closed.extend(self.frames.open.take());
            return Ok(());
        }
        frame.advance(point.offset);
        let count = operands.len();
        frame
            .rule(name, &operands)
            .ok_or_else(|| error("unknown-directive", span, format!("there is no `{directive}` with {count} operands")))
    }

    pub fn write_frames(&mut self) -> Outcome {
        let Frames { sections, closed, .. } = std::mem::take(&mut self.frames);
        let Some(Frame { span, .. }) = closed.first() else { return Ok(()) };
        let kinds = [(".eh_frame", SHF_ALLOC, true), (".debug_frame", 0, false)];
        for ((name, flags, is_eh), _) in kinds.into_iter().zip(sections.unwrap_or([true, false])).filter(|kind| kind.1)
        {
            self.in_section(name, flags, span, |pass| {
                pass.sections.align(8, span)?;
                pass.write_draft(table(&closed, pass.sections.point(), is_eh), span)
            })?;
        }
        Ok(())
    }
}

/// One common entry, which will lie at `start`, and one entry for each function.
fn table(frames: &[Frame], start: Point, is_eh: bool) -> Draft {
    let mut draft = Draft::default();
    let close = |draft: &mut Draft, entry: usize, is_last: bool| {
        draft.bytes.resize(draft.bytes.len().next_multiple_of(if is_eh && !is_last { 4 } else { 8 }), 0);
        draft.close_length(entry);
    };
    let common = draft.open_length();
    // The mark of a common entry, its version, its augmentation, and in version 4 the sizes of an address.
    draft.bytes.extend(if is_eh { b"\0\0\0\0\x01zR\0" } else { b"\xff\xff\xff\xff\x04\0\x08\0" });
    draft.bytes.extend([WORD as u8, DATA_UNIT as u8, RETURN_REGISTER]);
    draft.bytes.extend(if is_eh { &[1, RELATIVE_32][..] } else { &[] });
    close(&mut draft, common, false);
    for (index, frame) in frames.iter().enumerate() {
        let (entry, size) = (draft.open_length(), if is_eh { 4 } else { 8 });
        if is_eh {
            draft.bytes.extend((entry as u32).to_le_bytes())
        } else {
            draft.refer(start, 4, false)
        }
        draft.refer(frame.start, size, is_eh);
        draft.bytes.extend(&(frame.reached - frame.start.offset).to_le_bytes()[..size]);
        draft.bytes.extend(is_eh.then_some(0).iter().chain(&frame.program));
        close(&mut draft, entry, index + 1 == frames.len());
    }
    draft
}
