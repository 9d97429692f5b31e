//! Writes code objects out as files of their own.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use wavelens_base::{Error, Output, Result};
use wavelens_object::CodeObject;
use wavelens_object::container::Part;

/// A folder that takes code objects. Whatever names a file holds, each object gets a file of its own directly in it.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// How often each name was asked for, in lower case, since a file system may not tell cases apart.
    taken: HashMap<String, usize>,
}

impl Folder {
    /// The folder is made when the first object is written.
    pub fn new(path: impl Into<PathBuf>) -> Folder {
        Folder { path: path.into(), taken: HashMap::new() }
    }

    /// Writes a code object under a name such as `libfoo.so.3.gfx90a_xnack+.co`, and gives its path.
    pub fn save(&mut self, object: &CodeObject) -> Result<PathBuf> {
        std::fs::create_dir_all(&self.path).map_err(|error| Error::from(error).in_file(self.path.display()))?;
        let stem = stem(object);
        let count = self.taken.entry(stem.to_ascii_lowercase()).or_default();
        *count += 1;
        // No stem has a tilde.
        let path = self.path.join(if *count == 1 { format!("{stem}.co") } else { format!("{stem}~{count}.co") });
        // A link of that name may lead out of the folder.
        if path.is_symlink() {
            std::fs::remove_file(&path).map_err(|error| Error::from(error).in_file(path.display()))?;
        }
        Output::save(&path, object.bytes())?;
        Ok(path)
    }
}

fn stem(object: &CodeObject) -> String {
    let last_name = |path: &str| Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let inner = object.origin().steps.iter().filter_map(|step| match &step.part {
        Part::Member(name) | Part::Zipped(name) | Part::Packed(name) | Part::Kernel(name) => Some(last_name(name)),
        Part::Bundle(number) | Part::CompressedBundle(number) | Part::OffloadBinary(number) => Some(number.to_string()),
        Part::Pipeline(pipeline) => Some(pipeline.index.to_string()),
        _ => None,
    });
    let way: Vec<String> = [last_name(&object.origin().file)].into_iter().chain(inner).collect();
    format!("{}.{}", file_name(&way.join("."), ""), file_name(&object.target().to_string(), ""))
}

/// `text` as a part of a file's name: short, not hidden, and of letters, digits, `._+-` and the characters of `also`.
pub(crate) fn file_name(text: &str, also: &str) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "._+-".contains(c) || also.contains(c);
    text.chars().map(|c| if is_safe(c) { c } else { '_' }).skip_while(|c| "._-".contains(*c)).take(180).collect()
}
