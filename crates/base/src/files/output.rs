//! Where results go.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use super::access::Access;
use super::draft::Draft;
use super::inputs::{self, Inputs, Seen};
use crate::{Error, Result};

/// Where results go. A regular file is written without a name, and put in its place by [`Output::finish`]; so an error
/// or a kill leaves the old file whole. It does not buffer.
///
/// A file that is replaced keeps its owner, its mode and its extended attributes.
///
/// ```
/// # use wavelens_base::Output;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("out.txt");
/// use std::io::Write;
///
/// let mut output = Output::create(&path)?;
/// output.write_all(b"s_endpgm\n")?;
/// assert!(!path.exists());
/// output.finish()?;
/// assert_eq!(std::fs::read(&path)?, b"s_endpgm\n");
/// # Ok::<(), wavelens_base::Error>(())
/// ```
pub struct Output {
    name: String,
    sink: Sink,
    /// What it is made from, besides what [`Output::protect_inputs`] keeps track of.
    inputs: Inputs,
    /// The file of which it is a changed copy.
    original: Option<Seen>,
    outlives_reader: bool,
}

enum Sink {
    Stdout,
    Stderr,
    /// Or a pipe.
    Device(File),
    Draft(Draft),
}

impl Output {
    /// For a program that does one job and ends. From this call on, every file that it reads is an input of every
    /// output, as if by [`Output::made_from`], and standard output may not be redirected to one.
    pub fn protect_inputs() {
        inputs::start();
    }

    /// Standard output.
    pub fn stdout() -> Output {
        Output::new("standard output".into(), Sink::Stdout)
    }

    /// Standard error, for results that must make way for others.
    pub fn stderr() -> Output {
        Output::new("standard error".into(), Sink::Stderr)
    }

    /// Starts a file. `-` is standard output, and devices and pipes are written directly.
    pub fn create(path: impl AsRef<Path>) -> Result<Output> {
        let path = path.as_ref();
        if path == "-" || path == "/dev/stdout" {
            return Ok(Output::stdout());
        }
        let sink = match fs::metadata(path) {
            Ok(old) if !old.is_file() => File::options().write(true).open(path).map(Sink::Device),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Draft::new(path).map(Sink::Draft),
        };
        let sink = sink.map_err(|error| Error::from(error).in_file(path.display()))?;
        Ok(Output::new(path.display().to_string(), sink))
    }

    /// Starts a changed copy of the file `original`, which is the one input that it may replace. If the copy is new and
    /// the original is a program, it is one too.
    pub fn create_like(path: impl AsRef<Path>, original: impl AsRef<Path>) -> Result<Output> {
        let mut output = Output::create(path)?;
        output.made_from(&original);
        Ok(Output { original: Seen::at(original.as_ref()), ..output })
    }

    fn new(name: String, sink: Sink) -> Output {
        Output { name, sink, inputs: Inputs::default(), original: None, outlives_reader: false }
    }

    /// Drops what is written once the reader of a pipe has left, as `head` does. For a job whose outcome counts too.
    pub fn outliving_its_reader(self) -> Output {
        Output { outlives_reader: true, ..self }
    }

    /// Writes a whole file.
    pub fn save(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        Output::create(path)?.finish_with(bytes)
    }

    /// Names an input. [`Output::finish`] refuses to replace it under any name, and makes a new file no more readable
    /// than it.
    pub fn made_from(&mut self, input: impl AsRef<Path>) {
        if let Some(input) = Seen::at(input.as_ref()) {
            self.inputs.add(&input);
        }
    }

    /// Appends a range of another file. The system copies it by itself where it can, as for `cp`.
    pub fn copy_from(&mut self, mut file: &File, range: Range<u64>) -> Result<()> {
        let size = range.end.saturating_sub(range.start);
        file.seek(SeekFrom::Start(range.start))?;
        let part = &mut file.take(size);
        // `io::copy` goes by the types of its arguments, and would not know a file behind `dyn Write`.
        let copied = match &mut self.sink {
            Sink::Stdout => io::copy(part, &mut io::stdout()),
            Sink::Stderr => io::copy(part, &mut io::stderr()),
            Sink::Device(file) | Sink::Draft(Draft { file, .. }) => io::copy(part, file),
        };
        if copied.map_err(|error| self.named(error))? < size {
            return Err(Error::damaged("the file that it copies shrank while it was read").in_file(&self.name));
        }
        Ok(())
    }

    /// Whether it is standard output.
    pub fn is_stdout(&self) -> bool {
        matches!(self.sink, Sink::Stdout)
    }

    /// Whether what is written stays unseen until [`Output::finish`].
    pub fn replaces_a_file(&self) -> bool {
        matches!(self.sink, Sink::Draft(_))
    }

    /// Puts the file in its place. Without this call it is thrown away.
    ///
    /// If an input is in that place, it fails with [`io::ErrorKind::AlreadyExists`].
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        inputs::check_unchanged()?;
        let Sink::Draft(draft) = &self.sink else { return Ok(()) };
        self.put_in_place(draft).map_err(|error| error.in_file(&self.name))
    }

    fn finish_with(mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes)?;
        self.finish()
    }

    /// Only now are all inputs known: an `.include`, or a file in a folder, is found while the output is written.
    fn put_in_place(&self, draft: &Draft) -> Result<()> {
        let access = match Seen::at(&draft.place) {
            Some(old) if self.original.as_ref().is_some_and(|original| original.is(&old)) => Access::Kept(old),
            Some(old) => self.inputs.check_apart(&old).map(|()| Access::Kept(old))?,
            None => Access::New { readers: self.inputs.readers(), original: self.original.as_ref() },
        };
        Ok(draft.put_in_place(&access)?)
    }

    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), Error::from(error).in_file(&self.name))
    }

    /// `dropped` is what the job gives if its reader has left.
    fn with_writer<T>(&mut self, dropped: T, job: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
        let done = match &mut self.sink {
            Sink::Stdout => job(&mut io::stdout()),
            Sink::Stderr => job(&mut io::stderr()),
            Sink::Device(file) | Sink::Draft(Draft { file, .. }) => job(file),
        };
        match done {
            Err(error) if self.outlives_reader && error.kind() == io::ErrorKind::BrokenPipe => Ok(dropped),
            done => done.map_err(|error| self.named(error)),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.with_writer(bytes.len(), |writer| writer.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with_writer((), |writer| writer.flush())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_of_a_file_are_copied_between_other_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let (from, to) = (folder.path().join("from"), folder.path().join("to"));
        fs::write(&from, "0123456789").unwrap();
        let (file, mut output) = (File::open(from).unwrap(), Output::create(&to).unwrap());
        output.copy_from(&file, 6..10).unwrap();
        output.write_all(b"-").unwrap();
        output.copy_from(&file, 1..3).unwrap();
        output.finish().unwrap();
        assert_eq!(fs::read(&to).unwrap(), b"6789-12");
        assert!(Output::create(&to).unwrap().copy_from(&file, 8..11).unwrap_err().message().contains("shrank"));
    }
}
