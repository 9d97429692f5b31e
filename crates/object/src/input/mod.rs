//! The bytes that a user hands over: a mapped file, a folder, standard input, memory, or hex.

pub mod hex;
pub(crate) mod lfs;
mod uri;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::pasted;
use bytes::Bytes;
use wavelens_base::files::inputs::{self, Seen};
use wavelens_base::files::mapping::{self, Mapping};
use wavelens_base::{Error, Result, limits};

use crate::container::{self, CodeObjects, Origin};
use crate::{CodeObject, Options};
pub(crate) use uri::Uri;

/// Files up to this size are read: that costs less than a mapping with its page faults.
const LARGEST_READ: u64 = 64 << 10;

/// See [`Input::copy_files`].
static COPIES_FILES: AtomicBool = AtomicBool::new(false);

/// A file's bytes and its name. A clone shares the bytes.
#[derive(Clone, Debug)]
pub struct Input {
    name: Arc<str>,
    bytes: Bytes,
    mapping: Option<Mapping>,
    /// Where it lies, if it is a regular file.
    path: Option<Arc<Path>>,
    folder: Option<Arc<Path>>,
}

impl Input {
    /// Maps a file. `-` is standard input, and `file://PATH#offset=N&size=N` a part of a file, as ROCm names a code object.
    pub fn open(path: impl AsRef<Path>) -> Result<Input> {
        let (input, file) = load(path.as_ref())?;
        if lfs::is_pointer(&input.bytes) {
            return Err(lfs::refusal().in_file(input.name));
        }
        input.noted(file)
    }

    /// Maps a file that was found in a folder. Unless it may hold GPU code, it is passed over, and is no input.
    pub(crate) fn open_if_recognised(path: &Path) -> Result<Option<Input>> {
        if COPIES_FILES.load(Relaxed) {
            let name = path.to_string_lossy();
            let start =
                File::open(path).map_err(Error::from).and_then(|file| container::found::start_of_code(&name, file));
            if start.map_err(|error| error.in_file(&name))?.is_none() {
                return Ok(None);
            }
        }
        let (input, file) = load(path)?;
        let is_wanted = container::found::may_hold_code(&input.name, &input.bytes);
        is_wanted.map_err(|error| error.in_file(&input.name))?.then(|| input.noted(file)).transpose()
    }

    fn noted(self, file: Option<Seen>) -> Result<Input> {
        let noted = file.map_or(Ok(()), |file| inputs::note(&file, self.mapping.as_ref()));
        noted.map_err(|error| error.in_file(&self.name)).map(|()| self)
    }

    /// Counts a file, or the files of a folder, among the inputs of [`Output::protect_inputs`](wavelens_base::Output::protect_inputs) before
    /// they are read. A job needs this only if it finishes one output before it opens its last input.
    pub fn announce(path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if path != "-" && path.is_dir() {
            // Reading them will show what is wrong with them.
            container::folder::files(path).for_each(drop);
        }
        Seen::at(path).map_or(Ok(()), |file| inputs::note(&file, None)).map_err(|error| error.in_file(path.display()))
    }

    /// From now on, a mapped file that shrinks while it is read ends the program with a message and status 2, where the
    /// system would kill it with SIGBUS. It installs a handler for that signal.
    pub fn exit_if_a_file_shrinks() {
        mapping::exit_if_a_file_shrinks();
    }

    /// From now on, files are read into memory and not mapped. That takes as much memory as they have bytes, but nothing
    /// that happens to a file afterwards can change an input or end the program.
    pub fn copy_files() {
        COPIES_FILES.store(true, Relaxed);
    }

    /// Maps a file, or else takes a folder. That has no bytes of its own, and its code objects are those of its files.
    pub fn search(path: impl AsRef<Path>) -> Result<Input> {
        let path = path.as_ref();
        if path == "-" || !path.is_dir() {
            return Input::open(path);
        }
        Ok(Input { folder: Some(path.into()), ..Input::from_bytes(&path.to_string_lossy(), Bytes::new()) })
    }

    /// Bytes from memory. Messages call them `name`.
    pub fn from_bytes(name: &str, bytes: impl Into<Bytes>) -> Input {
        Input { name: name.into(), bytes: bytes.into(), mapping: None, path: None, folder: None }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its path, if it is a folder.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// All of its bytes.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// Its bytes as text: UTF-8, or what a byte order mark says.
    pub fn text(&self) -> Cow<'_, str> {
        encoding_rs::UTF_8.decode(&self.bytes).0
    }

    pub(crate) fn path(&self) -> Option<&Arc<Path>> {
        self.path.as_ref()
    }

    pub(crate) fn mapping(&self) -> Option<&Mapping> {
        self.mapping.as_ref()
    }

    /// Gives back the memory of a part of a mapped file that has been read. The bytes stay readable.
    #[doc(hidden)]
    pub fn release(&self, part: &[u8]) {
        self.mapping.iter().for_each(|mapping| mapping.release(part));
    }

    /// Its code objects, from whatever holds them, in file order. They are found and unpacked one at a time.
    pub fn code_objects(&self, options: Options) -> CodeObjects {
        CodeObjects::new(self, options)
    }

    /// Its bytes as bare instructions for the target of `options`.
    pub fn as_raw(&self, options: Options) -> Result<CodeObject> {
        self.bare(Ok(self.bytes.clone()), options)
    }

    /// Its text as instructions in [`hex`] for the target of `options`.
    pub fn as_hex(&self, options: Options) -> Result<CodeObject> {
        self.bare(hex::parse(&self.bytes).map(Bytes::from), options)
    }

    /// What it holds, going by its content: its code objects, the functions of a pasted listing, or else, if `options`
    /// name a target, hex if it is text and bare instructions if it is not.
    pub fn as_found(&self, options: Options) -> Box<dyn Iterator<Item = Result<CodeObject>> + Send> {
        if self.folder.is_some() || container::is_recognised(&self.bytes) {
            return Box::new(self.code_objects(options));
        }
        if self.bytes.is_empty() {
            // More likely what a failed build has left than bare code, and it must not pass a check.
            return Box::new(std::iter::once(Err(Error::damaged("the file is empty").in_file(&self.name))));
        }
        if pasted::Survey::of(&self.bytes).is_listing() {
            return Box::new(pasted::shaders(self, options).into_iter());
        }
        let is_text = hex::is_text(&self.bytes);
        if options.target.is_none() && !(is_text && hex::parse(&self.bytes).is_ok()) {
            return Box::new(self.code_objects(options));
        }
        Box::new(std::iter::once(if is_text { self.as_hex(options) } else { self.as_raw(options) }))
    }

    fn bare(&self, code: Result<Bytes>, options: Options) -> Result<CodeObject> {
        let read = || {
            if self.folder.is_some() {
                return Err(Error::usage("a folder cannot be read as bare code; name its files"));
            }
            let target = options
                .target
                .ok_or_else(|| Error::usage("bare code names no processor; give one, as in `-t gfx1100`"))?;
            let target = options.wave.map_or(Ok(target), |wave| target.with_wave(wave))?;
            Ok(CodeObject::raw(Origin::new(&self.name), code?, target))
        };
        read().map_err(|error: Error| error.in_file(&self.name))
    }
}

/// What there is of a range of `bytes`. A header may promise more than its file holds.
#[inline]
pub fn clipped(bytes: &Bytes, range: Range<u64>) -> Bytes {
    let within = |at: u64| at.min(bytes.len() as u64) as usize;
    bytes.slice(within(range.start)..within(range.end.max(range.start)))
}

/// The lines of pasted text, which may end in LF, CRLF or CR.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// Also gives the regular file that the bytes come from, if they do.
fn load(path: &Path) -> Result<(Input, Option<Seen>)> {
    if path == "-" {
        return Ok((read("<stdin>", io::stdin(), 0).map_err(|error| error.in_file("<stdin>"))?, Seen::at(path)));
    }
    let name = &*path.to_string_lossy();
    let load = || -> Result<_> {
        if let Some(uri) = Uri::parse(path)? {
            let (whole, file) = load(&uri.path)?;
            return Ok((Input::from_bytes(name, whole.bytes.slice(uri.range(whole.bytes.len())?)), file));
        }
        let file = File::open(path)?;
        let facts = file.metadata()?;
        let input = if !facts.is_file() || facts.len() <= LARGEST_READ {
            read(name, file, facts.len().min(LARGEST_READ) as usize)?
        } else if COPIES_FILES.load(Relaxed) {
            let mut bytes = Vec::new();
            (&file).read_to_end(&mut bytes)?;
            Input::from_bytes(name, bytes)
        } else {
            let mapping = Mapping::new(&file, path)?;
            Input { mapping: Some(mapping.clone()), ..Input::from_bytes(name, Bytes::from_owner(mapping)) }
        };
        Ok((Input { path: facts.is_file().then(|| path.into()), ..input }, Seen::new(path, facts)))
    };
    load().map_err(|error| error.in_file(name))
}

fn read(name: &str, stream: impl Read, expected: usize) -> Result<Input> {
    let mut bytes = Vec::with_capacity(expected + 1);
    stream.take(limits::PIPED_BYTES.most + 1).read_to_end(&mut bytes)?;
    limits::PIPED_BYTES.check(bytes.len() as u64)?;
    Ok(Input::from_bytes(name, bytes))
}
