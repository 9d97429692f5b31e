//! The lines that are only an instruction, its comment and its notes. Most of a listing is runs of them.

use wavelens_base::Memo;
use wavelens_isa::{Instruction, Target, Text};

use super::coming::Coming;
use super::comment::Comment;
use super::notes::append_notes;

/// The most code that is printed between two chances to write the page.
const RUN_BYTES: u64 = 4096;

/// Whether an instruction may have such a line. A listing may show a branch, or a word of zeros, in its own way, and
/// must then keep it out of the memo.
#[inline]
pub(crate) fn is_plain(instruction: &Instruction) -> bool {
    instruction.branch_offset().is_none() && instruction.padded_words()[0] != 0
}

/// What stands to the left of some lines: pieces of one width, up to `N`, and then `N` bytes of padding.
pub(crate) struct Margins<'a, const N: usize> {
    pub text: &'a [u8],
    pub width: usize,
}

impl Margins<'_, 0> {
    pub const NONE: Self = Margins { text: &[], width: 0 };
}

/// Writes such lines for one piece of code. Each call is given what is left of it.
pub(crate) struct PlainLines<const UPPER: bool> {
    pub comment: Comment<UPPER>,
    coming: Coming,
}

impl<const UPPER: bool> PlainLines<UPPER> {
    pub fn new(target: Target, comment: Comment<UPPER>) -> Self {
        PlainLines { comment, coming: Coming::new(target) }
    }

    pub fn target(&self) -> Target {
        self.coming.target()
    }

    /// Tells the memo what is coming, for one who prints the lines in another way.
    #[inline(always)]
    pub fn look_ahead(&mut self, memo: &Memo, code: &[u8]) {
        self.coming.seek(memo, code);
    }

    /// Appends the lines of some instructions that start in the first `len` bytes of `code`, and gives their size.
    ///
    /// It stops at one that is neither in the memo nor [plain](is_plain), and leaves that in `next`.
    #[inline(never)]
    #[expect(clippy::too_many_arguments, reason = "they stay in registers")]
    pub fn append<const N: usize>(
        &mut self,
        memo: &mut Memo,
        code: &[u8],
        len: u64,
        address: u64,
        margins: Margins<N>,
        next: &mut Option<Instruction>,
        out: &mut Text,
    ) -> usize {
        let (mut offset, end) = (0, len.min(RUN_BYTES).min(self.comment.reach(address)) as usize);
        let (mut margins, width) = (margins.text, margins.width.min(N));
        loop {
            self.coming.seek(memo, &code[offset..]);
            out.append_while(
                #[inline(always)]
                |appender| {
                    let Some(raw) = self.coming.first().filter(|_| offset < end) else { return false };
                    let Some(margin) = margins.first_chunk::<N>() else { return false };
                    appender.padded(margin, width);
                    appender.put(b"\t");
                    if memo.recall(raw, |piece, len| appender.padded(piece, len)).is_none() {
                        return false;
                    }
                    self.comment.continue_line(width as u8, address + offset as u64, raw, appender);
                    appender.put(b"\n");
                    (offset, margins) = (offset + raw.size(), &margins[width..]);
                    self.coming.pass(raw, memo, code);
                    true
                },
            );
            if offset >= end || margins.len() < N {
                return offset;
            }
            match self.new_line(memo, &code[offset..], address + offset as u64, &margins[..width], out) {
                Ok(size) => (offset, margins) = (offset + size, &margins[width..]),
                Err(other) => {
                    *next = other;
                    return offset;
                }
            }
        }
    }

    /// Appends a line that the memo lacks, and gives the instruction's size; or else the instruction, if there is one.
    #[inline(never)]
    fn new_line(
        &mut self,
        memo: &mut Memo,
        code: &[u8],
        address: u64,
        margin: &[u8],
        out: &mut Text,
    ) -> Result<usize, Option<Instruction>> {
        let instruction = &self.target().decode(code).ok_or(None)?;
        if !is_plain(instruction) {
            return Err(Some(*instruction));
        }
        if !margin.is_empty() {
            out.push(margin);
        }
        let start = out.len();
        out.byte(b'\t');
        let printed = memo.learn(instruction, out);
        self.comment.append(start, address, instruction, out);
        if printed.noted {
            append_notes(instruction, out);
        }
        out.byte(b'\n');
        Ok(instruction.size())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Texts of one, two and three pieces, sizes of one to four words, and addresses whose high half changes.
    #[test]
    fn a_remembered_line_is_as_a_formatted_one() {
        let target: Target = "gfx950".parse().unwrap();
        let instructions = [
            "s_nop 0",
            "v_mov_b32 v0, 0x12345678",
            "v_mov_b32 v0, 0x12345679",
            "v_mfma_f32_16x16x16_f16 a[100:103], v[200:201], v[202:203], a[100:103]",
            "v_and_b32_sdwa v100, v200, v201 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1 src1_sel:WORD_0",
            "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:19], v[0:3], v20, v21",
            "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[24:31], v[0:3], v20, v21",
        ]
        .map(|text| target.assemble(text).unwrap())
        .repeat(40);
        let code: Vec<u8> = instructions.iter().flat_map(|it| it.words()).flat_map(|word| word.to_le_bytes()).collect();
        for start in [0, 0xffff_fc00, 0xffff_ffff_fc00u64] {
            let mut lines = PlainLines::<true>::new(target, Comment::new(60, "// ", 12));
            let (mut memo, mut out, mut offset) = (Memo::default(), Text::new(), 0);
            while offset < code.len() {
                let (rest, address) = (&code[offset..], start + offset as u64);
                offset +=
                    match lines.append(&mut memo, rest, rest.len() as u64, address, Margins::NONE, &mut None, &mut out)
                    {
                        0 => lines.new_line(&mut memo, rest, address, &[], &mut out).unwrap(),
                        size => size,
                    };
            }
            let expected = target.instructions(&code).map(|(offset, instruction)| {
                let words: String = instruction.words().iter().map(|word| format!(" {word:08X}")).collect();
                format!("\t{instruction:59}// {:012X}:{words}\n", start + offset as u64)
            });
            assert_eq!(out.to_string(), expected.collect::<String>());
        }
    }
}
