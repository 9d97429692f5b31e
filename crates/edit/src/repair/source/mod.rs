//! Checks and repairs source text, through the code that it assembles to.

mod comments;
mod entries;
mod fix;
mod offsets;
mod rewrite;

use std::sync::OnceLock;

pub use fix::{Fixed, Unrepaired};
use object::elf::STT_FUNC;
use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_analysis::check::{Checker, Finding, Level, Routine, Rule, SourceHints, UNNEEDED_NOP};
use wavelens_assembler::{self as assembler, Assembly, SourceInstruction, Span, elf};
use wavelens_base::source_map::SourceMap;
use wavelens_isa::{Diagnostic, Place, Target};
use wavelens_object::container::{self, Origin};
use wavelens_object::input::hex;
use wavelens_object::pasted;
use wavelens_object::select::Selection;
use wavelens_object::{CodeObject, Input, Options};

/// Assembled source, with the way back from each address to its statement.
#[derive(Debug)]
pub struct Source {
    /// What the assembler made of it.
    pub assembly: Assembly,
    object: CodeObject,
    /// By section of `object` and address.
    statements: Vec<Statement>,
    /// The levels that comments set, by index into `statements`.
    levels: FxHashMap<usize, Vec<(&'static Rule, Level)>>,
    /// For each statement, worked out when advice is first given.
    repeated: OnceLock<Vec<bool>>,
}

/// A statement that puts bytes among the code.
#[derive(Debug)]
struct Statement {
    /// The index of its section in the code object.
    section: usize,
    /// Otherwise it is a data directive.
    is_instruction: bool,
    place: SourceInstruction,
}

impl Source {
    /// Whether a file holds source, going by its content and then by its name.
    pub fn is_in(input: &Input) -> bool {
        let bytes = input.bytes();
        let survey = || pasted::Survey::of(bytes);
        let is_other_text = || {
            hex::is_text(bytes)
                && match survey() {
                    survey if survey.is_listing() => !survey.is_best_as_listing(),
                    _ => hex::parse(bytes).is_err(),
                }
        };
        !bytes.is_empty()
            && !container::is_recognised(bytes)
            && if Source::is_named(input) { !survey().is_only_a_listing() } else { is_other_text() }
    }

    /// Whether a file has the name of source.
    #[doc(hidden)]
    pub fn is_named(input: &Input) -> bool {
        [".s", ".asm"].iter().any(|ending| input.name().to_ascii_lowercase().ends_with(ending))
    }

    /// Whether a file is repaired as text: source, or a listing that assembles.
    pub fn is_repaired_in(input: &Input) -> bool {
        let bytes = input.bytes();
        let assembles = |survey: pasted::Survey| !survey.is_from_aco() && !survey.is_only_a_listing();
        Source::is_in(input)
            || hex::is_text(bytes) && hex::has_instructions(bytes) && assembles(pasted::Survey::of(bytes))
    }

    /// Assembles a file, which may have been copied from a screen. On errors, gives the assembly that holds them.
    pub fn assemble(input: &Input, options: &assembler::Options) -> Result<Source, Box<Assembly>> {
        // The checker has a rule for disagreements.
        let options = assembler::Options { record_instructions: true, allows_disagreements: true, ..options.clone() };
        Source::new(input.name(), assembler::assemble_pasted(input, &options))
    }

    /// Takes an assembly that was made with [`assembler::Options::record_instructions`].
    #[doc(hidden)]
    pub fn new(name: &str, mut assembly: Assembly) -> Result<Source, Box<Assembly>> {
        let (object, statements) = match read(name, &mut assembly) {
            Ok(read) => read,
            Err(errors) => {
                assembly.diagnostics.extend(errors);
                return Err(assembly.into());
            }
        };
        let mut source =
            Source { assembly, object, statements, levels: FxHashMap::default(), repeated: OnceLock::new() };
        source.read_comments();
        if source.assembly.has_errors() { Err(source.assembly.into()) } else { Ok(source) }
    }

    /// Its code.
    pub fn object(&self) -> &CodeObject {
        &self.object
    }

    /// Its texts.
    pub fn map(&self) -> &SourceMap {
        &self.assembly.sources
    }

    /// Checks all of its functions. The places of the diagnostics are positions in [`Source::map`].
    pub fn check(&self, checker: &Checker) -> Vec<Diagnostic> {
        let all = Selection::from(self.object.clone());
        let of = |routine: wavelens_base::Result<Routine>| match routine {
            Ok(routine) => routine.check(checker).iter().map(|finding| self.diagnostic(&routine, finding)).collect(),
            Err(refusal) => vec![Diagnostic::error("limit", refusal.message())],
        };
        Routine::all_of(&all, Some(self)).flat_map(of).collect()
    }

    /// A finding whose places are positions in [`Source::map`].
    pub fn diagnostic(&self, routine: &Routine, finding: &Finding) -> Diagnostic {
        let mut diagnostic = finding.diagnostic(&routine.graph);
        let places = diagnostic.place.iter_mut().chain(diagnostic.labels.iter_mut().map(|label| &mut label.place));
        for place in places {
            if let Place::Address(address) = *place {
                *place = Place::Text(self.span_at(routine.function.section, address));
            }
        }
        diagnostic
    }

    /// The statement that made the bytes at an address.
    #[doc(hidden)]
    pub fn span_at(&self, section: usize, address: u64) -> Span {
        self.holder(section, address).map_or(0..0, |index| self.statements[index].place.text.clone())
    }

    /// Whether a statement is an instruction that names no symbol.
    fn is_plain(&self, statement: &Statement) -> bool {
        let text = String::from_utf8_lossy(self.map().text(statement.place.text.clone()));
        statement.is_instruction && statement.place.target.assemble(&text).is_ok()
    }

    /// Whether a statement's line is assembled more than once, so that no advice can be taken for it alone.
    fn is_repeated(&self, index: usize) -> bool {
        let repeated = self.repeated.get_or_init(|| {
            let line = |statement: &Statement| {
                let place = self.map().locate(statement.place.text.start).filter(|_| statement.is_instruction);
                place.map(|it| (it.file, it.line))
            };
            let (lines, mut counts) = (Vec::from_iter(self.statements.iter().map(line)), FxHashMap::default());
            lines.iter().flatten().for_each(|&line| *counts.entry(line).or_insert(0) += 1);
            lines.iter().map(|line| line.is_some_and(|line| counts[&line] > 1)).collect()
        });
        repeated[index]
    }

    /// The index of the last statement that starts at or before an address.
    fn holder(&self, section: usize, address: u64) -> Option<usize> {
        let after = self
            .statements
            .partition_point(|statement| (statement.section, statement.place.offset) <= (section, address));
        after.checked_sub(1).filter(|&index| self.statements[index].section == section)
    }
}

impl SourceHints for Source {
    fn target_at(&self, section: usize, address: u64) -> Option<Target> {
        Some(self.statements[self.holder(section, address)?].place.target)
    }

    fn level_at(&self, section: usize, address: u64, rule: &'static Rule) -> Option<Level> {
        let index = self.holder(section, address)?;
        let is_padding = self.statements[index].is_instruction && self.statements[index].place.offset != address;
        if is_padding && *rule == UNNEEDED_NOP || rule.is_advice() && self.is_repeated(index) {
            return Some(Level::Allow);
        }
        self.levels.get(&index)?.iter().find(|(named, _)| *named == rule).map(|&(_, level)| level)
    }

    fn can_rewrite(&self, section: usize, address: u64) -> bool {
        self.holder(section, address).map(|index| &self.statements[index]).is_some_and(|statement| {
            statement.place.offset == address
                && self.is_plain(statement)
                && rewrite::site(self, statement).is_ok_and(|site| site.is_verbatim)
        })
    }
}

/// The code object of an assembly, and its statements.
fn read(name: &str, assembly: &mut Assembly) -> Result<(CodeObject, Vec<Statement>), Vec<Diagnostic>> {
    let parse = |made: &assembler::Object| {
        let options = Options { target: Some(made.target), wave: None };
        let object = CodeObject::parse(Origin::new(name), elf::relocatable(made)?.into(), options, &mut Vec::new());
        object.map_err(|error| vec![Diagnostic::error("object", error.message())])
    };
    let object = parse(assembly.object.as_ref().filter(|_| !assembly.has_errors()).ok_or(Vec::new())?)?;
    let statements = statements(assembly, &object);
    let entries = FxHashSet::from_iter(entries::labels(&object, &statements));
    let Some(mut typed) = assembly.object.as_ref().filter(|_| !entries.is_empty()).cloned() else {
        return Ok((object.clone(), statements));
    };
    typed.symbols.iter_mut().filter(|symbol| entries.contains(&*symbol.name)).for_each(|symbol| symbol.kind = STT_FUNC);
    Ok((parse(&typed)?, statements))
}

/// Moves the assembly's statements out, by their place in the code object, which keeps the order of the sections.
fn statements(assembly: &mut Assembly, object: &CodeObject) -> Vec<Statement> {
    let mut numbers = (0..)
        .zip(object.sections())
        .filter(|(_, section)| section.is_code() && !section.data.is_empty())
        .map(|(number, _)| number);
    let made = assembly.object.iter().flat_map(|made| &made.sections);
    let numbers: Vec<_> =
        made.map(|section| (section.is_code() && !section.data.is_empty()).then(|| numbers.next()).flatten()).collect();
    let instructions = std::mem::take(&mut assembly.instructions).into_iter().map(|place| (place, true));
    let data = std::mem::take(&mut assembly.data).into_iter().map(|place| (place, false));
    let placed = instructions.chain(data).filter_map(|(place, is_instruction)| {
        Some(Statement { section: numbers[place.section]?, is_instruction, place })
    });
    let mut statements: Vec<_> = placed.collect();
    statements.sort_by_key(|statement| (statement.section, statement.place.offset));
    statements
}
