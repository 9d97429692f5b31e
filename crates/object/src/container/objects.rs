//! Turns a file's pieces into code objects, and says why when there are none.

use std::collections::{BTreeSet, VecDeque};

use wavelens_base::{Error, Result};

use super::{Part, Piece, Pieces, selects};
use crate::code_object::is_code_object;
use crate::input::hex;
use crate::{CodeObject, Input, Options};

/// The code objects of a file, from [`Input::code_objects`].
///
/// An error need not be the last item: what is sound in a damaged file still follows. A file with nothing to give
/// gives one error, which says what it holds instead.
pub struct CodeObjects {
    pieces: Pieces,
    options: Options,
    ready: VecDeque<Result<CodeObject>>,
    /// Until something has been given: the file's name, and what was passed over.
    passed_over: Option<(String, BTreeSet<String>)>,
}

impl CodeObjects {
    #[doc(hidden)]
    pub fn new(input: &Input, options: Options) -> CodeObjects {
        let passed_over = Some((input.name().to_owned(), BTreeSet::new()));
        CodeObjects { pieces: Pieces::new(input, options.target), options, ready: VecDeque::new(), passed_over }
    }

    /// Lets it pass over the entries of other sizes, without reading or unpacking them.
    pub fn of_sizes(mut self, sizes: BTreeSet<u64>) -> CodeObjects {
        self.pieces.wanted.sizes = Some(sizes.into_iter().collect());
        self
    }

    fn pass_over(&mut self, what: impl ToString) {
        if let Some((_, passed_over)) = &mut self.passed_over {
            passed_over.insert(what.to_string());
        }
    }

    fn take_in(&mut self, piece: Piece) -> Result<()> {
        let named = piece.exact_target.or_else(|| piece.origin.entry()?.target());
        if let Some(target) = named.filter(|&target| !selects(self.options.target, target)) {
            self.pass_over(format_args!("code for {target}"));
            return Ok(());
        }
        if piece.origin.entry().is_some() && !self.pieces.wanted.has_size(piece.stated_size()) {
            self.passed_over = None;
            return Ok(());
        }
        self.ready.extend(piece.check_whole().err().map(Err));
        if is_code_object(&piece.bytes) {
            return self.read(piece, named);
        }
        if let (Some(Part::Kernel(name)), Some(target)) = (piece.origin.last(), piece.exact_target) {
            let name = name.clone().into();
            self.ready.push_back(Ok(CodeObject::shader(piece.origin, piece.bytes, target, name, std::iter::empty())));
            return Ok(());
        }
        let is_meant_as_code =
            named.is_some() || matches!(piece.origin.last(), Some(Part::Pipeline(_) | Part::Packed(_)));
        match other_content(&piece.bytes) {
            Some(content) => self.pass_over(content),
            None if piece.bytes.is_empty() => {}
            None if is_meant_as_code => {
                return Err(Error::damaged("expected a code object, which starts with an ELF header").at(0));
            }
            None if piece.origin.steps.is_empty() => {
                let cure = match hex::is_text(&piece.bytes) {
                    true => "it is text, and no assembly: `wavelens dis` and `check` read hex and pasted listings",
                    false => "`wavelens dis` and `check` read bare code",
                };
                return Err(Error::unsupported(format_args!(
                    "not a code object, offload bundle, library or archive; {cure}, if you give the processor with `-t`"
                )));
            }
            None => {}
        }
        Ok(())
    }

    fn read(&mut self, piece: Piece, named: Option<wavelens_isa::Target>) -> Result<()> {
        let own = piece.exact_target.or_else(|| CodeObject::target_of(&piece.bytes)).or(named);
        if let Some(target) = own.filter(|&target| !selects(self.options.target, target)) {
            self.pass_over(format_args!("code for {target}"));
            return Ok(());
        }
        if let Some(name) = self.options.target.and(CodeObject::unsupported_target_of(&piece.bytes)) {
            self.pass_over(format_args!("code for {name} (which is not supported yet)"));
            return Ok(());
        }
        if let (Some(target), Some(wave)) = (self.options.target, self.options.wave) {
            target.with_wave(wave)?;
        }
        let mut faults = Vec::new();
        let options = Options { target: own.or(self.options.target), ..self.options };
        let is_cut_short = piece.check_whole().is_err();
        let object = CodeObject::parse(piece.origin, piece.bytes, options, &mut faults)?;
        // One message about a cut is enough.
        self.ready.extend(faults.into_iter().filter(|_| !is_cut_short).map(Err));
        self.ready.push_back(Ok(object));
        Ok(())
    }

    fn explain_absence(&mut self) -> Option<Error> {
        let (file, passed_over) = self.passed_over.take()?;
        let wanted = self.options.target.map_or("AMD GPU machine code".into(), |target| format!("code for {target}"));
        let others = Vec::from_iter(passed_over).join(", ").replace(", code for ", ", ");
        let instead = if others.is_empty() { others } else { format!(", only {others}") };
        Some(Error::unsupported(format_args!("holds no {wanted}{instead}")).in_file(file))
    }
}

pub(super) fn other_content(bytes: &[u8]) -> Option<&'static str> {
    match bytes.get(..4)? {
        b"BC\xc0\xde" | b"\xde\xc0\x17\x0b" => {
            Some("LLVM bitcode (a compiler's intermediate form, which becomes machine code when it is linked)")
        }
        b"\x03\x02\x23\x07" => Some("SPIR-V (an intermediate form, which a driver compiles)"),
        // With a target, this would be listed as bare code.
        _ if is_compressed(bytes) => Some("compressed data (unpack the file first)"),
        _ => None,
    }
}

/// Whether `bytes` start like xz, Zstandard, gzip or bzip2.
pub(super) fn is_compressed(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xfd, b'7', b'z', b'X', ..]
            | [0x28, 0xb5, 0x2f, 0xfd, ..]
            | [0x1f, 0x8b, 8, 0 | 8, ..]
            | [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..]
    )
}

impl Iterator for CodeObjects {
    type Item = Result<CodeObject>;

    fn next(&mut self) -> Option<Result<CodeObject>> {
        while self.ready.is_empty() {
            let Some(piece) = self.pieces.next() else { return self.explain_absence().map(Err) };
            let taken = piece.and_then(|piece| {
                let origin = piece.origin.clone();
                self.take_in(piece).map_err(|error| origin.blame(error))
            });
            self.ready.extend(taken.err().map(Err));
        }
        self.passed_over = None;
        self.ready.pop_front()
    }
}
