//! One reading of a source: its state, its start and its end.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_base::limits;
use wavelens_base::source_map::SourceMap;
use wavelens_isa::{Diagnostic, Place, Target, Wave};
use wavelens_object::Input;
use wavelens_object::code_object::Abi;

use super::directives::{Agreement, Conditions, Kernels, Sections, Starts, Version};
use super::dwarf::{Frames, LineTable};
use super::expression::Expression;
use super::fixups::Fixup;
use super::lines::{Lines, Piece, normalised};
use super::macros::Macros;
use super::recent::RecentStatements;
use super::symbols::Symbols;
use super::transcript::Transcriber;
use super::{
    Assembly, Explain, LIMIT_RULE, Object, Options, Outcome, SourceInstruction, Span, affordable, error, within,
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
    /// Whether the text of every expansion goes into the source map: for a record of instructions, or because a message
    /// points into one that was dropped.
    pub keeps_expansions: bool,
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
    /// The folders of the files that are open.
    pub folders: Vec<PathBuf>,
    pub diagnostics: Vec<Diagnostic>,
    pub halt: Option<Halt>,
    pub transcriber: Option<Transcriber>,
    /// Whether anything but its section needs to see each instruction.
    pub is_observed: bool,
    pub recent: RecentStatements,
    /// It rises with each step that does more than append code, or that may go another way next time. A statement with
    /// such a step in it is not remembered.
    pub effects: usize,
    /// The sizes that were taken from [`Lookahead::sizes`].
    pub guessed: Vec<(Expression, Span)>,
    pub instructions: Vec<SourceInstruction>,
    pub data: Vec<SourceInstruction>,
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
            folders: Vec::new(),
            diagnostics: Vec::new(),
            halt: None,
            transcriber: options.transcript.map(Transcriber::new),
            is_observed: lookahead.counts_registers || options.transcript.is_some() || options.records_instructions(),
            recent: RecentStatements::default(),
            effects: 0,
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
        learned.keeps_expansions |= self.diagnostics.iter().any(|found| self.points_into_dropped_text(found));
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
            keeps_expansions: self.lookahead.keeps_expansions,
        }
    }

    fn points_into_dropped_text(&self, diagnostic: &Diagnostic) -> bool {
        let mut places = diagnostic.place.iter().chain(diagnostic.labels.iter().map(|label| &label.place));
        places.any(|place| matches!(place, Place::Text(span) if self.sources.lacks(span.start)))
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
        let piece = Piece { start: self.sources.add_file(input.name(), text.clone()), text: &text };
        // Text may have a stray zero in a comment, but not at once.
        if let Some(at) = memchr::memchr(0, &piece.text[..piece.text.len().min(64)]) {
            self.halt = Some(Halt::Failure);
            let refusal =
                error("syntax", &(piece.start + at..piece.start + at + 1), "this is a binary file, not source");
            return self.report(refusal.help("`wavelens dis --format source` turns a code object into source"));
        }
        self.folders.push(PathBuf::from(input.name()).parent().map(Into::into).unwrap_or_default());
        self.piece(piece);
        self.folders.pop();
    }

    pub fn piece(&mut self, piece: Piece) {
        self.count_text(piece.text.len() + 1, piece.start);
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

    /// Notes that so many more bytes of text are read at a position.
    #[inline]
    pub fn count_text(&mut self, bytes: usize, position: usize) {
        self.unweighed += bytes;
        if self.unweighed > WEIGHED_BYTES {
            self.weigh(position);
        }
    }

    /// A short source can repeat a line until the lists of a pass fill the memory. This ends it before they do.
    #[cold]
    fn weigh(&mut self, position: usize) {
        self.unweighed = 0;
        let (records, symbols) = (size_of_val(&*self.instructions) + size_of_val(&*self.data), &self.symbols);
        let lists =
            records + size_of_val(&*self.fixups) + size_of_val(&*symbols.entries) + size_of_val(&*symbols.nodes);
        // Each list may double, and is turned into another at the end.
        let more = 3 * (lists + self.sections.current().data.len()) + 128 * WEIGHED_BYTES;
        let room = affordable(more as u64, &(position..position));
        self.reported(room);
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
