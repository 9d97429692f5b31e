//! Files that are replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

const STDOUT: &str = "standard output";

/// Where results go. A regular file is written beside its place, and moved there by [`Output::finish`]; so an error,
/// a kill, or an output that is also the input leaves the old file whole. It does not buffer.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("out.txt");
/// use std::io::Write;
///
/// let mut output = wavelens_base::Output::create(&path)?;
/// output.write_all(b"s_endpgm\n")?;
/// assert!(!path.exists());
/// output.finish()?;
/// assert_eq!(std::fs::read(&path)?, b"s_endpgm\n");
/// # Ok::<(), wavelens_base::Error>(())
/// ```
pub struct Output {
    name: String,
    sink: Box<dyn Write + Send>,
    draft: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// Standard output.
    pub fn stdout() -> Output {
        Output { name: STDOUT.into(), sink: Box::new(io::stdout()), draft: None }
    }

    /// Standard error, for results that must make way for others.
    pub fn stderr() -> Output {
        Output { name: "standard error".into(), sink: Box::new(io::stderr()), draft: None }
    }

    /// Starts a file. `-` is standard output, and devices and pipes are written directly.
    pub fn create(path: impl AsRef<Path>) -> Result<Output> {
        let path = path.as_ref();
        if path == "-" || path == "/dev/stdout" {
            return Ok(Output::stdout());
        }
        let (file, draft) = open(path).map_err(|error| Error::from(error).in_file(path.display()))?;
        Ok(Output { name: path.display().to_string(), sink: Box::new(file), draft })
    }

    /// Writes a whole file.
    pub fn save(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        let mut output = Output::create(path)?;
        output.write_all(bytes)?;
        output.finish()
    }

    /// Writes a changed copy of the file `model`. If the copy is new and its model is a program, it is one too.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn save_like(path: impl AsRef<Path>, bytes: &[u8], model: impl AsRef<Path>) -> Result<()> {
        let mut output = Output::create(&path)?;
        output.write_all(bytes)?;
        #[cfg(unix)]
        if let (Some((draft, _)), Ok(model), false) = (&output.draft, fs::metadata(model), path.as_ref().exists()) {
            use std::os::unix::fs::PermissionsExt;
            let mode = fs::metadata(draft)?.permissions().mode();
            fs::set_permissions(
                draft,
                PermissionsExt::from_mode(mode | model.permissions().mode() & mode >> 2 & 0o111),
            )?;
        }
        output.finish()
    }

    /// Whether it is standard output.
    pub fn is_stdout(&self) -> bool {
        self.name == STDOUT && self.draft.is_none()
    }

    /// Whether what is written stays unseen until [`Output::finish`].
    pub fn replaces_a_file(&self) -> bool {
        self.draft.is_some()
    }

    /// Puts the file in its place. Without this call it is thrown away.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        drop(self.sink);
        let Some((draft, place)) = self.draft else { return Ok(()) };
        draft.persist(place).map_err(|failure| Error::from(failure.error).in_file(self.name))
    }

    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), Error::from(error).in_file(&self.name))
    }
}

fn open(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    let old = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        found => Some(found?),
    };
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Ok((File::options().write(true).open(path)?, None));
    }
    // A symbolic link stays a link: the file behind it is replaced, or made. Links that loop were refused above.
    let mut place = std::path::absolute(path)?;
    while let Ok(next) = fs::read_link(&place) {
        place.pop();
        place.push(next);
    }
    let folder = place.parent().ok_or(io::ErrorKind::IsADirectory)?;
    // Not hidden, since a kill leaves it behind.
    let draft =
        tempfile::Builder::new().prefix("wavelens-").suffix(".part").make_in(folder, |path| File::create_new(path))?;
    let (file, draft) = draft.into_parts();
    if let Some(old) = old {
        file.set_permissions(old.permissions())?;
    }
    Ok((file, Some((draft, place))))
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes).map_err(|error| self.named(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush().map_err(|error| self.named(error))
    }
}
