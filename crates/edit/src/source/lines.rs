//! The table of source lines, which is the part of DWARF that follows edits.

use std::fmt::Write;

use wavelens_base::names::append_quoted;
use wavelens_isa::Text;
use wavelens_object::code_object::Lines;

use super::writer::Writer;

/// Tools find a table of lines through a compilation unit, so there is one that covers every address.
const UNIT: &str = r#"
; Leads tools to the lines of `.loc`.
.section .debug_abbrev, "", @progbits
	.byte 1, 0x11, 0 ; DW_TAG_compile_unit
	.byte 0x10, 0x17, 0x11, 0x01, 0x12, 0x07 ; DW_AT_stmt_list, DW_AT_low_pc, DW_AT_high_pc
	.byte 0, 0, 0
.section .debug_info, "", @progbits
	.long 28
	.short 4
	.long .debug_abbrev
	.byte 8, 1
	.long .debug_line
	.quad 0, 1 << 48
"#;

impl<'a> Writer<'a> {
    /// `None` if the object has none that can be read.
    pub(super) fn lines(&self) -> Option<&'a Lines> {
        self.outline.object.lines().ok().filter(|lines| !lines.is_empty())
    }

    pub fn source_files(&self, out: &mut Text) {
        for (number, path) in (1..).zip(self.lines().into_iter().flat_map(Lines::paths)) {
            _ = write!(out, ".file {number} ");
            append_quoted(path.as_bytes(), out);
            out.byte(b'\n');
        }
    }

    /// Keeps the code that follows from taking the line of the code before it.
    pub fn forget_line(&self, out: &mut Text) {
        out.push(self.lines().map_or("", |_| "\t.loc 1 0\n"));
    }

    pub(super) fn line_table(&self, out: &mut Text) {
        out.push(self.lines().map_or("", |_| UNIT));
    }
}
