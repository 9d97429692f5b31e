//! `.file` and `.loc`, and the `.debug_line` section that they make.

use std::collections::BTreeMap;

use object::elf::{SHF_MERGE, SHF_STRINGS};
use rustc_hash::FxHashMap;

use super::{Draft, WORD, sleb128, uleb128};
use crate::cursor::Cursor;
use crate::numbers::wide_integer;
use crate::pass::Pass;
use crate::symbols::Point;
use crate::{Outcome, Span, error};

// The opcodes of a line program, and LLVM's parameters for its special ones.
const COPY: u8 = 1;
const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const SET_COLUMN: u8 = 5;
const NEGATE_STMT: u8 = 6;
const SET_BASIC_BLOCK: u8 = 7;
const CONST_ADD_PC: u8 = 8;
const SET_PROLOGUE_END: u8 = 10;
const SET_EPILOGUE_BEGIN: u8 = 11;
const SET_ISA: u8 = 12;
const END_SEQUENCE: u8 = 1;
const SET_ADDRESS: u8 = 2;
const SET_DISCRIMINATOR: u8 = 4;
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const FIRST_SPECIAL: u64 = OPERAND_COUNTS.len() as u64 + 1;
const LINE_BASE: i64 = -5;
const LINE_RANGE: u64 = 14;
const CONST_ADVANCE: u64 = (255 - FIRST_SPECIAL) / LINE_RANGE;

// The columns of version 5's tables, each as its content and its form.
const PATH_COLUMN: &[u8] = &[1, 0x1f];
const FOLDER_COLUMN: &[u8] = &[2, 0x0f];
const MD5_COLUMN: &[u8] = &[5, 0x1e];
const SOURCE_COLUMN: &[u8] = &[0x81, 0x40, 0x1f];

#[derive(Default)]
pub struct LineTable {
    /// By number. File 0 makes the table one of DWARF 5.
    files: BTreeMap<u32, SourceFile>,
    /// The first is the folder of the compilation.
    folders: Vec<Vec<u8>>,
    folder_numbers: FxHashMap<Vec<u8>, usize>,
    /// The rows of each section, in the order in which sections got their first.
    sequences: Vec<(usize, Vec<(u64, Row)>)>,
    sequence_of_section: FxHashMap<usize, usize>,
    /// The `.loc` that waits for the next instruction.
    pending: Option<Row>,
    is_not_statement: bool,
    span: Span,
}

#[derive(Default, PartialEq)]
struct SourceFile {
    name: Vec<u8>,
    folder: usize,
    md5: Option<u128>,
    source: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Default)]
struct Row {
    file: u32,
    line: u32,
    column: u32,
    isa: u32,
    discriminator: u32,
    is_not_statement: bool,
    /// A bit for each of the opcodes that mark this row alone.
    marks: u16,
}

impl LineTable {
    /// Gives the waiting `.loc`, if any, its place.
    #[inline]
    pub fn reach(&mut self, point: Point) {
        if self.pending.is_some() {
            self.place(point);
        }
    }

    #[inline(never)]
    fn place(&mut self, point: Point) {
        let index = *self.sequence_of_section.entry(point.section).or_insert(self.sequences.len());
        if index == self.sequences.len() {
            self.sequences.push((point.section, Vec::new()));
        }
        self.sequences[index].1.extend(self.pending.take().map(|row| (point.offset, row)));
    }

    /// Drops the rows of other sections. No row may be added afterwards.
    pub(super) fn keep_sections(&mut self, is_kept: impl Fn(usize) -> bool) {
        self.sequences.retain(|(section, _)| is_kept(*section));
    }

    /// Whether the source has named files itself.
    pub(super) fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// Adds a file, and gives its number.
    pub(super) fn add_file(&mut self, path: &str) -> u32 {
        let number = self.files.len() as u32 + 1;
        self.files.insert(number, SourceFile { name: path.into(), ..SourceFile::default() });
        number
    }

    pub(super) fn add_row(&mut self, point: Point, file: u32, line: u32) {
        self.pending = Some(Row { file, line, ..Row::default() });
        self.place(point);
    }

    /// The sections that have rows.
    pub(super) fn sections(&self) -> impl Iterator<Item = usize> {
        self.sequences.iter().map(|sequence| sequence.0)
    }

    fn folder(&mut self, name: &[u8], is_first: bool) -> usize {
        if self.folders.is_empty() {
            self.folders.push(Vec::new());
        }
        if is_first {
            self.folders[0] = name.into();
        }
        if name.is_empty() || name == self.folders[0] {
            return 0;
        }
        *self.folder_numbers.entry(name.into()).or_insert_with(|| {
            self.folders.push(name.into());
            self.folders.len() - 1
        })
    }
}

impl Pass<'_> {
    /// `.file [NUMBER ["FOLDER"]] "NAME" [md5 SUM] [source "TEXT"]`
    pub fn source_file(&mut self, cursor: &mut Cursor, span: &Span) -> Outcome {
        if cursor.peek().starts_with(b"\"") {
            return cursor.string().map(drop);
        }
        let (number, first) = (self.constant::<u16>(cursor)?.into(), cursor.string()?);
        let second = cursor.peek().starts_with(b"\"").then(|| cursor.string()).transpose()?;
        let (folder, name) = match second.as_deref() {
            Some(name) if !first.is_empty() => (&first[..], name),
            path => match path.unwrap_or(&first) {
                path if let Some(at) = memchr::memrchr(b'/', path).filter(|_| number != 0) => {
                    (&path[..at.max(1)], &path[at + 1..])
                }
                path => (&[][..], path),
            },
        };
        let table = &mut self.line_table;
        let mut file =
            SourceFile { name: name.into(), folder: table.folder(folder, number == 0), ..SourceFile::default() };
        while !cursor.is_done() {
            if cursor.eat_word("md5") {
                file.md5 = Some(wide_integer(cursor)?);
            } else if cursor.eat_word("source") {
                file.source = Some(cursor.string()?.into());
            } else {
                return Err(cursor.expected("`md5` or `source`"));
            }
        }
        table.span = span.clone();
        if table.files.get(&number).is_some_and(|known| *known != file) {
            return Err(error("debug-info", span, format!("file {number} is already another file")));
        }
        table.files.insert(number, file);
        Ok(())
    }

    /// `.loc FILE [LINE [COLUMN]] OPTION…`
    pub fn source_line(&mut self, cursor: &mut Cursor, span: &Span) -> Outcome {
        let mut row = Row { is_not_statement: self.line_table.is_not_statement, ..Row::default() };
        for number in [&mut row.file, &mut row.line, &mut row.column] {
            if cursor.peek().first().is_some_and(u8::is_ascii_digit) {
                *number = self.constant(cursor)?;
            }
        }
        if !self.line_table.files.contains_key(&row.file) {
            return Err(error("debug-info", span, format!("no `.file {}` comes before this", row.file)));
        }
        while !cursor.is_done() {
            let before = *cursor;
            match &cursor.word().to_ascii_lowercase()[..] {
                b"basic_block" => row.marks |= 1 << SET_BASIC_BLOCK,
                b"prologue_end" => row.marks |= 1 << SET_PROLOGUE_END,
                b"epilogue_begin" => row.marks |= 1 << SET_EPILOGUE_BEGIN,
                b"is_stmt" => row.is_not_statement = self.constant::<u8>(cursor)? == 0,
                b"isa" => row.isa = self.constant(cursor)?,
                b"discriminator" => row.discriminator = self.constant(cursor)?,
                _ => return Err(before.expected("an option of `.loc`, such as `is_stmt`")),
            }
        }
        let table = &mut self.line_table;
        table.reach(self.sections.point());
        (table.pending, table.is_not_statement) = (Some(row), row.is_not_statement);
        Ok(())
    }

    pub fn write_line_table(&mut self) -> Outcome {
        let mut table = std::mem::take(&mut self.line_table);
        // Subsections bring rows out of order.
        table.sequences.iter_mut().for_each(|(_, rows)| rows.sort_by_key(|row| row.0));
        if table.files.is_empty() {
            return Ok(());
        }
        let is_version_5 = table.files.contains_key(&0);
        if let Some(missing) =
            (u32::from(!is_version_5)..).zip(table.files.keys()).find(|(wanted, found)| wanted != *found)
        {
            return Err(error("debug-info", &table.span, format!("no `.file` has the number {}", missing.0)));
        }
        let mut draft = Draft::default();
        let unit = draft.open_length();
        draft.bytes.extend(if is_version_5 { &[5, 0, 8, 0][..] } else { &[4, 0] });
        let header = draft.open_length();
        draft.bytes.extend([WORD as u8, 1, 1, LINE_BASE as u8, LINE_RANGE as u8, FIRST_SPECIAL as u8]);
        draft.bytes.extend(OPERAND_COUNTS);
        if is_version_5 {
            self.in_section(".debug_line_str", SHF_MERGE | SHF_STRINGS, &table.span, |pass| {
                pass.files_v5(&table, &mut draft)
            })?;
        } else {
            files_v4(&table, &mut draft.bytes);
        }
        draft.close_length(header);
        for &(section, ref rows) in &table.sequences {
            sequence(section, rows, self.described_size(section), &mut draft);
        }
        draft.close_length(unit);
        self.in_section(".debug_line", 0, &table.span, |pass| pass.write_draft(draft, &table.span))
    }

    /// Writes the tables of folders and files, with their strings in the current section.
    fn files_v5<'t>(&mut self, table: &'t LineTable, draft: &mut Draft) -> Outcome {
        let mut known = FxHashMap::default();
        let mut string = |text: &'t [u8], draft: &mut Draft| {
            let end = self.sections.point();
            let point = *known.entry(text).or_insert(end);
            draft.refer(point, 4, false);
            if point == end { self.sections.push(&[text, &[0]].concat(), &table.span) } else { Ok(()) }
        };
        draft.bytes.extend([&[1], PATH_COLUMN].concat());
        uleb128(&mut draft.bytes, table.folders.len() as u64);
        table.folders.iter().try_for_each(|folder| string(folder, draft))?;

        let files = || table.files.values();
        let (has_md5, has_source) = (files().all(|file| file.md5.is_some()), files().any(|file| file.source.is_some()));
        let columns = [(PATH_COLUMN, true), (FOLDER_COLUMN, true), (MD5_COLUMN, has_md5), (SOURCE_COLUMN, has_source)];
        let columns: Vec<_> = columns.into_iter().filter_map(|(column, is_there)| is_there.then_some(column)).collect();
        draft.bytes.push(columns.len() as u8);
        draft.bytes.extend(columns.concat());
        uleb128(&mut draft.bytes, table.files.len() as u64);
        for file in files() {
            string(&file.name, draft)?;
            uleb128(&mut draft.bytes, file.folder as u64);
            draft.bytes.extend(file.md5.filter(|_| has_md5).into_iter().flat_map(u128::to_be_bytes));
            if has_source {
                string(file.source.as_deref().unwrap_or_default(), draft)?;
            }
        }
        Ok(())
    }
}

fn files_v4(table: &LineTable, out: &mut Vec<u8>) {
    table.folders.iter().skip(1).for_each(|folder| out.extend(folder.iter().chain(&[0])));
    out.push(0);
    for file in table.files.values() {
        out.extend(file.name.iter().chain(&[0]));
        uleb128(out, file.folder as u64);
        // No time and no size.
        out.extend([0, 0]);
    }
    out.push(0);
}

fn sequence(section: usize, rows: &[(u64, Row)], end: u64, draft: &mut Draft) {
    let (mut last, mut address) = (Row { file: 1, line: 1, ..Row::default() }, None);
    for &(offset, row) in rows {
        let out = &mut draft.bytes;
        let set = |out: &mut Vec<u8>, opcode, old: u32, new: u32| {
            if old != new {
                out.push(opcode);
                uleb128(out, new.into());
            }
        };
        set(out, SET_FILE, last.file, row.file);
        set(out, SET_COLUMN, last.column, row.column);
        if row.discriminator != 0 {
            out.extend([0, 2 + row.discriminator.ilog2() as u8 / 7]);
            set(out, SET_DISCRIMINATOR, 0, row.discriminator);
        }
        set(out, SET_ISA, last.isa, row.isa);
        out.extend((row.is_not_statement != last.is_not_statement).then_some(NEGATE_STMT));
        out.extend((0..16).filter(|opcode| row.marks >> opcode & 1 == 1));
        if address.is_none() {
            out.extend([0, 9, SET_ADDRESS]);
            draft.refer(Point { section, offset }, 8, false);
        }
        advance(
            &mut draft.bytes,
            i64::from(row.line) - i64::from(last.line),
            (offset - address.unwrap_or(offset)) / WORD,
        );
        (last, address) = (row, Some(offset));
    }
    match (end - address.unwrap_or(end)) / WORD {
        0 => {}
        CONST_ADVANCE => draft.bytes.push(CONST_ADD_PC),
        words => advance_pc(&mut draft.bytes, words),
    }
    draft.bytes.extend([0, 1, END_SEQUENCE]);
}

/// Moves on by some lines and words, and adds a row.
fn advance(out: &mut Vec<u8>, mut lines: i64, words: u64) {
    let is_far = !(LINE_BASE..LINE_BASE + LINE_RANGE as i64).contains(&lines);
    if is_far {
        out.push(ADVANCE_LINE);
        sleb128(out, std::mem::take(&mut lines));
    }
    let special = |words: u64| u8::try_from((lines - LINE_BASE) as u64 + FIRST_SPECIAL + words * LINE_RANGE).ok();
    if (lines, words) == (0, 0) {
        out.push(COPY);
    } else if let Some(opcode) = special(words) {
        out.push(opcode);
    } else if let Some(opcode) = words.checked_sub(CONST_ADVANCE).and_then(special) {
        out.extend([CONST_ADD_PC, opcode]);
    } else {
        advance_pc(out, words);
        out.extend(if is_far { Some(COPY) } else { special(0) });
    }
}

fn advance_pc(out: &mut Vec<u8>, words: u64) {
    out.push(ADVANCE_PC);
    uleb128(out, words);
}
