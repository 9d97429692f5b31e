//! The bytes of one shader engine's trace, and which generation wrote them.

use std::collections::BTreeSet;
use std::io::{self, Read};

use bytes::Bytes;
use wavelens_base::{Error, Result, limits};
use wavelens_object::Input;
use wavelens_object::container::{Capture, is_capture};
use wavelens_object::input::clipped;

use super::Program;
use super::bar::Bar;
use super::engine::Engine;
use super::tokens::Decoder;
use super::tokens::layouts::{HEADER, HEADER_VERSION, LAYOUTS, Layout, PREFIX_UNIT, PREFIX_ZEROS, PREFIXES};
use super::walk::{Matches, Tally, Walker};

/// A mapped file's pages are given back each time that this many bytes have been read.
const RELEASE_STEP: usize = 4 << 20;

/// The trace of one shader engine.
#[derive(Clone, Debug)]
pub struct Trace {
    input: Input,
    bytes: Bytes,
    is_compressed: bool,
    /// The engine and the traced CU, where a capture gives them.
    engine: Option<u32>,
    unit: u8,
}

impl Trace {
    /// The traces in a capture, but for empty ones. Any other file has none.
    pub fn all_in(input: &Input) -> Vec<Trace> {
        let file = input.bytes();
        let stored = if is_capture(file) { Capture::read(file).traces } else { Vec::new() };
        let traces = stored.into_iter().map(|stored| Trace {
            input: input.clone(),
            bytes: clipped(file, stored.bytes.range),
            is_compressed: stored.bytes.is_compressed,
            engine: Some(stored.engine),
            unit: stored.unit as u8,
        });
        traces.filter(|trace| !trace.bytes.is_empty()).collect()
    }

    /// A file that is one trace, as ROCm's profiler and tinygrad save them.
    pub fn bare(input: &Input) -> Trace {
        Trace { input: input.clone(), bytes: input.bytes().clone(), is_compressed: false, engine: None, unit: 0 }
    }

    /// Its file, and its shader engine if that file is a capture.
    pub fn name(&self) -> String {
        let file = self.input.name();
        self.engine.map_or_else(|| file.into(), |engine| format!("{file}(shader engine {engine})"))
    }

    pub(super) fn walk(
        &self,
        program: &Program,
        known: &Matches,
        timeline: Option<&mut dyn FnMut(Bar)>,
    ) -> Result<Tally> {
        let walk = || {
            let mut source = self.open()?;
            let mut head = Vec::new();
            source.by_ref().take(8).read_to_end(&mut head)?;
            let Some(first) = head.first_chunk().copied().map(u64::from_le_bytes) else { return Ok(Tally::default()) };
            let layout = layout(first, program)?;
            let has_prefix = layout.has_issue_tokens && is_prefix(first);
            let (unit, head) = if has_prefix { (PREFIX_UNIT.of(first) as u8, &[][..]) } else { (self.unit, &head[..]) };
            let timeline = timeline.map(|timeline| timeline as &mut dyn FnMut(Bar));
            let mut engine = Engine::new(program, layout, unit, Walker::new(program, layout, known, timeline));
            let decoder = Decoder::new(layout);
            let mut source =
                Read::chain(head, source).take(limits::UNPACKED_BYTES.most.max(self.bytes.len() as u64) + 1);
            let end = decoder.decode(&mut source, |tokens| engine.take(&decoder, tokens));
            let end = end.map_err(|cause| Error::damaged(format_args!("a compressed chunk is damaged: {cause}")))?;
            if source.limit() == 0 { Err(limits::UNPACKED_BYTES.refusal()) } else { Ok(engine.finish(end)) }
        };
        walk().map_err(|error| error.in_file(self.name()))
    }

    fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        let stored = WindowedReader { input: &self.input, bytes: &self.bytes, read: 0 };
        Ok(if self.is_compressed { Box::new(zstd::Decoder::new(stored)?) } else { Box::new(stored) })
    }
}

fn is_prefix(first: u64) -> bool {
    PREFIXES.iter().any(|prefix| prefix.holds(first)) && PREFIX_ZEROS.of(first) == 0
}

/// The layout of the trace that starts with these 64 bits, if the program has code of that generation.
fn layout(first: u64, program: &Program) -> Result<&'static Layout> {
    let version = HEADER_VERSION.of(first) as u32;
    let has_header = HEADER.holds(first) && version != 0;
    let found = LAYOUTS
        .iter()
        .find(|layout| if has_header { layout.number == version.max(2) } else { layout.has_issue_tokens });
    let processors: BTreeSet<_> = program.objects().iter().map(|object| object.target().processor).collect();
    let has_code = |layout: &Layout| processors.iter().any(|processor| processor.trace_layout() == layout.number);
    let names = Vec::from_iter(processors.iter().map(|processor| processor.name())).join(", ");
    Err(match found {
        Some(layout) if has_code(layout) => return Ok(layout),
        _ if processors.is_empty() => Error::usage("there is no code to hold the trace against"),
        _ if !LAYOUTS.iter().any(has_code) => Error::unsupported(format_args!(
            "the traces of {names} are not documented; those of gfx9 to gfx12 are read"
        )),
        Some(layout) if has_header || is_prefix(first) => {
            Error::usage(format_args!("the trace is from {}, but the code is for {names}", layout.name))
        }
        _ => Error::damaged(format_args!("not a trace from {names}, which starts with a header token")).at(0),
    })
}

/// Reads a part of a file, and keeps only a few megabytes of it in memory.
struct WindowedReader<'a> {
    input: &'a Input,
    bytes: &'a [u8],
    read: usize,
}

impl Read for WindowedReader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = (&self.bytes[self.read..]).read(out)?;
        self.read += count;
        if self.read >= RELEASE_STEP {
            let (done, rest) = self.bytes.split_at(self.read);
            self.input.release(done);
            (self.bytes, self.read) = (rest, 0);
        }
        Ok(count)
    }
}
