//! The bytes of a rewritten file, as runs that mostly still lie in the original.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;
use std::ops::Range;

use bytes::{Bytes, BytesMut};
use wavelens_base::{Output, Result, limits};

use crate::Input;

/// The bytes of a file that was changed. It takes only as much memory as the changes do.
#[derive(Clone, Default)]
pub struct Rope {
    /// By where they start. None is empty.
    runs: BTreeMap<usize, Run>,
    len: usize,
    /// The file that shared runs may lie in.
    pub(super) original: Option<Input>,
}

#[derive(Clone)]
enum Run {
    Shared(Bytes),
    Zeros(usize),
    Edited(BytesMut),
}

static ZEROS: [u8; 64 << 10] = [0; _];

impl Run {
    fn len(&self) -> usize {
        match self {
            Run::Shared(bytes) => bytes.len(),
            Run::Zeros(count) => *count,
            Run::Edited(bytes) => bytes.len(),
        }
    }

    fn split_off(&mut self, at: usize) -> Run {
        match self {
            Run::Shared(bytes) => Run::Shared(bytes.split_off(at)),
            Run::Zeros(count) => Run::Zeros(std::mem::replace(count, at) - at),
            Run::Edited(bytes) => Run::Edited(bytes.split_off(at)),
        }
    }

    fn chunks(&self) -> impl Iterator<Item = &[u8]> {
        let (whole, zeros) = match self {
            Run::Shared(bytes) => (Some(&bytes[..]), 0),
            Run::Zeros(count) => (None, *count),
            Run::Edited(bytes) => (Some(&bytes[..]), 0),
        };
        let zeros = (0..zeros).step_by(ZEROS.len()).map(move |done| &ZEROS[..ZEROS.len().min(zeros - done)]);
        whole.into_iter().chain(zeros)
    }
}

impl Rope {
    /// The number of bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Its bytes in order, in slices of any size.
    pub fn chunks(&self) -> impl Iterator<Item = &[u8]> {
        self.runs.values().flat_map(Run::chunks)
    }

    /// All of its bytes in one piece, which is a copy unless they already are.
    pub fn to_bytes(&self) -> Result<Bytes> {
        if let (1, Some(Run::Shared(bytes))) = (self.runs.len(), self.runs.get(&0)) {
            return Ok(bytes.clone());
        }
        limits::afford(self.len as u64)?;
        Ok(joined(self.runs.values()).freeze())
    }

    /// Writes it out. What has not changed goes from file to file, without passing through memory.
    pub fn write_to(&self, output: &mut Output) -> Result<()> {
        let original = self.original.as_ref().and_then(Input::mapping);
        let file = original.and_then(|mapping| mapping.reopen());
        for chunk in self.chunks() {
            match file.as_ref().zip(original.and_then(|mapping| mapping.range_of(chunk))) {
                Some((file, range)) => output.copy_from(file, range)?,
                None => output.write_all(chunk)?,
            }
        }
        Ok(())
    }

    fn push(&mut self, run: Run) {
        let start = self.len;
        self.len += run.len();
        if self.len > start {
            self.runs.insert(start, run);
        }
    }

    pub(super) fn append(&mut self, more: impl Into<Rope>) {
        more.into().runs.into_values().for_each(|run| self.push(run));
    }

    /// Cuts it short, or adds zeros.
    pub(super) fn resize(&mut self, len: usize) {
        match len.checked_sub(self.len) {
            Some(more) => self.push(Run::Zeros(more)),
            None => drop(self.split_off(len)),
        }
    }

    /// Takes away the bytes from `at` on.
    pub(super) fn split_off(&mut self, at: usize) -> Rope {
        let mut rest = Rope::default();
        self.take(at..self.len).into_iter().for_each(|run| rest.push(run));
        self.len = self.len.min(at);
        rest
    }

    /// Puts other bytes in the place of a range. What follows moves, unless they are as many.
    pub(super) fn splice(&mut self, range: Range<usize>, new: Rope) {
        let rest = self.split_off(range.end);
        self.resize(range.start);
        self.append(new);
        self.append(rest);
    }

    /// Sets what there is of a range to zero.
    pub(super) fn clear(&mut self, range: Range<usize>) {
        let count = self.take(range.clone()).iter().map(Run::len).sum();
        if count > 0 {
            self.runs.insert(range.start, Run::Zeros(count));
        }
    }

    /// A range to read and change, which is copied the first time. `None` if it reaches past the end.
    pub(super) fn edit(&mut self, offset: u64, size: usize) -> Option<&mut [u8]> {
        let start = usize::try_from(offset).ok()?;
        let end = start.checked_add(size).filter(|&end| end <= self.len)?;
        if size == 0 {
            return Some(&mut []);
        }
        let (at, run) = self.runs.range(..=start).next_back()?;
        if !matches!(run, Run::Edited(bytes) if end <= at + bytes.len()) {
            let bytes = joined(self.take(start..end).iter());
            self.runs.insert(start, Run::Edited(bytes));
        }
        match self.runs.range_mut(..=start).next_back()? {
            (at, Run::Edited(bytes)) => Some(&mut bytes[start - at..end - at]),
            _ => None,
        }
    }

    /// Removes the runs of a range, and leaves a hole for the caller to fill.
    fn take(&mut self, range: Range<usize>) -> Vec<Run> {
        if range.is_empty() {
            return Vec::new();
        }
        for at in [range.start, range.end] {
            if let Some((start, run)) = self.runs.range_mut(..at).next_back()
                && at < start + run.len()
            {
                let rest = run.split_off(at - start);
                self.runs.insert(at, rest);
            }
        }
        self.runs.extract_if(range, |_, _| true).map(|(_, run)| run).collect()
    }
}

fn joined<'a>(runs: impl Iterator<Item = &'a Run> + Clone) -> BytesMut {
    let mut bytes = BytesMut::with_capacity(runs.clone().map(Run::len).sum());
    runs.flat_map(Run::chunks).for_each(|chunk| bytes.extend_from_slice(chunk));
    bytes
}

impl From<Bytes> for Rope {
    fn from(bytes: Bytes) -> Rope {
        let mut rope = Rope::default();
        rope.push(Run::Shared(bytes));
        rope
    }
}

impl From<Vec<u8>> for Rope {
    fn from(bytes: Vec<u8>) -> Rope {
        Bytes::from(bytes).into()
    }
}

impl fmt::Debug for Rope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Rope({} bytes in {} runs)", self.len, self.runs.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_changes_give_what_a_vector_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut model: Vec<u8> = (0..100).map(|_| random.u8(1..)).collect();
            let mut rope = Rope::from(model.clone());
            for _ in 0..30 {
                let start = random.usize(..=model.len());
                let (range, byte) = (start..random.usize(start..=model.len()), random.u8(..));
                match random.u8(..4) {
                    0 => {
                        let bytes = rope.edit(start as u64, range.len()).unwrap();
                        assert_eq!(bytes, &model[range.clone()]);
                        bytes.fill(byte);
                        model[range].fill(byte);
                    }
                    1 => {
                        rope.clear(range.clone());
                        model[range].fill(0);
                    }
                    2 => {
                        let new = vec![byte; random.usize(..40)];
                        rope.splice(range.clone(), new.clone().into());
                        model.splice(range, new);
                    }
                    _ => {
                        model.resize(random.usize(50..150), 0);
                        rope.resize(model.len());
                    }
                }
                assert_eq!((rope.len(), &rope.to_bytes().unwrap()[..]), (model.len(), &model[..]));
                assert!(rope.edit(start as u64, model.len() + 1).is_none());
            }
        }
    }
}
