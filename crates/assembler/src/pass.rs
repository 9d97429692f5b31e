//! One reading of a source: its state, its statements and its instructions.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_base::limits;
use wavelens_base::source_map::SourceMap;
use wavelens_isa::{Diagnostic, FixupKind, Place, Target, Wave};
use wavelens_object::Input;
use wavelens_object::code_object::Abi;

use super::cursor::{Cursor, word_length};
use super::directives::{Agreement, Conditions, Kernels, Sections, Starts, Version};
use super::dwarf::{Frames, LineTable};
use super::expression::Expression;
use super::fixups::{Fixup, Slot};
use super::lines::{Line, Lines, Piece, normalised};
use super::macros::Macros;
use super::numbers::wide_integer;
use super::recent::RecentLines;
use super::symbols::{Definition, Point, Symbols};
use super::transcript::Transcriber;
use super::{
    Assembly, Explain, LIMIT_RULE, Object, Options, Outcome, SourceInstruction, Span, affordable, error, pasted, within,
};

/// After this much text from macros, repetitions and includes, a pass sees whether it has memory for more.
const WEIGHED_BYTES: usize = 256 << 10;

/// What a pass knows of the text ahead. The source is read again until a pass learns only what it was told.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lookahead {
    /// The values that decide a size and name a later label, in the order of the source.
    pub sizes: Vec<i64>,
    /// Where subsections start.
    pub starts: Starts,
    /// Whether a symbol that counts registers is used.
    pub counts_registers: bool,
    /// Each kernel's wave size, if some descriptor's is not the target's.
    pub waves: FxHashMap<Arc<[u8]>, Wave>,
}

/// Why the lines that are open are left unread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// `.exitm`
    Expansion,
    /// `.end`
    End,
    /// An error that makes the rest pointless.
    Failure,
}

pub struct Pass<'a> {
    pub options: &'a Options,
    pub lookahead: &'a Lookahead,
    /// The target, with the wave size of the code that comes next.
    pub target: Option<Target>,
    /// Whether a flag or a directive chose the wave size.
    pub wave_is_chosen: bool,
    /// What `.wavelens_source` says, once it has come.
    pub format_version: Option<u32>,
    /// Whether unused sources are filled as LLVM does after release 22.
    pub fills_sources: bool,
    /// Whether `.wavelens_movable` has come.
    pub is_movable: bool,
    /// The indices of the pins whose fragments have started.
    pub reached_pins: FxHashSet<usize>,
    pub abi: Abi,
    pub elf_flags: Option<u32>,
    pub sections: Sections,
    pub symbols: Symbols,
    pub versions: Vec<Version>,
    pub fixups: Vec<Fixup>,
    pub macros: Macros,
    pub conditions: Conditions,
    pub kernels: Kernels,
    pub agreement: Agreement,
    /// The kernels that `.wavelens_second_entry` has named.
    pub second_entries: Vec<usize>,
    /// The names that `.wavelens_name` gives. Until the end, symbols go by those in the source.
    pub renames: Vec<(usize, std::sync::Arc<[u8]>)>,
    pub line_table: LineTable,
    pub frames: Frames,
    pub sources: SourceMap,
    /// The text of the outermost file.
    pub main: Option<Piece>,
    /// The folders of the files that are open.
    pub folders: Vec<PathBuf>,
    pub diagnostics: Vec<Diagnostic>,
    pub halt: Option<Halt>,
    pub transcriber: Option<Transcriber>,
    recent: RecentLines,
    /// The sizes that were taken from [`Lookahead::sizes`].
    pub guessed: Vec<(Expression, Span)>,
    pub instructions: Vec<SourceInstruction>,
    data: Vec<SourceInstruction>,
    /// The bytes of text that were read since the last look at memory.
    unweighed: usize,
}

impl<'a> Pass<'a> {
    pub fn new(options: &'a Options, lookahead: &'a Lookahead) -> Pass<'a> {
        Pass {
            options,
            lookahead,
            target: None,
            wave_is_chosen: options.wave.is_some(),
            format_version: None,
            fills_sources: options.fills_sources,
            is_movable: false,
            second_entries: Vec::new(),
            renames: Vec::new(),
            reached_pins: FxHashSet::default(),
            abi: options.abi.unwrap_or(Abi::DEFAULT),
            elf_flags: None,
            sections: Sections::new(),
            symbols: Symbols::default(),
            versions: Vec::new(),
            fixups: Vec::new(),
            macros: Macros::default(),
            conditions: Conditions::default(),
            kernels: Kernels::default(),
            agreement: Agreement::default(),
            line_table: LineTable::default(),
            frames: Frames::default(),
            sources: SourceMap::default(),
            main: None,
            folders: Vec::new(),
            diagnostics: Vec::new(),
            halt: None,
            transcriber: options.transcript.map(Transcriber::new),
            recent: RecentLines::default(),
            guessed: Vec::new(),
            instructions: Vec::new(),
            data: Vec::new(),
            unweighed: 0,
        }
    }

    pub fn run(mut self, source: &Input) -> (Assembly, Lookahead) {
        if let Err(mut refusal) = self.start() {
            refusal.place = None;
            self.report(refusal);
        } else {
            self.file(source);
        }
        let mut learned = self.lookahead.clone();
        let mut object = None;
        if self.halt != Some(Halt::Failure) {
            self.complete_symbols();
            learned = self.learned();
            object = self.finish();
        }
        self.recognise_clrx();
        let Pass { diagnostics, sources, instructions, data, transcriber, is_movable, .. } = self;
        let transcript = transcriber.map_or(Vec::new(), Transcriber::finish);
        (Assembly { object, diagnostics, sources, instructions, data, transcript, is_movable }, learned)
    }

    fn start(&mut self) -> Outcome {
        if let Some(target) = self.options.target {
            self.set_target(target, &(0..0))?;
        }
        if let (Some(transcriber), Some(target), Abi::Hsa(_)) = (&mut self.transcriber, self.target, self.abi) {
            transcriber.target(target);
        }
        self.options.definitions.iter().try_for_each(|(name, value)| {
            let symbol = self.symbols.named(name.as_bytes());
            self.symbols.assign(symbol, Expression::Number(*value), 0..0)
        })
    }

    fn complete_symbols(&mut self) {
        self.symbols.is_complete = true;
        for (index, section) in self.sections.all.iter().enumerate() {
            self.symbols.name_section(&section.name, index);
        }
    }

    fn learned(&mut self) -> Lookahead {
        let mut sizes = Vec::new();
        for (expression, span) in std::mem::take(&mut self.guessed) {
            let size = self.number(expression, &span);
            sizes.push(self.reported(size).unwrap_or(0));
        }
        let starts = self.sections.join();
        Lookahead {
            sizes,
            starts,
            counts_registers: self.symbols.predefined.wants_counters,
            waves: self.kernel_waves(),
        }
    }

    fn finish(&mut self) -> Option<Object> {
        let unclosed = [self.conditions.finish(0), self.kernels.finish(), self.frames.finish()];
        unclosed.into_iter().for_each(|step| _ = self.reported(step));
        if self.transcriber.is_some() {
            return None;
        }
        let target = self.target(&(0..0));
        let target = self.reported(target)?;
        self.write_deferred_kernels();
        self.check_kernel_alignment();
        let generated = [self.describe_source(), self.write_line_table(), self.write_frames()];
        generated.into_iter().for_each(|step| _ = self.reported(step));
        self.complete_symbols();
        self.name_versions();
        for (symbol, name) in std::mem::take(&mut self.renames) {
            self.symbols.entries[symbol].name = name;
        }
        self.resolve_fixups();
        let symbols = self.final_symbols();
        let sections = std::mem::take(&mut self.sections.all);
        let object = Object { target, abi: self.abi, flags: self.elf_flags, sections, symbols };
        self.check_guards(&object);
        self.check_agreement(&object);
        Some(object)
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|found| found.severity == wavelens_isa::Severity::Error)
    }

    pub fn file(&mut self, input: &Input) {
        let text = normalised(input.bytes());
        let piece = Piece { start: self.sources.add_file(input.name(), text.clone()), text };
        // Text may have a stray zero in a comment, but not at once.
        if let Some(at) = memchr::memchr(0, &piece.text[..piece.text.len().min(64)]) {
            self.halt = Some(Halt::Failure);
            let refusal =
                error("syntax", &(piece.start + at..piece.start + at + 1), "this is a binary file, not source");
            return self.report(refusal.help("`wavelens dis --format source` turns a code object into source"));
        }
        self.main.get_or_insert_with(|| piece.clone());
        self.folders.push(PathBuf::from(input.name()).parent().map(Into::into).unwrap_or_default());
        self.piece(&piece);
        self.folders.pop();
    }

    pub fn piece(&mut self, piece: &Piece) {
        self.unweighed += piece.text.len() + 1;
        if self.unweighed > WEIGHED_BYTES {
            self.weigh(piece);
        }
        let mut lines = Lines::new(piece);
        while self.halt.is_none()
            && let Some(line) = lines.next()
        {
            if let Err(diagnostic) = self.line(&line, &mut lines) {
                self.report(diagnostic);
            }
        }
        if let Some(span) = lines.open_comment {
            self.report(error("syntax", &span, "this comment is not closed"));
        }
    }

    /// A short source can repeat a line until the lists of a pass fill the memory. This ends it before they do.
    #[cold]
    fn weigh(&mut self, piece: &Piece) {
        self.unweighed = 0;
        let (records, symbols) = (size_of_val(&*self.instructions) + size_of_val(&*self.data), &self.symbols);
        let lists =
            records + size_of_val(&*self.fixups) + size_of_val(&*symbols.entries) + size_of_val(&*symbols.nodes);
        // Each list may double, and is turned into another at the end.
        let more = 3 * (lists + self.sections.current().data.len()) + 128 * WEIGHED_BYTES;
        let room = affordable(more as u64, &(piece.start..piece.start));
        self.reported(room);
    }

    #[inline(always)]
    fn line(&mut self, line: &Line, lines: &mut Lines) -> Outcome {
        let mut cursor = line.cursor();
        if self.conditions.is_skipping() {
            return self.skipped_line(cursor);
        }
        loop {
            let text = cursor.peek();
            let (word, after) = text.split_at(word_length(text));
            match (word, after.trim_ascii_start()) {
                ([], [] | [b'#', ..]) => return Ok(()),
                ([] | [b'0'..=b'9', ..], _) | (_, [b':' | b'=' | b'@', ..]) if self.definition(&mut cursor)? => {}
                _ if self.macros.has(word) => return self.call_macro(cursor),
                (b"...", []) => return self.left_out_zeros(lines.around(line), &cursor.span()),
                ([b'.', ..], _) => return self.recorded_directive(cursor, line, lines),
                _ => return self.instruction(text, cursor.span(), line),
            }
        }
    }

    /// Reads a label or an assignment, if one comes next.
    #[inline(never)]
    fn definition(&mut self, cursor: &mut Cursor) -> Outcome<bool> {
        let (start, text, mut ahead) = (cursor.start(), cursor.peek(), *cursor);
        self.symbols.point = self.sections.point();
        if let Some(name) = pasted::heading(text) {
            cursor.take_rest();
            return self.label(name, cursor.since(start)).map(|()| true);
        }
        if text[0].is_ascii_digit() {
            let Some(number) = wide_integer(&mut ahead).ok().filter(|_| ahead.eat(":")) else { return Ok(false) };
            *cursor = ahead;
            self.transcribe(|out| out.label(number.to_string().as_bytes(), false));
            return self.symbols.define_numeric_label(number, cursor.since(start)).map(|()| true);
        }
        let Ok(name) = ahead.name() else { return Ok(false) };
        let span = ahead.since(start);
        if ahead.eat(":") {
            *cursor = ahead;
            // The rest of the line is sound even if the label is not.
            let defined = self.label(&name, span);
            self.reported(defined);
        } else if !ahead.peek().starts_with(b"==") && ahead.eat("=") {
            *cursor = ahead;
            self.assignment(&name, span, cursor, true)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn label(&mut self, name: &[u8], span: Span) -> Outcome {
        if let Some((&wave, target)) = self.lookahead.waves.get(name).zip(self.target) {
            self.target = Some(target.with_wave(wave).unwrap_or(target));
        }
        self.transcribe(|out| out.label(name, true));
        self.reach_pin(name);
        let symbol = self.symbols.named(name);
        self.symbols.define(symbol, Definition::Label(self.sections.point()), span)
    }

    #[inline(always)]
    fn instruction(&mut self, text: &[u8], span: Span, line: &Line) -> Outcome {
        let (target, point) = (self.target(&span)?, self.sections.point());
        self.symbols.point = point;
        let mut assembled = match self.recent.assemble(text, target, &mut self.symbols) {
            Ok(assembled) => assembled,
            Err(_) if pasted::is_title(text) => return Ok(()),
            Err(refusal) => return Err(pasted::explained(placed(refusal, &span), text)),
        };
        if self.fills_sources {
            assembled.instruction = assembled.instruction.with_other_filling();
        }
        self.line_table.reach(point);
        self.sections.instruction(assembled.instruction.words(), &span)?;
        if let Some(fixup) = assembled.fixup {
            let slot = match fixup.kind {
                FixupKind::Branch => Slot::Branch,
                FixupKind::Literal32 => Slot::Literal(4),
                FixupKind::Literal64 => Slot::Literal(8),
            };
            let point = Point { offset: point.offset + fixup.offset as u64, ..point };
            self.fixups.push(Fixup { point, slot, value: Expression::Node(fixup.expression), span: span.clone() });
        }
        if self.lookahead.counts_registers {
            self.symbols.count_registers(&assembled.instruction);
        }
        if let Some(transcriber) = &mut self.transcriber {
            transcriber.instruction(&assembled, &self.symbols);
        }
        if self.options.record_instructions || self.options.debug_info {
            self.instructions.push(self.record(point, target, span.clone(), line));
        }
        assembled.warning.map_or(Ok(()), |warning| Err(placed(warning, &span)))
    }

    /// Runs a directive, and records it if it puts bytes of its own among the code. Padding is left out.
    #[inline(never)]
    fn recorded_directive(&mut self, cursor: Cursor, line: &Line, lines: &mut Lines) -> Outcome {
        if !self.options.record_instructions {
            return self.directive(cursor, lines);
        }
        let (before, recorded) = (self.sections.point(), self.instructions.len() + self.data.len());
        let (part, name) = (self.sections.part(), cursor.clone().word().to_ascii_lowercase());
        self.directive(cursor, lines)?;
        let after = self.sections.point();
        let is_padding =
            matches!(&name[..], b".org" | b".wavelens_second_entry") || memchr::memmem::find(&name, b"align").is_some();
        let is_own = self.sections.part() == part
            && after.offset > before.offset
            && recorded == self.instructions.len() + self.data.len();
        if let Some(target) = self.target.filter(|_| is_own && !is_padding && self.sections.current().is_code()) {
            self.data.push(self.record(before, target, cursor.span(), line));
        }
        Ok(())
    }

    fn record(&self, Point { section, offset }: Point, target: Target, text: Span, line: &Line) -> SourceInstruction {
        let comment = line.start + line.code.len()..line.end;
        let comment = comment.start..comment.start + self.sources.text(comment).trim_ascii_end().len();
        SourceInstruction { section, offset, target, text, comment, expansion: self.macros.outermost.clone() }
    }

    #[inline]
    pub fn target(&mut self, span: &Span) -> Outcome<Target> {
        self.target.ok_or_else(|| {
            self.halt = Some(Halt::Failure);
            error("no-target", span, "the source does not say what processor it is for")
                .help("give one, as in `-t gfx1100`, or start with `.amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"`")
        })
    }

    pub fn set_target(&mut self, target: Target, span: &Span) -> Outcome {
        // Functions that are no kernels follow the kernels, if those agree.
        let mut waves = self.lookahead.waves.values().copied();
        let agreed = waves.next().filter(|first| waves.all(|wave| wave == *first));
        let target = target.with_wave(self.options.wave.or(agreed).unwrap_or(target.wave)).map_err(|refusal| {
            self.halt = Some(Halt::Failure);
            error("target", span, refusal.to_string())
        })?;
        (self.target, self.symbols.predefined.target) = (Some(target), Some(target));
        self.symbols.predefined.is_hsa = matches!(self.abi, Abi::Hsa(_));
        Ok(())
    }

    pub fn transcribe(&mut self, write: impl FnOnce(&mut Transcriber)) {
        self.transcriber.as_mut().map(write);
    }

    #[cold]
    #[expect(clippy::boxed_local, reason = "every caller has a box")]
    pub fn report(&mut self, diagnostic: Box<Diagnostic>) {
        let flood = within(limits::DIAGNOSTICS, self.diagnostics.len() as u64 + 1, &(0..0)).err();
        if diagnostic.rule == LIMIT_RULE || flood.is_some() {
            self.halt = Some(Halt::Failure);
        }
        self.diagnostics.push(flood.map_or(*diagnostic, |flood| Diagnostic { place: None, ..*flood }));
    }

    /// The value of a step, or `None` once its error is reported.
    pub fn reported<T>(&mut self, step: Outcome<T>) -> Option<T> {
        step.map_err(|diagnostic| self.report(diagnostic)).ok()
    }
}

/// Moves the places of an instruction's diagnostic to where its text is.
#[cold]
fn placed(mut diagnostic: Box<Diagnostic>, span: &Span) -> Box<Diagnostic> {
    let Diagnostic { place, labels, .. } = &mut *diagnostic;
    let place = place.get_or_insert(Place::Text(0..span.len()));
    for place in labels.iter_mut().map(|label| &mut label.place).chain([place]) {
        if let Place::Text(within) = place {
            *within = span.start + within.start..span.start + within.end;
        }
    }
    diagnostic
}
