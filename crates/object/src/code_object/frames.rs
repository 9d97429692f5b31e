//! The source line of an instruction, with every call that was inlined on the way to it.

use std::sync::{Arc, Mutex, PoisonError};

use gimli::{EndianArcSlice, LittleEndian};
use rustc_hash::FxHashMap;
use wavelens_base::Result;

use super::CodeObject;
use super::lines::{File, debug_section, section_base};

/// A place in one function of the source.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The function's name, mangled if the compiler says how. Empty if it is not known.
    pub function: String,
    /// Counted from 1; 0 for code that the compiler made up.
    pub line: u32,
    /// Counted from 1; 0 if it is not known.
    pub column: u32,
    file: Arc<File>,
}

impl Frame {
    /// The file's path, as the compiler saw it.
    pub fn path(&self) -> &str {
        &self.file.path
    }

    /// The line's text, if the file is on this machine.
    pub fn text(&self) -> Option<&str> {
        self.file.line(self.line)
    }

    /// Whether both are on one line of one file.
    pub fn has_line_of(&self, other: &Frame) -> bool {
        self.line == other.line && self.path() == other.path()
    }
}

/// It reads each unit when an address first leads there, so threads take turns.
struct Symbolizer {
    context: addr2line::Context<EndianArcSlice<LittleEndian>>,
    files: FxHashMap<String, Arc<File>>,
}

impl Symbolizer {
    fn of(object: &CodeObject) -> Result<Mutex<Symbolizer>, String> {
        let load = |id: gimli::SectionId| {
            debug_section(object, id.name()).map(|data| EndianArcSlice::new(data.into(), LittleEndian))
        };
        let context = addr2line::Context::from_dwarf(gimli::Dwarf::load(load)?).map_err(|error| error.to_string())?;
        Ok(Mutex::new(Symbolizer { context, files: FxHashMap::default() }))
    }

    fn frames(&mut self, address: u64) -> gimli::Result<Vec<Frame>> {
        let (mut found, mut frames) = (self.context.find_frames(address).skip_all_loads()?, Vec::new());
        while let Some(frame) = found.next()? {
            let name = frame.function.as_ref().map(|name| name.raw_name()).transpose()?;
            let (path, line, column) = frame.location.map_or((None, None, None), |it| (it.file, it.line, it.column));
            let path = path.unwrap_or_default();
            if !self.files.contains_key(path) {
                self.files.insert(path.into(), Arc::new(File::new(path.into())));
            }
            frames.push(Frame {
                function: name.unwrap_or_default().into(),
                line: line.unwrap_or(0),
                column: column.unwrap_or(0),
                file: self.files[path].clone(),
            });
        }
        Ok(frames)
    }
}

impl CodeObject {
    /// The source line of the instruction at `address` in the section with this index, and then that of each call that
    /// was inlined, from the innermost outwards. Empty if DWARF says nothing of the address.
    pub fn frames(&self, section: usize, address: u64) -> Result<Vec<Frame>> {
        let shared = self.remembered(Symbolizer::of);
        let symbolizer = (*shared).as_ref().map_err(|cause| self.damaged_dwarf(cause))?;
        let probe = if self.is_linked() { address } else { address.wrapping_add(section_base(section)) };
        let found = symbolizer.lock().unwrap_or_else(PoisonError::into_inner).frames(probe);
        let mut frames = found.map_err(|cause| self.damaged_dwarf(cause))?;
        // Tables of lines alone give a function its short name, or none.
        if let (Some(outermost), Some(function)) = (frames.last_mut(), self.function_at(section, address))
            && !function.name.is_empty()
        {
            outermost.function = String::from_utf8_lossy(&function.name).into();
        }
        Ok(frames)
    }
}
